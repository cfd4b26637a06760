"""TVM's Relax, compiled for LLVM."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from .tvm_common import COMMON, steering
from .tvm_kernels import compare_kernels

SWITCHES = ["FuseOps", "FoldConstant", "RewriteDataflowReshape", "StaticPlanBlockMemory", "KillAfterLastUse"]
PASSES = [*SWITCHES, "DispatchSortScan", "LegalizeOps", "FuseTIR", "ComputePrimValue", "VMShapeLower"]


def to_array(result: Any) -> Any:
    """A shape comes back as a tuple, and a single dimension as a number."""
    if hasattr(result, "numpy"):
        return result.numpy()
    return np.array(
        result if np.isscalar(result) else list(result), dtype=None if isinstance(result, float) else "int64"
    )


def imported(model: Any) -> Any:
    return relax.transform.DecomposeOpsForInference()(from_onnx(model))


def build(model: Any, options: dict[str, Any]) -> Any:
    target = tvm.target.Target("llvm")
    # On a CPU, the pipeline named "default" neither fuses nor folds constants.
    pipeline = relax.get_default_pipeline(target) if options["fuse"] else "default"
    executable = relax.build(imported(model), target, relax_pipeline=pipeline, exec_mode=options["exec_mode"])
    # Its pool would hand out old memory where filled memory is asked for.
    allocator = "naive" if "MALLOC_PERTURB_" in os.environ else options["allocator"]
    main = relax.VirtualMachine(executable, tvm.cpu(), memory_cfg=allocator)["main"]

    def run(inputs: dict[str, Any]) -> list[Any]:
        arguments = [tvm.runtime.tensor(array) for array in inputs.values()]
        result = main(*arguments)
        # It works on copies. The caller sees what it did to them.
        for array, argument in zip(inputs.values(), arguments):
            array[...] = argument.numpy()
        return [to_array(output) for output in (result if len(model.graph.output) > 1 else [result])]

    return run


EQUIFUZZ = {
    **COMMON,
    "build": build,
    "around_build": steering(PASSES),
    "probe": imported,
    "compare_kernels": lambda model, inputs, options: compare_kernels(imported(model), options["fuse"], inputs),
    "configs": {"unfused": {"fuse": False}, "fused": {}, "compiled": {"exec_mode": "compiled"}},
    "options": {
        "fuse": {"default": True, "help": "fuse operators and fold constants"},
        "exec_mode": {"default": "bytecode", "values": ["bytecode", "compiled"], "help": "how the VM runs"},
        "allocator": {"default": "pooled", "values": ["pooled", "naive"], "help": "the VM's allocator", "drawn": 0.1},
    },
    "keeps_inputs": True,
    "passes": PASSES,
    "switches": SWITCHES,
    "narrow_switches": ["RewriteDataflowReshape", "StaticPlanBlockMemory", "KillAfterLastUse"],
}
