"""TVM's Relax, compiled for LLVM."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from .backend import Compiled, Job
from .tvm_common import describe_error, pass_logger
from .tvm_kernels import compare_kernels

if TYPE_CHECKING:
    import onnx

    from .backend import Arrays

SWITCHES = ["FuseOps", "FoldConstant", "RewriteDataflowReshape", "StaticPlanBlockMemory", "KillAfterLastUse"]
PASSES = [*SWITCHES, "DispatchSortScan", "LegalizeOps", "FuseTIR", "ComputePrimValue", "VMShapeLower"]


def to_array(result: Any) -> Any:
    """A shape comes back as a tuple, and a single dimension as a number."""
    if hasattr(result, "numpy"):
        return result.numpy()
    return np.array(
        result if np.isscalar(result) else list(result), dtype=None if isinstance(result, float) else "int64"
    )


class Relax:
    def __init__(self) -> None:
        self.target = tvm.target.Target("llvm")
        self.imported: tuple[bytes, Any] = (b"", None)

    def greeting(self) -> dict[str, object]:
        return {
            "name": "tvm",
            "version": tvm.__version__,
            "configs": ["unfused", "fused", "compiled"],
            "passes": PASSES,
            "switches": SWITCHES,
            "comparesKernels": True,
            "refusesTraits": True,
        }

    def module_of(self, model: onnx.ModelProto) -> Any:
        """The configurations of one model follow each other, so the last import is kept."""
        key = model.SerializeToString()
        if key != self.imported[0]:
            self.imported = (key, relax.transform.DecomposeOpsForInference()(from_onnx(model)))
        return self.imported[1].clone()

    def compile(self, model: onnx.ModelProto, job: Job) -> Compiled | None:
        module = self.module_of(model)
        if job.probe:
            return None
        # On a CPU, the pipeline named "default" neither fuses nor folds constants.
        pipeline = "default" if job.config == "unfused" else relax.get_default_pipeline(self.target)
        mode = "compiled" if job.config == "compiled" else "bytecode"
        passes: list[str] = []
        instruments = [pass_logger(PASSES, passes)] if job.log_passes else []
        with tvm.transform.PassContext(disabled_pass=list(job.disable), instruments=instruments):
            executable = relax.build(module, self.target, relax_pipeline=pipeline, exec_mode=mode)
        # Its pool would hand out old memory where filled memory is asked for.
        allocator = "naive" if "MALLOC_PERTURB_" in os.environ else "pooled"
        main = relax.VirtualMachine(executable, tvm.cpu(), memory_cfg=allocator)["main"]
        several = len(model.graph.output) > 1

        def run(inputs: Arrays) -> list[Any]:
            result = main(*map(tvm.runtime.tensor, inputs.values()))
            return [to_array(output) for output in (result if several else [result])]

        return Compiled(
            run, passes, lambda inputs: compare_kernels(self.module_of(model), job.config != "unfused", inputs)
        )

    def describe(self, error: Exception) -> str:
        return describe_error(error)
