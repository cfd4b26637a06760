"""onnxscript's optimizer, and the further rules of its rewriter."""

from __future__ import annotations

import contextlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from onnxscript import ir, optimizer, rewriter
from onnxscript.optimizer import _constant_folding
from onnxscript.rewriter.rules import common

import onnx

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def rules_named(name: str) -> list[Any]:
    found = getattr(common, name)
    found = found() if callable(found) else found
    return list(getattr(found, "rules", [found]))


def optimize(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    for name in filter(None, options["rules"].split(",")):
        model = rewriter.rewrite(model, rules_named(name))
    return optimizer.optimize(model, **{key: value for key, value in options.items() if key != "rules"})


class Watch:
    """It has no switches and no log, so its rules and passes are wrapped."""

    disable: list[str] = []
    log: list[str] = []

    @classmethod
    def wrap(cls, owner: Any, key: str, name_of: Callable[..., str | None], idle: Callable[..., Any]) -> None:
        own = getattr(owner, key)

        def watched(*arguments: Any, **keywords: Any) -> Any:
            name = name_of(*arguments)
            if name in cls.disable:
                return idle(*arguments)
            result = own(*arguments, **keywords)
            if name and getattr(result, "modified", result is not None):
                cls.log.append(name)
            return result

        setattr(owner, key, watched)


@contextlib.contextmanager
def around_build(disable: list[str], log: list[str] | None) -> Iterator[None]:
    Watch.disable, Watch.log = disable, [] if log is None else log
    yield


def key_of(rule: Any) -> Any:
    """The commuted forms of a rule share its replacement, and a rule that is made afresh has its name."""
    return rule.name or rule._replacement_pattern


def describe(error: BaseException) -> str:
    """Each pass manager wraps an exception in one of its own."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


VERSION = version("onnxscript")
RULES = [name for name in common.__all__ if name.endswith(("_rule", "_rules"))]
RULE_NAMES = {key_of(rule): name for name in RULES for rule in rules_named(name)}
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
]
NARROW = [*RULES, *dict(EVALUATORS)]

Watch.wrap(rewriter.RewriteRule, "try_rewrite", lambda rule, *_: RULE_NAMES.get(key_of(rule)), lambda *_: None)
for folding, evaluator in EVALUATORS:
    Watch.wrap(evaluator, "function", lambda *_, name=folding: name, lambda *_: None)
Watch.wrap(
    ir.passes.PassBase,
    "__call__",
    lambda own, _: type(own).__name__ if type(own).__name__ in PASSES else None,
    lambda _, given: ir.passes.PassResult(getattr(given, "model", given), False),
)

EQUIFUZZ = {
    "name": "onnxscript",
    "version": VERSION,
    "requirements": [f"onnxscript=={VERSION}"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "around_build": around_build,
    "describe": describe,
    "options": {
        "rules": {
            "default": "",
            "drawn": 0.4,
            "phases": [dict.fromkeys(OPTIONAL, 0.3)],
            "help": "rules of onnxscript.rewriter.rules.common to apply first",
        },
        "num_iterations": {"default": 2, "values": [1, 2, 5], "drawn": 0.2, "help": "the most rounds"},
        "onnx_shape_inference": {"default": True, "drawn": 0.1, "help": "infer each node's shapes while folding"},
        "inline": {"default": True, "drawn": 0.2, "help": "inline local functions first"},
    },
    "passes": [*NARROW, *PASSES],
    "switches": [*NARROW, *PASSES],
    "narrow_switches": NARROW,
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "FoldConstantsPass": ["partlyFolded"],
        "add_0_rule": ["unitOperand"],
        "mul_by_1_rule": ["unitOperand"],
        "fold_Dropout": ["idleNode"],
        "collapse_slice_rule": ["idleNode"],
        "fold_Gather": ["partOfShape"],
        "cast_constant_of_shape_rule": ["castOfFilled"],
        "min_max_rule": ["boundsTwice"],
        "max_min_rule": ["boundsTwice"],
        "successive_clip_rule": ["sameTwice"],
        "successive_relu_clip_rule": ["boundsTwice"],
        "unsqueeze_unsqueeze_rule": ["axesTwice"],
        "slice_split_rule": ["twoHalves"],
        "no_op_static_scatter_nd_rule": ["scatterOfEveryRow"],
        "two_reshapes_matmul_reshape_rule": ["reshapedMatMul"],
        "fuse_batchnorm_into_conv_transpose_rule": ["convTransposePerChannel"],
        "fuse_batchnorm_into_gemm_rule": ["gemmPerColumn"],
        "fuse_pad_into_conv_rule": ["filledPadThenWindow"],
        "fuse_hardswish_rules": ["spelledHardSwish"],
    },
}
