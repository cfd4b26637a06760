"""What Relax and Relay share, above all the wording of errors."""

from __future__ import annotations

import re
import traceback
from typing import TYPE_CHECKING, Any

import tvm

if TYPE_CHECKING:
    from collections.abc import Collection

#: The words in which its importers say, on purpose, that they don't implement something.
REFUSAL = re.compile(
    r"(not|n't) (yet |currently |been )*(supported|implemented)|\bunsupported\b|(does|do) ?(not|n't) (yet )?support"
    r"|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported|supported only"
    r"|for Relax frontend|currently requires"
    r"|(must|should|needs? to) be (a )?(constant|static)|requires? (a )?(constant|static)",
    re.IGNORECASE,
)


hash_of = getattr(tvm.ir, "structural_hash", None) or __import__("tvm_ffi").structural_hash


def pass_logger(watched: Collection[str], changed: list[str]) -> Any:
    """An instrument that adds to `changed` each watched pass that changes the module."""
    before: dict[str, int] = {}

    class Logger:
        def run_before_pass(self, module: Any, info: Any) -> None:
            if info.name in watched:
                before[info.name] = hash_of(module)

        def run_after_pass(self, module: Any, info: Any) -> None:
            if info.name in watched and before[info.name] != hash_of(module):
                changed.append(str(info.name))

    return tvm.instrument.pass_instrument(Logger)()


def steering(watched: Collection[str]) -> Any:
    def around_build(disable: list[str], log: list[str] | None) -> Any:
        instruments = [] if log is None else [pass_logger(watched, log)]
        return tvm.transform.PassContext(disabled_pass=disable, instruments=instruments)

    return around_build


def converter_of(error: Exception) -> str | None:
    """The ONNX operator that the importer was converting."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "_convert_operator":
            return str(frame.f_locals.get("op_name"))
    return None


def with_short_operators(text: str) -> str:
    """Newer releases print all that they know of an operator, where its name would do."""
    found = re.search(r'ir\.Op(?=\(span=.*?name="([\w.]+)")', text)
    depth = 0
    for end in range(found.end(), len(text)) if found else []:
        depth += {"(": 1, ")": -1}.get(text[end], 0)
        if found and depth == 0:
            return f"{text[: found.end()]}({found.group(1)}){with_short_operators(text[end + 1 :])}"
    return text


def describe_error(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    # Old releases put a native stack trace and a banner before the cause.
    causes = [line for line in lines if re.search(r"Check failed|^\w*Error: \S", line) and not line.endswith("]")]
    has_trace = bool(lines) and lines[0].startswith("Traceback")
    cause = (causes[-1] if causes else lines[-1]) if has_trace else " ".join(lines[:2])
    # Whichever call it names, the cause is one: nothing lowers an operator whose shapes are unknown.
    offender = re.search(r"Offending call:\s*(?:R\.|I\.)?([\w.]+)", str(error))
    cause = f"CodeGenVM cannot emit this operator\nIt is {offender.group(1)}" if offender else cause
    cause = re.sub(r"^\[\d\d:\d\d:\d\d\] ", "", with_short_operators(cause))
    converter = converter_of(error)
    return f"{f'importing {converter}: ' if converter else ''}{type(error).__name__}: {cause}"


COMMON = {
    "name": "tvm",
    "version": tvm.__version__,
    "requirements": [f"apache-tvm=={tvm.__version__}"],
    "inline": True,
    "covers": ["tvm"],
    "describe": describe_error,
    "refuses": REFUSAL.search,
    # Where its messages quote the program.
    "noise": [
        r"(?<=symbolic dimension )\w+",
        r"\s+However, .*",
        r"(?<=PrimExpr ).*(?= in function)",
        r"(?<=in source layout)\w+",
    ],
    "refuses_traits": True,
}
