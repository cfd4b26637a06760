"""Reads back what native code prints."""

from __future__ import annotations

import contextlib
import ctypes
import os
import tempfile
from typing import TYPE_CHECKING
from unittest import mock

if TYPE_CHECKING:
    from collections.abc import Iterator


@contextlib.contextmanager
def printed_lines(descriptor: int, switch: str) -> Iterator[list[str]]:
    """Sets the environment variable `switch` meanwhile. The list is filled at the end."""
    lines: list[str] = []
    saved = os.dup(descriptor)
    with tempfile.TemporaryFile() as file, mock.patch.dict(os.environ, {switch: "1"}):
        os.dup2(file.fileno(), descriptor)
        try:
            yield lines
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved, descriptor)
            os.close(saved)
        file.seek(0)
        lines += file.read().decode(errors="replace").splitlines()
