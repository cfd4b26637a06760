"""Calls what native/coverage.h declares. The worker has compiled it."""

from __future__ import annotations

import ctypes
import os
from array import array
from typing import Any


def counted(ids: list[int]) -> tuple[bytes, ctypes.c_size_t]:
    return array("I", ids).tobytes(), ctypes.c_size_t(len(ids))


class Native:
    def __init__(self, attachment: dict[str, Any]) -> None:
        self.runtime = ctypes.CDLL(attachment["runtime"])
        self.runtime.equifuzz_watch.restype = ctypes.c_char_p
        self.runtime.equifuzz_take.restype = ctypes.c_size_t
        for library, plan in attachment["libraries"]:
            if problem := self.runtime.equifuzz_watch(os.fsencode(library), os.fsencode(plan)):
                raise OSError(os.fsdecode(problem))
        self.ids = (ctypes.c_uint32 * attachment["size"])()

    def settle(self, ids: list[int]) -> None:
        self.runtime.equifuzz_settle(*counted(ids))

    def begin(self, watched: list[int], repeats: bool) -> None:
        self.runtime.equifuzz_begin(*counted(watched), ctypes.c_bool(repeats))

    def take(self) -> list[int]:
        return list(self.ids[: self.runtime.equifuzz_take(self.ids)])
