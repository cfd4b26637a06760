"""What a backend is given: an ONNX model, or for one that has a language, a program."""

from __future__ import annotations

import importlib
import linecache
from typing import Any

PROGRAM_FILE = "<program>"


def program_of(text: str) -> Any:
    """A lifter has written the text, and defines `model` in it."""
    # So that a stack shows its lines.
    linecache.cache[PROGRAM_FILE] = (len(text), None, text.splitlines(keepends=True), PROGRAM_FILE)
    names: dict[str, Any] = {"__name__": "program"}
    exec(compile(text, PROGRAM_FILE, "exec", dont_inherit=True), names)
    return names["model"]


def loaded(request: dict[str, Any], payload: bytes) -> tuple[Any, list[str]]:
    """The job's model, and the names of its outputs."""
    start, length = request["model"]
    data = payload[start : start + length]
    if "outputNames" in request:
        return program_of(data.decode()), request["outputNames"]
    model = importlib.import_module("onnx").load_model_from_string(data)
    return model, [output.name for output in model.graph.output]
