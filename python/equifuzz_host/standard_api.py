"""Any module with ONNX's standard backend API: `prepare(model, device)` gives an object with `run(inputs)`."""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from .backend import Compiled, Job

if TYPE_CHECKING:
    import onnx

    from .backend import Arrays


class StandardApi:
    def __init__(self, name: str) -> None:
        sys.path.insert(0, os.getcwd())
        self.module = importlib.import_module(name)
        if not callable(getattr(self.module, "prepare", None)):
            raise ImportError(f"{name} has no prepare(model, device), which ONNX's backend API asks for")

    def greeting(self) -> dict[str, object]:
        package = sys.modules[self.module.__name__.partition(".")[0]]
        version = getattr(self.module, "__version__", getattr(package, "__version__", "unknown"))
        return {"name": self.module.__name__, "version": str(version), "configs": ["default"]}

    def compile(self, model: onnx.ModelProto, job: Job) -> Compiled:
        names = [output.name for output in model.graph.output]
        prepared = self.module.prepare(model, "CPU")

        def run(inputs: Arrays) -> list[Any]:
            results = prepared.run(list(inputs.values()))
            return [results[name] for name in names] if isinstance(results, dict) else list(results)

        return Compiled(run)

    def describe(self, error: Exception) -> str:
        # The API's own way to decline a model is to skip the test.
        declines = type(error).__name__ in ("SkipTest", "BackendIsNotSupposedToImplementIt")
        return f"{'Unsupported' if declines else type(error).__name__}: {error}"
