"""onnxslim."""

from __future__ import annotations

import contextlib
import inspect
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from unittest import mock

import onnxslim
from onnxslim.core import optimization
from onnxslim.core.pattern.registry import get_fusion_patterns
from onnxslim.third_party.onnx_graphsurgeon import Graph, Node

import onnx

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def optimize(model: onnx.ModelProto, options: dict[str, Any], disable: list[str]) -> Any:
    skipped = [*disable, options["skipped_fusion"], *(name for name, value in options.items() if value is False)]
    fusions = [name for name in skipped if name in get_fusion_patterns()]
    return onnxslim.slim(
        model,
        skip_optimizations=skipped,
        skip_fusion_patterns=fusions,
        no_shape_infer="shape_inference" in skipped,
        size_threshold=options.get("size_threshold"),
    )


#: Its optimizations but for the fusions, each with where its function lies.
STEPS = {
    "subexpression_elimination": (optimization, "subexpression_elimination"),
    "weight_tying": (optimization, "tie_weights"),
    "dead_node_elimination": (optimization, "dead_node_elimination"),
    "constant_folding": (Graph, "fold_constants"),
}


def wiring_of(nodes: list[Any]) -> list[Any]:
    return [
        (node.op, list(node.attrs), [(value.name, type(value)) for value in [*node.inputs, *node.outputs]])
        for node in nodes
    ]


def nodes_in(graph: Any) -> list[Any]:
    return [*graph.nodes, *(node for subgraph in graph.subgraphs() for node in nodes_in(subgraph))]


def logging_step(name: str, step: Callable[..., Any], log: list[str]) -> Callable[..., Any]:
    def logged(graph: Any, *arguments: Any, **keywords: Any) -> Any:
        before = wiring_of(nodes_in(graph))
        result = step(graph, *arguments, **keywords)
        if wiring_of(nodes_in(graph)) != before:
            log.append(name)
        return result

    return logged


def logging_rewrite(name: str, matcher: Any, log: list[str]) -> Callable[..., Any]:
    """Some matchers return new nodes, and others only rewire those that they matched."""
    rewrite = matcher.rewrite

    def logged(*arguments: Any, **keywords: Any) -> Any:
        matched = [node for key in matcher.pattern_dict if isinstance(node := getattr(matcher, key, None), Node)]
        before = wiring_of(matched)
        replacements = rewrite(*arguments, **keywords)
        if replacements or wiring_of(matched) != before:
            log.append(name)
        return replacements

    return logged


@contextlib.contextmanager
def around_build(log: list[str] | None) -> Iterator[None]:
    with contextlib.ExitStack() as patches:
        if log is not None:
            for name, (owner, key) in STEPS.items():
                patches.enter_context(mock.patch.object(owner, key, logging_step(name, getattr(owner, key), log)))
            for name, matchers in get_fusion_patterns().items():
                # Earlier releases have one matcher under a name.
                for each in matchers if isinstance(matchers, list) else [matchers]:
                    patches.enter_context(mock.patch.object(each, "rewrite", logging_rewrite(name, each, log)))
        yield


VERSION = version("onnxslim")
FUSIONS = list(get_fusion_patterns())
#: Older releases take `skip_optimizations` without a word, and skip nothing.
SKIPPABLE = [*getattr(optimization, "OptimizationSettings", {}).keys(), "shape_inference"]
HELP = {
    "constant_folding": "compute what depends on constants alone",
    "graph_fusion": "apply the fusion patterns",
    "dead_node_elimination": "remove nodes that do nothing",
    "subexpression_elimination": "compute equal nodes once",
    "weight_tying": "store equal weights once",
    "shape_inference": "infer shapes between the rounds",
}
SIZE_THRESHOLD = {
    "default": 0,
    "values": [0, 16],
    "drawn": 0.05,
    "help": "the most bytes of a folded constant, or 0 for no limit",
}

EQUIFUZZ = {
    "name": "onnxslim",
    "version": VERSION,
    # It folds constants with ONNX Runtime.
    "requirements": [f"onnxslim=={VERSION}", "onnxruntime"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "covers": ["onnxslim"],
    "around_build": around_build,
    "options": {
        **{name: {"default": True, "drawn": 0.08, "help": text} for name, text in HELP.items() if name in SKIPPABLE},
        "skipped_fusion": {"default": "", "values": ["", *FUSIONS], "drawn": 0.04, "help": "a pattern to leave out"},
        **({"size_threshold": SIZE_THRESHOLD} if "size_threshold" in inspect.getsource(onnxslim.slim) else {}),
    },
    "passes": [*FUSIONS, *STEPS],
    "switches": [*FUSIONS, *(name for name in [*STEPS, "shape_inference"] if name in SKIPPABLE)],
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "constant_folding": ["partlyFolded", "preparedWeights", "constantBranch", "gatheredSides"],
        "dead_node_elimination": [
            "idleNode",
            "idleView",
            "idlePart",
            "unitOperand",
            "neutralScalar",
            "wholeSlice",
            "concatWithEmpty",
        ],
        "EliminationConcat": ["nestedConcat"],
        "EliminationReshape": ["viewOfView"],
        "EliminationReshapeAs": ["viewAsOther"],
        "EliminationSlice": ["slicesOfOtherAxes"],
        "EliminationTranspose": ["twoTransposes"],
        "EliminationTransposeAsReshape": ["transposeOfOne"],
        "EliminationTransposeViewTranspose": [
            "splitBetweenTransposes",
            "viewBetweenTransposes",
            "unsqueezeBetweenTransposes",
            "squeezeBetweenTransposes",
        ],
        "EliminationUnsqueeze": ["unsqueezedTwice"],
        "FusionConcatReshape": ["viewOfBatch"],
        "FusionConvAdd": ["convShift"],
        "FusionConvBN": ["convBatchNorm"],
        "FusionConvMul": ["convScale"],
        "FusionConvTransposeAdd": ["convTransposeShift"],
        "FusionConvTransposeBN": ["convTransposeBatchNorm"],
        "FusionConvTransposeMul": ["convTransposeScale"],
        "FusionGemm": ["matMulBias"],
        "FusionGemmAdd": ["linearShift"],
        "FusionGemmMul": ["linearScale"],
        "FusionPadConv": ["padThenConv", "filledPadThenWindow"],
        "FusionReduce": ["reduceThenUnsqueeze"],
    },
}
