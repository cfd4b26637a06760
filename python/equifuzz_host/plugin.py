"""A backend's module, as docs/plug-ins.md describes it. The built-in ones are no different."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import os
import re
import sys
import traceback
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, Any

from . import standard_api
from .coverage.declared import offer_of
from .origin import cause_of, own_place_of
from .source import source_of

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

#: The keys of EQUIFUZZ that the host acts on. The others are facts, which the worker checks.
HOOKS = (
    "build",
    "warm_up",
    "optimize",
    "matching_passes",
    "around_build",
    "probe",
    "describe",
    "refuses",
    "died",
    "stack_of",
    "node_of",
    "compare_kernels",
    "evidence",
)
#: The exceptions whose very class says that something isn't implemented. ONNX's own way is to skip the test.
DECLINING = re.compile(r"NotImplemented|Unimplemented|NotSupported|Unsupported(?!Operation$)|^SkipTest$")
#: Python itself says these of faulty code, so they are nobody's refusal.
FAULTY_CODE = re.compile(r"unsupported (operand|format)|not supported between instances|object does(n't| not) support")


def call(hook: Callable[..., Any], *arguments: Any, **offered: Any) -> Any:
    """A hook gets those of the offered arguments that it names."""
    return hook(*arguments, **{name: value for name, value in offered.items() if name in parameters_of(hook)})


def parameters_of(hook: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(hook).parameters)


def camel(key: str) -> str:
    return re.sub(r"_(.)", lambda match: match.group(1).upper(), key)


class Plugin:
    def __init__(self, name: str) -> None:
        # An installed module must not come to import what happens to lie in the current folder.
        if not name.startswith("equifuzz_backends.") and PathFinder.find_spec(name.partition(".")[0], [os.getcwd()]):
            sys.path.insert(0, os.getcwd())
        self.name, self.module = name, importlib.import_module(name)
        self.declared: Mapping[str, Any] = getattr(self.module, "EQUIFUZZ", {})
        hooks = dict(self.declared)
        if "language" not in hooks:
            # Before any fork, and so that an environment without it fails to load.
            importlib.import_module("onnx")
        if not hooks.keys() & {"build", "optimize"}:
            if callable(getattr(self.module, "prepare", None)):
                standard_api.backend, hooks["build"] = self.module, standard_api.build
            elif callable(getattr(self.module, "optimize", None)):
                hooks["optimize"] = self.module.optimize
            else:
                raise ImportError(
                    f'{name} has neither ONNX\'s prepare(model, device) nor EQUIFUZZ["build"], and no optimize(model)'
                )
        #: The function that takes the model: an optimizer's gives a model, and a compiler's a way to run it.
        self.role = "build" if "build" in hooks else "optimize"
        self.build: Callable[..., Any] = hooks[self.role]
        takes = {name for key in (self.role, "around_build") if key in hooks for name in parameters_of(hooks[key])}
        self.logs_by_bisection = self.role == "optimize" and "disable" in takes and "log" not in takes
        inline = self.declared.get("inline")
        #: The one that repro.py calls.
        self.shown: Callable[..., Any] = inline if callable(inline) else self.build

    def greeting(self) -> dict[str, object]:
        package = sys.modules[self.module.__name__.partition(".")[0]]
        own = (*HOOKS, "inline", "requirements", "configs", "covers", "own_coverage")
        configs = self.declared.get("configs", ["default"])
        offer = offer_of(self.name, self.declared)
        return {
            "name": self.module.__name__,
            "version": str(getattr(self.module, "__version__", getattr(package, "__version__", "unknown"))),
            "configs": list(configs) if isinstance(configs, dict) else configs,
            "configOptions": configs if isinstance(configs, dict) else {},
            **{camel(key): value for key, value in self.declared.items() if key not in own},
            "optimizes": self.role == "optimize",
            "logsSlowly": self.logs_by_bisection,
            "comparesKernels": "compare_kernels" in self.declared,
            "givesEvidence": "evidence" in self.declared,
            **({"code": offer} if offer else {}),
            "repro": {
                "source": self.repro_source(),
                "takes": parameters_of(self.shown)[1:],
                "requirements": self.declared.get("requirements", []),
            },
        }

    def repro_source(self) -> str:
        if self.declared.get("inline"):
            alias = "" if self.shown.__name__ == self.role else f"\n\n{self.role} = {self.shown.__name__}\n"
            return source_of(self.shown) + alias
        name = ascii(self.module.__name__)
        # Bytecode goes stale unnoticed when git checks out two versions of a file within a second.
        settings = 'sys.path.insert(0, "")\nsys.dont_write_bytecode = True'
        imported = f"import importlib\n\n{settings}\nbackend = importlib.import_module({name})\n"
        if self.build is standard_api.build:
            return f"{imported}\n\n{source_of(self.build, given=['backend'])}"
        found = f'EQUIFUZZ["{self.role}"]' if self.role in self.declared else self.role
        return f"{imported}{self.role} = backend.{found}\n"

    def compile(self, model: Any, **offered: Any) -> Any:
        """Gives the function that runs the model, or an optimizer's result."""
        with call(self.declared.get("around_build", lambda: contextlib.nullcontext()), **offered):
            return call(self.build, model, **offered)

    def failure(self, error: Exception | SystemExit) -> dict[str, str]:
        """Its kind is `internal` if the fault is not the compiler's."""
        if place := own_place_of(error):
            return {"kind": "internal", "message": f"{type(error).__name__}: {error} (in {place})"[:2000]}
        try:
            return self.compilers_failure(error)
        except Exception as slip:
            return {"kind": "internal", "message": f"{slip!r} while reading {error!r}"[:2000]}

    def compilers_failure(self, error: Exception | SystemExit) -> dict[str, str]:
        stack = self.declared.get("stack_of", lambda _: None)(error)
        if stack is None:
            stack = "".join(reversed(traceback.format_tb(cause_of(error).__traceback__)))
        if isinstance(error, SystemExit):
            said = not isinstance(error.code, (int, type(None)))
            message = f"exited with code 1: {error.code}" if said else f"exited with code {error.code or 0}"
            return {"kind": "crash", "message": message[:2000], "stack": stack}
        message = self.declared.get("describe", lambda _: f"{type(error).__name__}: {error}")(error)
        cause = message.partition("\n")[0]
        declines = any(DECLINING.search(kind.__name__) for kind in type(error).__mro__) or (
            self.declared.get("refuses", lambda _: False)(cause) and not FAULTY_CODE.search(cause)
        )
        node = self.declared.get("node_of", lambda _: None)(error)
        died = self.declared.get("died", lambda _: False)(error)
        kind = "crash" if died else "unsupported" if declines else "error"
        return {"kind": kind, "message": message[:2000], "stack": stack, **({"node": node} if node else {})}
