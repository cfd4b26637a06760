"""What an IREE maintainer needs of a finding: an .mlir file, its command line, and the IR around the guilty pass."""

from __future__ import annotations

import re
import shlex
import subprocess
from typing import TYPE_CHECKING, Any, NamedTuple

from equifuzz_host.source import source_of
from iree.compiler.tools.binaries import find_tool

from .iree_build import compiled, imported, loaded, output_types, upgraded
from .iree_errors import DUMP
from .iree_flags import OPTIMIZATIONS, flags_of
from .iree_opsets import taken

if TYPE_CHECKING:
    import onnx

EACH_CHANGE = [
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
    "--mlir-print-ir-module-scope",
    "--mlir-elide-elementsattrs-if-larger=64",
    "--mlir-elide-resource-strings-if-larger=512",
]
#: Larger inputs don't fit on a command line.
MOST_ELEMENTS = 64


class Dump(NamedTuple):
    has_failed: bool
    ir: str


def dumps_of(mlir: str, flags: list[str]) -> list[Dump]:
    """The module as it came, and after each pass that changed it."""
    command = [find_tool("iree-compile"), "-", *flags, *EACH_CHANGE]
    said = subprocess.run(command, input=mlir.encode(), capture_output=True, check=False).stderr
    parts = DUMP.split(said.decode(errors="replace"))
    # A module ends with a brace on a line of its own. Diagnostics and a stack may follow.
    modules = [re.sub(r"(?ms)(?<=\n)(\}[^\n]*).*", r"\1", part) for part in parts[3::3]]
    return [Dump(False, mlir), *(Dump(bool(failed), ir) for failed, ir in zip(parts[2::3], modules))]


def around_failure(dumps: list[Dump]) -> dict[str, str]:
    at = next((at for at, dump in enumerate(dumps) if dump.has_failed), len(dumps))
    return {"before": dumps[at - 1].ir, "after": dumps[at].ir if at < len(dumps) else ""}


def around_parting(mlir: str, flags: list[str], innocent: list[str]) -> dict[str, str]:
    """The first change that a compilation with the `innocent` flags doesn't make."""

    def operations(dump: Dump) -> str:
        # The target's description repeats some flags long before they do anything.
        return re.sub(r"#hal\.executable\.target<.*", "", dump.ir)

    # Most optimizations act early, and printing takes longer than compiling.
    for until in ("--compile-to=flow", "--compile-to=executable-targets"):
        dumps, seen = dumps_of(mlir, [*flags, until]), set(map(operations, dumps_of(mlir, [*innocent, until])))
        for before, after in zip(dumps, dumps[1:]):
            if operations(after) not in seen:
                return {"before": before.ir, "after": after.ir}
    return {}


def input_flag(array: Any) -> str:
    element = f"{'f' if array.dtype.kind == 'f' else 'i'}{1 if array.dtype == bool else 8 * array.itemsize}"
    values = array if array.dtype.kind == "f" else array.view(f"i{array.itemsize}")
    # It reads a boolean as a byte in hexadecimal.
    words = [f"{value:02}" if array.dtype == bool else str(value) for value in values.flatten().tolist()]
    return f"--input={'x'.join([*map(str, array.shape), element])}={' '.join(words)}"


def commands_of(flags: list[str], driver: str, function: str, inputs: dict[str, Any] | None) -> str:
    commands = [["iree-compile", "model.mlir", *flags, "-o", "model.vmfb"]]
    if inputs is not None and all(array.size <= MOST_ELEMENTS for array in inputs.values()):
        where = ["--module=model.vmfb", f"--device={driver}", f"--function={function}"]
        commands.append(["iree-run-module", *where, *map(input_flag, inputs.values())])
    return "\n".join(map(shlex.join, commands))


def sources_of(flags: list[str], driver: str, model: onnx.ModelProto, upgrades: bool) -> dict[str, str]:
    """`build` for repro.py, and for a script that lies beside model.mlir."""
    listed = "".join(f"    {flag!r},\n" for flag in flags)
    built = f"    return loaded(compiled(mlir, FLAGS), {driver!r}, {model.graph.name!a}, {output_types(model)!r})\n"
    reading = '    mlir = Path(__file__).with_name("model.mlir").read_text(encoding="utf-8")\n'
    steps, operand = ([upgraded, imported], "upgraded(model)") if upgrades else ([imported], "model")
    return {
        "source": f"{source_of(*steps, compiled, loaded)}\n\nFLAGS = [\n{listed}]\n\n\n"
        f"def build(model):\n    mlir = imported({operand})\n{built}",
        "script": f"from pathlib import Path\n\n{source_of(compiled, loaded)}\n\nFLAGS = [\n{listed}]\n\n\n"
        f"def build():\n{reading}{built}",
    }


def evidence(
    model: onnx.ModelProto, inputs: dict[str, Any], options: dict[str, Any], blamed: dict[str, Any]
) -> dict[str, Any]:
    given, mlir = taken(model)
    flags = flags_of(mlir, options)
    compiles = blamed.get("failsIn", {}).get("stage", "run") == "run"
    if not compiles and blamed["verdict"] != "hang":
        ir = around_failure(dumps_of(mlir, flags))
    elif compiles and blamed.get("pass") in OPTIMIZATIONS:
        ir = around_parting(mlir, flags, flags_of(mlir, options, [blamed["pass"]]))
    else:
        ir = {}
    needs_target = options["target"] != "llvm-cpu" or options["target_cpu"] != "host"
    return {
        **ir,
        "stage": "codegen" if compiles and needs_target and "pass" not in blamed else None,
        "files": {"model.mlir": mlir},
        "command": commands_of(flags, options["driver"], model.graph.name, inputs if compiles else None),
        **sources_of(flags, options["driver"], model, given is not model),
    }
