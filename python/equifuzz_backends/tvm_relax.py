"""TVM's Relax, compiled for LLVM."""

from __future__ import annotations

from typing import Any

from tvm import relax

from .tvm_build import PROCESSORS, build
from .tvm_common import COMMON
from .tvm_evidence import evidence
from .tvm_kernels import compare_kernels
from .tvm_optional import OPTIONAL, PHASES
from .tvm_steps import imported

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
    is_stock = options["fuse"] and not options["passes"]
    return compare_kernels(decomposed(model), inputs) if is_stock else None


def choice(values: list[Any], drawn: float, text: str) -> dict[str, Any]:
    return {"default": values[0], "values": values, "drawn": drawn, "help": text}


EQUIFUZZ = {
    **COMMON,
    "build": build,
    "probe": decomposed,
    "evidence": evidence,
    "compare_kernels": compare_fused_kernels,
    "forks": True,
    "screening": {"until": {"stage": "codegen", "pass": "CodeGenVM"}, "share": 0.1},
    "configs": {
        "unfused": {"fuse": False, "passes": "", "llvm_level": 0, "mcpu": "generic"},
        "fused": {},
        "compiled": {"exec_mode": "compiled"},
    },
    "options": {
        "fuse": {"default": True, "help": "fuse operators and fold constants"},
        "fuse_depth": choice([256, 2, 3], 0.1, "the most operators in one kernel"),
        "passes": {
            "default": "",
            "phases": [{name: phase[name].chance for name in phase if name in OPTIONAL} for phase in PHASES],
            "drawn": 1,
            "help": "optional passes, in the order in which they run",
        },
        "kernel_layout": choice(["OHWI", "HWIO"], 0.5, "of the weights after ConvertLayout"),
        "binding_order": choice(ORDERS, 0.7, "that of TopologicalSort"),
        "llvm_level": choice([3, 0, 1, 2], 0.6, "LLVM's level of optimization"),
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
        "ToMixedPrecision": {"narrowed": {"float32": "float16"}},
        "AdjustMatmulOrder": {"regroupsProducts": True},
        "ExpandMatmulOfSum": {"regroupsProducts": True},
    },
    "lossy_passes": {"FastMathTransform": "It replaces Exp, Erf, Tanh and Softmax by approximations."},
    "keeps_inputs": True,
    "aims": {name: patterns for name, patterns in AIMS.items() if name in OPTIONAL},
    "passes": [*OPTIONAL, *STOCK_PASSES],
    "switches": [*OPTIONAL, *STOCK_SWITCHES, "LLVMOptimization"],
    "narrow_switches": ["RewriteDataflowReshape", "StaticPlanBlockMemory", "KillAfterLastUse"],
}
