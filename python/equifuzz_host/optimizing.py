"""Runs an optimizer: a model goes in, and a model comes out."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import onnx

from .plugin import Plugin, call

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from .coverage.collector import Collector


def passes_that_matter(passes: Sequence[str], differs_without: Callable[[list[str]], bool]) -> list[str]:
    """Bisects, as few passes do. Of several that would do the same work, the last is named."""
    needed: list[str] = []
    idle: list[str] = []

    def search(group: Sequence[str]) -> None:
        if not group or not differs_without([*idle, *group]):
            idle.extend(group)
        elif len(group) == 1:
            needed.extend(group)
        else:
            search(group[: len(group) // 2])
            search(group[len(group) // 2 :])

    search(passes)
    return needed


def result_of(plugin: Plugin, model: onnx.ModelProto, **offered: Any) -> onnx.ModelProto:
    # Some change their argument.
    result = plugin.compile(copy.deepcopy(model), **offered)
    if not isinstance(result, onnx.ModelProto):
        raise TypeError(f"optimize must return an onnx.ModelProto, not {type(result).__name__}")
    return result


def optimized(
    plugin: Plugin, model: onnx.ModelProto, log: list[str] | None, offered: dict[str, Any], collector: Collector
) -> bytes:
    """Where it keeps no log, a pass counts as having changed the model if the graph is another without it."""
    result = result_of(plugin, model, log=log, **offered)

    def differs_without(passes: list[str]) -> bool:
        try:
            other = result_of(plugin, model, **{**offered, "disable": [*offered["disable"], *passes]})
        except Exception:
            return True
        return bool(other.graph.SerializeToString() != result.graph.SerializeToString())

    if log is not None and plugin.logs_by_bisection:
        matching = plugin.declared.get("matching_passes", lambda _: plugin.declared.get("switches", []))
        with collector.aside():
            log += passes_that_matter(call(matching, copy.deepcopy(model), **offered), differs_without)
    return bytes(result.SerializeToString())
