"""Builds a model through ONNX's standard backend API. repro.py holds this text."""

from __future__ import annotations

from typing import Any

#: The user's module.
backend: Any = None


def build(model: Any, options: dict[str, Any]) -> Any:
    if hasattr(backend, "is_compatible") and not backend.is_compatible(model, "CPU"):
        raise NotImplementedError("is_compatible declines the model")
    prepared = backend.prepare(model, "CPU", **options)

    def run(inputs: dict[str, Any]) -> list[Any]:
        results = prepared.run(list(inputs.values()))
        return [results[port.name] for port in model.graph.output] if isinstance(results, dict) else list(results)

    return run
