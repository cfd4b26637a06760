"""Picks the adapter. Each imports its compiler, so only the wanted one is loaded."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .backend import Backend


def load_backend(kind: str, argument: str) -> Backend:
    if kind == "module":
        from .standard_api import StandardApi

        return StandardApi(argument)
    backend = load_compiler(kind)
    version = str(backend.greeting()["version"])
    if not f"{version}.".startswith(f"{argument}." if argument else ""):
        raise ImportError(f"this Python has {kind} {version}, not {argument}")
    return backend


def load_compiler(kind: str) -> Backend:
    if kind == "iree":
        from .iree_cpu import Iree

        return Iree()
    if find_spec("tvm.relay"):
        from .tvm_relay import Relay

        return Relay()
    from .tvm_relax import Relax

    return Relax()
