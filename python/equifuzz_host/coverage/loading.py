"""The probes must be in before a backend is imported, and only then does it say which packages it covers."""

from __future__ import annotations

import json
import os
import sys
from typing import TYPE_CHECKING, Any

from . import cache
from .collector import Collector, Own
from .declared import covers_of
from .sources import Sources

if TYPE_CHECKING:
    from collections.abc import Mapping


class Loading:
    """It covers what the backend declared the last time, and starts the process again if that was wrong."""

    def __init__(self, module: str) -> None:
        self.module, self.key = module, f"covers-{cache.digest(module.encode())}"
        self.is_second_start = len(sys.argv) > 2
        self.sources: Sources | None = None
        if cache.FOLDER:
            known = sys.argv[2] if self.is_second_start else cache.read(self.key)
            self.sources = Sources(json.loads(known) if known else covers_of(module, {}))

    def collector_for(self, declared: Mapping[str, Any]) -> Collector:
        if not self.sources:
            return Collector()
        if (covers := covers_of(self.module, declared)) != self.sources.covers:
            self.start_again(json.dumps(covers))
        self.sources.number()
        return Collector(Own(declared["own_coverage"]) if "own_coverage" in declared else self.sources)

    def start_again(self, covers: str) -> None:
        if self.is_second_start:
            raise ValueError("`covers` is another list each time that it is loaded")
        cache.write(self.key, covers.encode())
        for descriptor in (3, 4):
            os.set_inheritable(descriptor, True)
        os.execv(sys.executable, [sys.executable, "-B", sys.argv[0], self.module, covers])
