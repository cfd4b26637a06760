"""Keeps what is slow to make in equifuzz's own cache, and nothing in the user's environment."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

#: The worker sets it when it wants coverage.
FOLDER = os.environ.get("EQUIFUZZ_COVERAGE", "")


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        return Path(FOLDER, key).read_bytes()
    return None


def write(key: str, data: bytes) -> None:
    """Other hosts may be reading it. Without a cache, each start does the work again."""
    with contextlib.suppress(OSError):
        os.makedirs(FOLDER, exist_ok=True)
        unfinished = Path(FOLDER, f"{key}.{os.getpid()}")
        unfinished.write_bytes(data)
        unfinished.replace(Path(FOLDER, key))
