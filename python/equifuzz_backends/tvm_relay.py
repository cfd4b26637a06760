"""TVM's Relay, up to release 0.19, compiled for LLVM."""

from __future__ import annotations

import logging
from typing import Any

import tvm
from tvm import relay

from .tvm_common import COMMON, steering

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


def is_static(module: Any) -> bool:
    """The graph executor takes neither control flow nor shapes that are known only at run time."""
    text = relay.transform.InferType()(module).astext(show_meta_data=False)
    return "?" not in text and " if (" not in text


def imported(model: Any) -> Any:
    return relay.frontend.from_onnx(model, freeze_params=True)[0]


def build(model: Any, options: dict[str, Any], log: list[str] | None = None) -> Any:
    module, executor, level = imported(model), options["executor"], options["opt_level"]
    if options["sparse"]:
        module = sparsified(module)
        if log is not None and convolutions_of(module, "nn.sparse_conv2d"):
            log.append("sparse_conv2d")
    if executor == "graph" and not is_static(module):
        # The VM's compiler can't do without the passes of level 1.
        executor, level = "vm", max(level, 1)
    outer = tvm.transform.PassContext.current()
    with tvm.transform.PassContext(level, disabled_pass=list(outer.disabled_pass), instruments=list(outer.instruments)):
        main = relay.create_executor(executor, module, tvm.cpu(), "llvm").evaluate()
    names = [parameter.name_hint for parameter in module["main"].params]

    def run(inputs: dict[str, Any]) -> list[Any]:
        with tvm.transform.PassContext(opt_level=level):
            result = main(*[inputs[name] for name in names])
        return [output.numpy() for output in (result if len(model.graph.output) > 1 else [result])]

    return run


logging.disable(logging.WARNING)

EQUIFUZZ = {
    **COMMON,
    "build": build,
    "around_build": steering(PASSES),
    "probe": imported,
    "configs": {
        "graph-O0": {"executor": "graph", "opt_level": 0, "sparse": False},
        "debug-O0": {"executor": "debug", "opt_level": 0},
        "graph-O3": {},
        "vm-O3": {"executor": "vm"},
        "sparse-O3": {"sparse": True},
    },
    "options": {
        "executor": {"default": "graph", "values": ["graph", "debug", "vm"], "help": "what runs the model"},
        "opt_level": {"default": 3, "values": [0, 1, 2, 3, 4], "help": "the level of its passes"},
        "sparse": {"default": False, "help": "convert mostly-zero 1x1 weights to sparse_conv2d"},
    },
    # Its importer knows no later form of any operator.
    "opsets": [11, 16],
    "passes": [*PASSES, "sparse_conv2d"],
    "switches": SWITCHES,
    "dynamic_shapes": False,
}
