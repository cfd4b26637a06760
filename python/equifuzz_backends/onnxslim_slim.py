"""onnxslim."""

from __future__ import annotations

import contextlib
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from unittest import mock

import onnxslim
from onnxslim.core import optimization
from onnxslim.core.pattern.registry import get_fusion_patterns
from onnxslim.third_party.onnx_graphsurgeon import Graph

import onnx

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator


def optimize(model: onnx.ModelProto, options: dict[str, Any], disable: list[str]) -> Any:
    skipped = [*disable, *(name for name, is_on in options.items() if not is_on)]
    return onnxslim.slim(
        model, skip_optimizations=skipped, skip_fusion_patterns=skipped, no_shape_infer="shape_inference" in skipped
    )


#: Its optimizations but for the fusions, each with where its function lies.
STEPS = {
    "subexpression_elimination": (optimization, "subexpression_elimination"),
    "weight_tying": (optimization, "tie_weights"),
    "dead_node_elimination": (optimization, "dead_node_elimination"),
    "constant_folding": (Graph, "fold_constants"),
}


def wiring_of(graph: Any) -> list[Any]:
    return [(node.op, [(value.name, type(value)) for value in node.inputs]) for node in graph.nodes]


def logging_step(name: str, step: Callable[..., Any], log: list[str]) -> Callable[..., Any]:
    def logged(graph: Any, *arguments: Any, **keywords: Any) -> Any:
        before = wiring_of(graph)
        result = step(graph, *arguments, **keywords)
        if wiring_of(graph) != before:
            log.append(name)
        return result

    return logged


def logging_rewrite(name: str, rewrite: Callable[..., Any], log: list[str]) -> Callable[..., Any]:
    def logged(*arguments: Any, **keywords: Any) -> Any:
        replacements = rewrite(*arguments, **keywords)
        if replacements:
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
                    patches.enter_context(mock.patch.object(each, "rewrite", logging_rewrite(name, each.rewrite, log)))
        yield


VERSION = version("onnxslim")
FUSIONS = list(get_fusion_patterns())
HELP = {
    "constant_folding": "compute what depends on constants alone",
    "graph_fusion": "apply the fusion patterns",
    "dead_node_elimination": "remove nodes that do nothing",
    "subexpression_elimination": "compute equal nodes once",
    "weight_tying": "store equal weights once",
    "shape_inference": "infer shapes between the rounds",
}

EQUIFUZZ = {
    "name": "onnxslim",
    "version": VERSION,
    "requirements": [f"onnxslim=={VERSION}"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "around_build": around_build,
    "options": {name: {"default": True, "drawn": 0.08, "help": text} for name, text in HELP.items()},
    "passes": [*FUSIONS, *STEPS],
    "switches": [*FUSIONS, *STEPS, "shape_inference"],
    "narrow_switches": FUSIONS,
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "constant_folding": ["partlyFolded"],
        "dead_node_elimination": ["idleNode", "unitOperand"],
        "EliminationSlice": ["slicesOfOtherAxes"],
        "EliminationUnsqueeze": ["axesTwice"],
        "EliminationTransposeViewTranspose": ["reshapeBetweenTransposes"],
        "FusionConvTransposeAdd": ["convTransposePerChannel"],
        "FusionConvTransposeBN": ["convTransposePerChannel"],
        "FusionConvTransposeMul": ["convTransposePerChannel"],
        "FusionGemmAdd": ["gemmPerColumn"],
        "FusionGemmMul": ["gemmPerColumn"],
        "FusionPadConv": ["filledPadThenWindow"],
        "FusionReduce": ["reduceThenUnsqueeze"],
    },
}
