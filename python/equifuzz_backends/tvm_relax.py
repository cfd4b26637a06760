"""TVM's Relax, compiled for LLVM."""

from __future__ import annotations

import contextlib
import traceback
from typing import Any

from tvm import relax

from .tvm_build import PROCESSORS, build
from .tvm_common import COMMON
from .tvm_evidence import evidence
from .tvm_kernels import compare_kernels
from .tvm_optional import OPTIONAL, PHASES, SCHEDULES
from .tvm_steps import imported, type_of

STOCK_SWITCHES = ["FuseOps", "FoldConstant", "RewriteDataflowReshape", "StaticPlanBlockMemory", "KillAfterLastUse"]
STOCK_PASSES = [
    *STOCK_SWITCHES,
    *["DecomposeOpsForInference", "DispatchSortScan", "LegalizeOps", "AnnotateTIROpPattern", "FuseTIR"],
    *["ToNonDataflow", "RemovePurityChecking", "CallTIRRewrite", "LowerAllocTensor", "LowerRuntimeBuiltin"],
    *["ComputePrimValue", "VMShapeLower", "AttachGlobalSymbol"],
]
AIMS = {
    "AdjustMatmulOrder": ["productOfProducts"],
    "CombineParallelMatmul": ["productsOfOneOperand"],
    "ConvertLayout": ["afterConvolution"],
    "DataflowUseInplaceCalls": ["readAfterElementwise"],
    "ExpandMatmulOfSum": ["productOfSum"],
    "FoldBatchnormToConv2D": ["convBatchNorm"],
    "FuseTransposeMatmul": ["productWithTransposed"],
    "OptimizeLayoutTransform": ["twoTransposes"],
    "RemoveRedundantReshape": ["reshapeChain"],
    "ReorderPermuteDimsAfterConcat": ["concatOfTransposes"],
    "ReorderTakeAfterMatmul": ["productOfGathered"],
}
ORDERS = [f"{order}-first/from-{end}" for order in ("depth", "breadth") for end in ("inputs", "outputs")]


def decomposed(model: Any) -> Any:
    return relax.transform.DecomposeOpsForInference()(imported(model))


def compare_fused_kernels(model: Any, inputs: dict[str, Any], options: dict[str, Any]) -> str | None:
    is_stock = options["fuse"] and options["fold"] and not options["passes"]
    return compare_kernels(decomposed(model), inputs) if is_stock else None


def warm_up() -> None:
    """The first build starts LLVM, and the first native error reads the library's symbols."""
    x = relax.Var("x", type_of(relax.const([1.0])))
    builder = relax.BlockBuilder()
    with builder.function("main", [x]):
        builder.emit_func_output(relax.op.exp(x))
    relax.build(builder.get(), "llvm").jit()
    with contextlib.suppress(Exception):
        builder.normalize(relax.op.permute_dims(x, [1, 0]))


def node_of(error: Exception) -> str | None:
    """A result of the node that the importer was converting. The outermost frame is that of the main graph."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "_construct_nodes" and "node" in frame.f_locals:
            return next(filter(None, frame.f_locals["node"].output), None)
    return None


def choice(values: list[Any], drawn: float, text: str) -> dict[str, Any]:
    return {"default": values[0], "values": values, "drawn": drawn, "help": text}


EQUIFUZZ = {
    **COMMON,
    "build": build,
    "probe": decomposed,
    "node_of": node_of,
    "evidence": evidence,
    "compare_kernels": compare_fused_kernels,
    "forks": True,
    "warm_up": warm_up,
    # That is the first of the stock passes. Those after it make kernels, and compile some to fold constants.
    "screening": {
        "until": {"stage": "optimize", "pass": "DispatchSampling"},
        "share": 0.06,
        "failsEarly": True,
        "importSeconds": 3,
    },
    "configs": {
        "unfused": {"fuse": False, "passes": "", "llvm_level": 0, "mcpu": "generic", "schedule": "none"},
        "fused": {},
        "compiled": {"exec_mode": "compiled"},
    },
    "options": {
        "fuse": {"default": True, "help": "fuse operators"},
        "fold": {"default": True, "drawn": 0.8, "help": "with fuse: fold constants, which compiles a kernel for each"},
        "fuse_depth": choice([256, 2, 3], 0.1, "the most operators in one kernel"),
        "passes": {
            "default": "",
            "phases": [{name: phase[name].chance for name in phase if name in OPTIONAL} for phase in PHASES],
            "drawn": 0.5,
            "help": "optional passes, in the order in which they run",
        },
        "kernel_layout": choice(["OHWI", "HWIO"], 0.5, "of the weights after ConvertLayout"),
        "binding_order": choice(ORDERS, 0.7, "that of TopologicalSort"),
        "schedule": {
            **choice(["none", *SCHEDULES], 0.25, "dlight's CPU rules, or a sample of meta-schedule's design space"),
            "enables": list(SCHEDULES),
        },
        "llvm_level": {**choice([3, 0, 1, 2], 0.9, "LLVM's level of optimization"), "weights": [0, 16, 1, 1]},
        "mcpu": choice(["generic", "host", *PROCESSORS], 0.5, "the processor to compile for"),
        "asserts": {
            "default": False,
            "drawn": 0.03,
            "help": "kernels check their arguments even if all shapes are static",
        },
        "exec_mode": choice(["bytecode", "compiled"], 0, "how the VM runs"),
        "allocator": choice(["pooled", "naive"], 0.1, "the VM's allocator"),
    },
    "pass_arithmetic": {
        "ToMixedPrecision": {
            "narrowed": {"float32": "float16"},
            "accumulator": "float32",
            "accumulating": ["MatMul", "Gemm", "Conv"],
        },
        "AdjustMatmulOrder": {"regroupsProducts": True},
        "ExpandMatmulOfSum": {"regroupsProducts": True},
    },
    "lossy_passes": {"FastMathTransform": "It replaces Exp, Erf, Tanh and Softmax by approximations."},
    "shrink_calls": 30,
    "keeps_inputs": True,
    "aims": {name: patterns for name, patterns in AIMS.items() if name in OPTIONAL},
    "passes": [*OPTIONAL, *STOCK_PASSES],
    "switches": [*OPTIONAL, *STOCK_SWITCHES, "LLVMOptimization"],
}
