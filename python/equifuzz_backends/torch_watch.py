"""Watches torch.compile at work: where it is, which of its passes change something, and the code that it writes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from torch._dynamo import convert_frame
from torch._dynamo.output_graph import OutputGraph
from torch._inductor.graph import GraphLowering
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

if TYPE_CHECKING:
    from collections.abc import Callable

#: The passes on FX graphs that a CPU runs and that can be switched off.
GRAPH_PASSES = [
    "remove_noop_ops",
    "reinplace_inplaceable_ops",
    "constant_fold_uniform_value",
    "reorder_for_locality",
    *(f"pass_pattern_{number}" for number in range(3)),
]
#: What a setting leaves in the generated code when it has had something to do.
TRACES = {
    "inplace_buffers": re.compile(r"in_out_ptr"),
    "allow_buffer_reuse": re.compile(r"# reuse"),
    "tail_vectorization": re.compile(r"C10_UNLIKELY.*\n.*\n.*at::vec::"),
    "vectorization": re.compile(r"at::vec::"),
}


class Watch:
    """It is told of one job at a time."""

    def __init__(self) -> None:
        self.begin(None, None)

    def begin(self, trace: Any, log: list[str] | None) -> None:
        self.trace, self.log = trace, log
        #: By pass: the graph before and after it, the last time that it changed one.
        self.changes: dict[str, tuple[str, str]] = {}
        self.code: list[str] = []
        self.is_compiling = False

    def enter(self, stage: str, name: str | None = None) -> None:
        self.is_compiling = stage != "run"
        if self.trace:
            self.trace.enter(stage, name)

    def note(self, name: str) -> None:
        if self.log is not None and name not in self.log:
            self.log.append(name)

    def around_frame(self, proceed: Callable[[], Any], *_: Any) -> Any:
        """A program is compiled as it is called: once for each graph between breaks, and again for other sizes."""
        self.enter("import")
        result = proceed()
        self.enter("run")
        return result

    def around_backend(self, proceed: Callable[[], Any], *_: Any) -> Any:
        self.enter("optimize")
        return proceed()

    def around_pass(self, proceed: Callable[[], Any], observer: Any, *_: Any) -> Any:
        if observer.passname not in GRAPH_PASSES:
            return proceed()
        self.enter("optimize", observer.passname)
        before = self.log is not None and str(observer.gm.graph)
        result = proceed()
        if before and (after := str(observer.gm.graph)) != before:
            self.note(observer.passname)
            self.changes[observer.passname] = before, after
        self.enter("optimize")
        return result

    def see_code(self, code: str) -> None:
        """Comes before the C++ compiler runs."""
        self.code.append(code)
        for name, trace in TRACES.items():
            if trace.search(code):
                self.note(name)
        self.enter("codegen")


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    inner = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: around(lambda: inner(*given, **named), *given))


WATCH = Watch()
wrap(convert_frame, "_compile", WATCH.around_frame)
wrap(OutputGraph, "call_user_compiler", WATCH.around_backend)
wrap(GraphTransformObserver, "apply_graph_pass", WATCH.around_pass)
wrap(GraphTransformObserver, "apply_gm_pass", WATCH.around_pass)
GraphLowering.save_output_code = WATCH.see_code
