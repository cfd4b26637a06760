"""onnxscript's optimizer, and the further rules of its rewriter."""

from __future__ import annotations

import contextlib
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from onnxscript import ir, optimizer, rewriter
from onnxscript.optimizer import _constant_folding
from onnxscript.rewriter import ort_fusions
from onnxscript.rewriter.rules import common
from onnxscript.rewriter.rules.fusion import _gqa, _layer_norm, _rms_normalization, _rotary_embedding

import onnx

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def rules_named(name: str) -> list[Any]:
    found = getattr(common, name)
    found = found() if callable(found) else found
    return list(getattr(found, "rules", [found]))


#: The rules that make an operator of ONNX's own, each with the first opset that has it.
FUSIONS = {
    "onnx_layer_norm": (_layer_norm.layer_normalization_ruleset.rules, 17),
    "onnx_rms_normalization": (_rms_normalization.rms_normalization_ruleset.rules, 23),
    "onnx_rotary_embedding": (
        [*_rotary_embedding.rotary_embedding_rules.rules, *_rotary_embedding.partial_embedding_rules.rules],
        23,
    ),
    "onnx_gqa": (_gqa.gqa_rules.rules, 23),
}


def optimize(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    settings = dict(options)
    rules, fusions, for_ort = (settings.pop(key) for key in ("rules", "fusions", "for_ort"))
    for name in filter(None, rules.split(",")):
        model = rewriter.rewrite(model, rules_named(name))
    optimized = optimizer.optimize(ir.from_proto(model), **settings)
    for name in filter(None, fusions.split(",")):
        own, first_opset = FUSIONS[name]
        if optimized.opset_imports.get("", 0) >= first_opset:
            rewriter.rewrite(optimized, own)
    if for_ort:
        ort_fusions.optimize_for_ort(optimized)
    return ir.to_proto(optimized)


class Watch:
    """It has no switches and no log, so its rules and passes are wrapped."""

    disable: list[str] = []
    log: list[str] = []

    @classmethod
    def wrap(
        cls,
        owner: Any,
        key: str,
        name_of: Callable[..., str | None],
        idle: Callable[..., Any] = lambda *_: None,
        has_acted: Callable[..., bool] = lambda result, *_: result is not None,
    ) -> None:
        own = getattr(owner, key)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            name = name_of(*arguments)
            if name in cls.disable:
                return idle(*arguments)
            result = own(*arguments, **keywords)
            if name and has_acted(result, *arguments):
                cls.log.append(name)
            return result

        setattr(owner, key, watched)


@contextlib.contextmanager
def around_build(disable: list[str], log: list[str] | None) -> Iterator[None]:
    Watch.disable, Watch.log = disable, [] if log is None else log
    yield


def key_of(rule: Any) -> Any:
    """The commuted forms of a rule share its replacement, and a rule that is made afresh has its name."""
    return module_of(rule), rule.name or rule._replacement_pattern


def module_of(rule: Any) -> str:
    return str(rule._replacement_pattern._function.__module__)


def rules_for_ort() -> Iterator[Any]:
    """Those of the modules that `optimize_for_ort` loads."""
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{ort_fusions.__name__}."):
            yield from getattr(module, "ORT_PATTERN_REWRITE_RULES", [])
            for value in vars(module).values():
                yield from value.rules if isinstance(value, rewriter.RewriteRuleSet) else []


def has_evaluated(result: Any, node: Any, _: Any, state: Any) -> bool:
    """Some evaluators replace nothing, and only note what a value is made of."""
    return result is not None or state.get_sym_value(node.outputs[0]) is not None


def describe(error: BaseException) -> str:
    """Each pass manager wraps an exception in one of its own."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


VERSION = version("onnxscript")
RULES = [name for name in common.__all__ if name.endswith(("_rule", "_rules"))]
ORT_NAMES = {key_of(rule): f"ort_{module_of(rule).rpartition('.')[2]}" for rule in rules_for_ort()}
#: Other fusions build on these, from the last to the first. Blame takes the first switch that cures.
BASES = [
    "ort_gqa",
    "ort_mha",
    "ort_cos_sin_cache",
    "ort_rotary_embedding",
    "ort_sdpa",
    "ort_rms_normalization",
    "ort_gelu",
    "ort_erfgelu",
]
FOR_ORT = [*sorted({*ORT_NAMES.values()} - {*BASES}), *(name for name in BASES if name in ORT_NAMES.values())]
RULE_NAMES = {
    **{key_of(rule): name for name in RULES for rule in rules_named(name)},
    **{key_of(rule): name for name, (rules, _) in FUSIONS.items() for rule in rules},
    **ORT_NAMES,
}
USUAL = {RULE_NAMES.get(key_of(rule)) for rule in rewriter._DEFAULT_REWRITE_RULES}
OPTIONAL = [name for name in RULES if name not in USUAL]
#: What constant folding does for single operators whose operands are not all constant.
EVALUATORS = [(f"fold_{op}", each) for (_, op), own in _constant_folding.registry.op_evaluators.items() for each in own]
PASSES = [
    "CommonSubexpressionEliminationPass",
    "DeduplicateInitializersPass",
    "LiftSubgraphInitializersToMainGraphPass",
    "LiftConstantsToInitializersPass",
    "FoldConstantsPass",
    "InlinePass",
    "RemoveUnusedNodesPass",
    "RemoveUnusedFunctionsPass",
    "RemoveUnusedOpsetsPass",
    "OutputFixPass",
    "NameFixPass",
]
#: Without one of these, what the others leave is no valid model.
NEEDED = ["ort_sdpa_via_mha", "OutputFixPass", "NameFixPass"]
LOGGED = [*FOR_ORT, *FUSIONS, *RULES, *dict(EVALUATORS), *PASSES]

Watch.wrap(rewriter.RewriteRule, "try_rewrite", lambda rule, *_: RULE_NAMES.get(key_of(rule)))
for folding, evaluator in EVALUATORS:
    Watch.wrap(evaluator, "function", lambda *_, name=folding: name, has_acted=has_evaluated)
Watch.wrap(
    ir.passes.PassBase,
    "__call__",
    lambda own, _: type(own).__name__ if type(own).__name__ in PASSES else None,
    lambda _, given: ir.passes.PassResult(getattr(given, "model", given), False),
    lambda result, *_: result.modified,
)

EQUIFUZZ = {
    "name": "onnxscript",
    "version": VERSION,
    "requirements": [f"onnxscript=={VERSION}"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "covers": ["onnxscript", "!onnxscript.onnx_opset", "!*_test"],
    "around_build": around_build,
    "describe": describe,
    "options": {
        "rules": {
            "default": "",
            "drawn": 0.4,
            "phases": [dict.fromkeys(OPTIONAL, 0.6)],
            "help": "rules of onnxscript.rewriter.rules.common to apply first",
        },
        "fusions": {
            "default": "",
            "drawn": 0.25,
            "phases": [dict.fromkeys(FUSIONS, 0.8)],
            "help": "rules of onnxscript.rewriter.rules.fusion to apply afterwards, if the opset allows",
        },
        "for_ort": {"default": False, "drawn": 0.2, "enables": FOR_ORT, "help": "call optimize_for_ort last"},
        "input_size_limit": {
            "default": _constant_folding.DEFAULT_CONSTANT_FOLD_INPUT_SIZE_LIMIT,
            "values": [2, _constant_folding.DEFAULT_CONSTANT_FOLD_INPUT_SIZE_LIMIT],
            "drawn": 0.08,
            "help": "the most elements of an operand that is folded",
        },
        "output_size_limit": {
            "default": _constant_folding.DEFAULT_CONSTANT_FOLD_OUTPUT_SIZE_LIMIT,
            "values": [2, _constant_folding.DEFAULT_CONSTANT_FOLD_OUTPUT_SIZE_LIMIT],
            "drawn": 0.08,
            "help": "the most elements of a folded result that is larger than its operands",
        },
        "num_iterations": {"default": 2, "values": [1, 2, 5], "drawn": 0.2, "help": "the most rounds"},
        "onnx_shape_inference": {"default": True, "drawn": 0.1, "help": "infer each node's shapes while folding"},
        "inline": {"default": True, "drawn": 0.2, "help": "inline local functions first"},
    },
    "passes": LOGGED,
    "switches": [name for name in LOGGED if name not in NEEDED],
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "FoldConstantsPass": ["partlyFolded", "preparedWeights"],
        "RemoveUnusedFunctionsPass": ["constantBranch"],
        "LiftSubgraphInitializersToMainGraphPass": ["preparedWeights"],
        "fold_Abs": ["expandAsOther"],
        "fold_Add": ["sumOfSides"],
        "fold_CastLike": ["scalarCastLike"],
        "fold_Concat": ["concatWithEmpty", "idlePart"],
        "fold_ConcatFromSequence": ["listOfTensors"],
        "fold_Dropout": ["dropoutWithMode", "idleNode"],
        "fold_Expand": ["expandAsOther"],
        "fold_Gather": ["gatheredSides", "partOfShape"],
        "fold_If": ["constantBranch"],
        "fold_SequenceAt": ["listOfTensors"],
        "fold_SplitToSequence": ["splitIntoSequence"],
        "fold_Size": ["flattenedBatch"],
        "flatten_to_reshape_rule": ["flattenedBatch"],
        "fold_Squeeze": ["sideAsScalar"],
        "add_0_rule": ["neutralScalar", "unitOperand"],
        "sub_0_rule": ["neutralScalar"],
        "mul_by_1_rule": ["neutralScalar", "unitOperand"],
        "div_by_1_rule": ["neutralScalar"],
        "dropout_zero_rule": ["dropoutOfNothing"],
        "cast_cast_rule": ["castThroughFloat"],
        "no_op_cast_rule": ["castThroughFloat"],
        "cast_constant_of_shape_rule": ["castOfFilled"],
        "cast_constant_of_shape_without_value_rule": ["castOfFilled"],
        "collapse_slice_rule": ["wholeSlice"],
        "collapse_slice2_rule": ["wholeSlice"],
        "slice_split_rule": ["twoHalves"],
        "min_min_rule": ["boundsTwice"],
        "max_max_rule": ["boundsTwice"],
        "min_max_rule": ["boundsTwice"],
        "max_min_rule": ["boundsTwice"],
        "successive_relu_rule": ["rectifiedTwice"],
        "successive_clip_rule": ["rectifiedTwice"],
        "successive_clip_relu_rule": ["rectifiedTwice"],
        "successive_relu_clip_rule": ["rectifiedTwice"],
        "no_op_expand_rule": ["expandOfDeclared"],
        "materialize_reshape_shape_rule": ["expandOfDeclared", "viewOfBatch"],
        "squeeze_reshape_1d_rule": ["sideAsScalar"],
        "transpose_transpose_rule": ["twoTransposes"],
        "reshape_reshape_rule": ["viewOfView"],
        "no_op_transpose_rule": ["idleView"],
        "unsqueeze_unsqueeze_rule": ["unsqueezedTwice"],
        "no_op_static_scatter_nd_rule": ["scatterOfEveryRow"],
        "no_op_dynamic_scatter_nd_rule": ["scatterOfRange"],
        "one_reshape_matmul_reshape_rule": ["reshapedMatMul"],
        "two_reshapes_matmul_reshape_rule": ["reshapedBatchMatMul"],
        "fuse_batchnorm_into_conv_rule": ["convBatchNorm"],
        "fuse_batchnorm_into_conv_transpose_rule": ["convTransposeBatchNorm"],
        "fuse_batchnorm_into_gemm_rule": ["linearBatchNorm"],
        "fuse_pad_into_conv_rule": ["padThenConv", "filledPadThenWindow"],
        "fuse_pad_into_conv_integer_rule": ["padThenIntegerConv"],
        "normalize_pad_format_conv_rule": ["autoPaddedConv"],
        "normalize_pad_format_conv_integer_rule": ["autoPaddedIntegerConv"],
        "remove_optional_bias_from_conv_rule": ["convZeroBias"],
        "remove_optional_bias_from_conv_transpose_rule": ["convTransposeZeroBias"],
        "remove_optional_bias_from_gemm_rule": ["gemmZeroBias"],
        "remove_optional_bias_from_qlinear_conv_rule": ["quantizedConvZeroBias"],
        "affine_conv_fusion_rule": ["affineBesideConv"],
        "conv_affine_fusion_rule": ["affineBesideConv"],
        "expand_before_binary_op_rules": ["expandAsOther", "broadcastThenAdd"],
        "fuse_hardswish_rules": ["spelledHardSwish"],
        "gemm_to_matmul_add_rule": ["reshapedGemm"],
        "matmul_add_to_gemm_rule": ["transposedProductBias"],
        "transpose_a_matmul_add_to_gemm_rule": ["transposedProductBias"],
        "transpose_b_matmul_add_to_gemm_rule": ["transposedProductBias"],
        "transpose_ab_matmul_add_to_gemm_rule": ["transposedProductBias"],
        "onnx_layer_norm": ["reciprocalLayerNorm"],
        "onnx_rms_normalization": ["reciprocalRmsNorm"],
        "onnx_rotary_embedding": ["rotaryPositions"],
        "ort_attention": ["projectedAttention"],
        "ort_bias_gelu": ["halvedGateGelu"],
        "ort_cos_sin_cache": ["rotaryPositions"],
        "ort_erfgelu": ["halvedGateGelu"],
        "ort_fused_matmul_rule_sets": ["transposedMatMul", "scaledMatMul"],
        "ort_gelu": ["halvedGateGelu"],
        "ort_gqa": ["groupedAttention"],
        "ort_gqa_packed_qkv": ["groupedAttention"],
        "ort_instance_to_group_normalization": ["groupsAsInstances"],
        "ort_mha": ["projectedAttention"],
        "ort_mha_bias": ["projectedAttention"],
        "ort_mha_scale": ["projectedAttention"],
        "ort_rms_normalization": ["reciprocalRmsNorm"],
        "ort_rotary_embedding": ["rotaryPositions"],
        "ort_sdpa": ["dotProductAttention"],
        "ort_sdpa_via_mha": ["dotProductAttention"],
        "ort_shape_optimization": ["sidesOfHeads"],
        "ort_skip_normalization": ["residualNorm"],
        "ort_softmax": ["upcastSoftmax"],
    },
}
