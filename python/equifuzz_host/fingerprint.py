"""Tells apart two builds of a backend that give one version, so that an edit or a rebuild renews its support table."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
from pathlib import Path


def loaded_files() -> set[str]:
    """Of Python's modules and, on Linux, of the shared libraries."""
    files = {vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")}
    with contextlib.suppress(OSError):
        files.update(
            re.findall(r" (/.*\.so[.\d]*)$", Path("/proc/self/maps").read_text(errors="replace"), re.MULTILINE)
        )
    return {file for file in files if isinstance(file, str) and os.path.isfile(file)}


def stamp_of(file: str) -> bytes:
    """Source that a user may edit goes by its text, so that a copy counts as the same. The rest is too much to read."""
    if file.endswith(".py") and "site-packages" not in file:
        return hashlib.sha256(Path(file).read_bytes()).digest()
    status = os.stat(file)
    return f"{status.st_size} {status.st_mtime_ns}".encode()


def fingerprint_of(files: set[str]) -> str:
    return hashlib.sha256(b"".join(sorted(stamp_of(file) for file in files))).hexdigest()
