"""IREE on the CPU."""

from __future__ import annotations

import contextlib
import re
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iree.compiler import CompilerToolError

from .iree_build import compiled, imported, loaded, output_types
from .iree_errors import REFUSAL, describe, died, failed_node, failed_pass, stack_of
from .iree_evidence import evidence
from .iree_flags import OPTIMIZATIONS, OPTIONS, asked_for, flags_of
from .iree_lowering import LoweringError, lowered
from .iree_opsets import taken

if TYPE_CHECKING:
    from equifuzz_host.trace import Trace

    import onnx

#: The phase of iree-compile with which each stage ends.
LAST_PHASES = {"import": "input", "optimize": "stream", "codegen": "end"}


def build(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    mlir = imported(model)
    return loaded(compiled(mlir, flags_of(mlir, options)), options["driver"], model.graph.name, output_types(model))


def traced(mlir: str, flags: list[str], trace: Trace) -> bytes:
    """One call of iree-compile goes through all stages. The phases that it has dumped tell where it failed."""
    last = LAST_PHASES.get(trace.until["stage"] if trace.until else "", "end")
    with tempfile.TemporaryDirectory(prefix="equifuzz-") as folder:
        watching = [f"--compile-to={last}", f"--dump-compilation-phases-to={folder}", "--mlir-print-ir-after-failure"]
        try:
            return compiled(mlir, [*flags, *watching])
        except CompilerToolError as error:
            done = {path.suffixes[-2][1:] for path in Path(folder).iterdir()}
            trace.enter(
                next((stage for stage, end in LAST_PHASES.items() if end not in done), "codegen"), failed_pass(error)
            )
            raise


def screened(mlir: str) -> str | None:
    """The model in linalg. A refusal is final, but a fault must be shown by iree-compile itself."""
    try:
        return lowered(mlir)
    except LoweringError as error:
        if REFUSAL.search(describe(error)):
            raise
        return None


def build_in_stages(
    model: onnx.ModelProto, options: dict[str, Any], disable: list[str], log: list[str] | None, trace: Trace
) -> Any:
    trace.enter("import")
    # Only a campaign's first look at a case logs. A shrinker, which stops there too, never takes this short cut.
    is_first_look = trace.until == {"stage": "import"} and log is not None
    model, mlir = (model, imported(model)) if is_first_look else taken(model)
    try:
        linalg = screened(mlir) if is_first_look else None
        binary = b"" if linalg else traced(mlir, flags_of(mlir, options, disable), trace)
    except (CompilerToolError, LoweringError) as error:
        error.node = failed_node(error, mlir, model)  # type: ignore[union-attr]
        raise
    if log is not None and asked_for(options):
        with contextlib.suppress(LoweringError):
            linalg = linalg or lowered(mlir)
        log += [name for name in asked_for(options) if re.search(OPTIMIZATIONS[name].acts_on, linalg or "")]
    trace.enter("run")
    return loaded(binary, options["driver"], model.graph.name, output_types(model))


VERSION = version("iree-base-compiler")

EQUIFUZZ = {
    "name": "iree",
    "version": VERSION,
    "requirements": [f"iree-base-compiler=={VERSION}", f"iree-base-runtime=={VERSION}"],
    "build": build_in_stages,
    "inline": build,
    "probe": lambda model: lowered(imported(model)),
    "describe": describe,
    "refuses": REFUSAL.search,
    "died": died,
    "stack_of": stack_of,
    "node_of": lambda error: getattr(error, "node", None),
    "evidence": evidence,
    "configs": {"O0": {"opt_level": "O0", "optimizations": ""}, "O3": {}},
    "options": OPTIONS,
    "passes": [name for name, each in OPTIMIZATIONS.items() if each.chance > 0],
    "switches": list(OPTIMIZATIONS),
    "screening": {"until": {"stage": "import"}, "share": 0.6},
    "refuses_traits": True,
}
