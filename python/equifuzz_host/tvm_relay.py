"""TVM's Relay, up to release 0.19, compiled for LLVM."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

import tvm
from tvm import relay

from .backend import Compiled, Job
from .tvm_common import describe_error, pass_logger

if TYPE_CHECKING:
    import onnx

    from .backend import Arrays

SWITCHES = [
    "AlterOpLayout",
    "FoldScaleAxis",
    "CombineParallelConv2d",
    "CombineParallelDense",
    "CombineParallelBatchMatmul",
    "CanonicalizeCast",
    "CanonicalizeOps",
    "SimplifyExpr",
    "EliminateCommonSubexpr",
    "FoldConstant",
]
PASSES = [*SWITCHES, "FuseOps", "SimplifyInference", "DynamicToStatic"]
SPARSITY = 0.5


def convolutions_of(module: Any, name: str) -> list[Any]:
    calls: list[Any] = []

    def visit(expression: Any) -> None:
        if isinstance(expression, relay.Call) and getattr(expression.op, "name", None) == name:
            calls.append(expression)

    relay.analysis.post_order_visit(module["main"], visit)
    return calls


def is_pointwise(call: Any) -> bool:
    """All that `sparse_conv2d` computes. The conversion looks at the weights alone, so its caller must check."""
    attributes, weights = call.attrs, call.args[1].checked_type
    ones = [*weights.shape[2:], *attributes.strides, *attributes.dilation, attributes.groups]
    plain = all(int(value) == 1 for value in ones) and not any(int(pad) for pad in attributes.padding)
    return plain and weights.dtype == "float32" and min(int(size) for size in weights.shape[:2]) > 1


def sparsified(module: Any) -> Any:
    """Converts mostly-zero 1x1 weights to `sparse_conv2d`."""
    typed = relay.transform.InferType()(module)
    convolutions = convolutions_of(typed, "nn.conv2d")
    if not convolutions or not all(is_pointwise(call) for call in convolutions):
        return module
    return relay.transform.Conv2dToSparse2("NCHW", 1, (1, 1), SPARSITY)(typed)


class Relay:
    def __init__(self) -> None:
        logging.disable(logging.WARNING)

    def greeting(self) -> dict[str, object]:
        return {
            "name": "tvm",
            "version": tvm.__version__,
            "configs": ["graph-O0", "debug-O0", "graph-O3", "vm-O3", "sparse-O3"],
            # Its importer knows no later form of any operator.
            "opsets": [11, 16],
            "passes": [*PASSES, "sparse_conv2d"],
            "switches": SWITCHES,
            "dynamicShapes": False,
            "refusesTraits": True,
        }

    def compile(self, model: onnx.ModelProto, job: Job) -> Compiled | None:
        several = len(model.graph.output) > 1
        module, _ = relay.frontend.from_onnx(model, freeze_params=True)
        if job.probe:
            return None
        kind, level = job.config.split("-O")
        passes: list[str] = []
        if kind == "sparse":
            module = sparsified(module)
            passes += ["sparse_conv2d"] if convolutions_of(module, "nn.sparse_conv2d") else []
            kind = "graph"
        if kind == "graph" and not is_static(module):
            # The VM's compiler can't do without the passes of level 1.
            kind, level = "vm", max(level, "1")
        instruments = [pass_logger(PASSES, passes)] if job.log_passes else []
        context = tvm.transform.PassContext(
            opt_level=int(level), disabled_pass=list(job.disable), instruments=instruments
        )
        with context:
            main = relay.create_executor(kind, module, tvm.cpu(), "llvm").evaluate()
        names = [parameter.name_hint for parameter in module["main"].params]

        def run(inputs: Arrays) -> list[Any]:
            with tvm.transform.PassContext(opt_level=int(level)):
                result = main(*[inputs[name] for name in names])
            return [output.numpy() for output in (result if several else [result])]

        return Compiled(run, passes)

    def describe(self, error: Exception) -> str:
        return describe_error(error)


def is_static(module: Any) -> bool:
    """The graph executor takes neither control flow nor shapes that are known only at run time."""
    text = relay.transform.InferType()(module).astext(show_meta_data=False)
    return "?" not in text and " if (" not in text
