"""The points of one host: those of Python's sources or the plug-in's own, and then those of native libraries."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from .native import Native

if TYPE_CHECKING:
    from collections.abc import Iterator

    from .sources import Sources


class Own:
    """What a plug-in declares as `own_coverage`."""

    def __init__(self, declared: dict[str, Any]) -> None:
        self.declared, self.size = declared, declared["size"]

    def described(self) -> dict[str, Any]:
        return {key: self.declared[key] for key in ("fingerprint", "files") if key in self.declared}

    def take(self) -> list[int]:
        points = [int(point) for point in self.declared["take"]()]
        if wrong := [point for point in points if not 0 <= point < self.size]:
            raise ValueError(f"`take` gave the point {wrong[0]}, but `size` is {self.size}")
        return points


class Collector:
    """With no part, it collects nothing."""

    def __init__(self, part: Sources | Own | None = None) -> None:
        self.part = part
        self.size = part.size if part else 0
        self.native: Native | None = None
        self.settled: set[int] = set()
        self.at_load: list[int] = []
        #: What the present job has reached so far, if it asks.
        self.reached: set[int] | None = None
        #: The points that it asks for even if they are settled.
        self.watched: list[int] = []
        #: A trap is dear, so of the jobs that come together, only the first to reach a breakpoint reports it.
        self.is_first = True

    def loaded(self) -> None:
        self.at_load = self.take()

    def attach(self, request: dict[str, Any]) -> dict[str, Any]:
        self.native = Native(request)
        self.at_load += [self.size + point for point in self.native.take()]
        return {}

    def described(self) -> dict[str, Any]:
        return {"size": self.size, "atLoad": sorted(self.at_load), **(self.part.described() if self.part else {})}

    def native_of(self, points: list[int]) -> list[int]:
        return [point - self.size for point in points if point >= self.size]

    def settle(self, points: list[int]) -> None:
        """Comes before each group of jobs."""
        self.is_first = True
        self.settled.update(point for point in points if point < self.size)
        if self.native:
            self.native.settle(self.native_of(points))

    def take(self) -> list[int]:
        native = [self.size + point for point in self.native.take()] if self.native else []
        return [*(self.part.take() if self.part else []), *native]

    def forget(self) -> None:
        if self.part:
            self.part.take()
        if self.native:
            self.native.begin(self.native_of(self.watched), self.is_first)
        self.is_first = False

    def begin(self, watched: list[int]) -> None:
        self.watched = watched
        self.forget()
        self.reached = set()

    def end(self) -> list[int]:
        reached, self.reached = {*(self.reached or ()), *self.take()}, None
        return sorted((reached - self.settled) | reached.intersection(self.watched))

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """What runs in here is no part of the job's own compilation."""
        if self.reached is not None:
            self.reached.update(self.take())
        try:
            yield
        finally:
            if self.reached is not None:
                self.forget()
