"""Reads what iree-compile says when it fails."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from iree.compiler import CompilerToolError

if TYPE_CHECKING:
    import onnx

#: The words in which it says, on purpose, that it doesn't implement something.
REFUSAL = re.compile(
    r"failed to legalize operation 'torch\.|found an op that was marked as backend illegal"
    r"|(not|n't) (yet |currently )*(supported|implemented)|\bun(supported|implemented)\b"
    r"|(does|do) ?(not|n't) (yet )?support|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported"
    r"|(must|should|needs? to) be (a )?(constant|static)|requires? (a )?(constant|static)",
    re.IGNORECASE,
)
#: It aborts on purpose at a wide unsigned type, after a paragraph on why it doesn't support those.
UNSIGNED = re.compile(r"Unhandled type in getScalarTypeForType: (ui\d+)")
#: The heading of what --mlir-print-ir-after-failure and its like print.
DUMP = re.compile(r"^// -+// IR Dump After (\w+)( Failed)?.*\n", re.MULTILINE)


def signal_of(error: Exception) -> str | None:
    found = re.search(r"^Error code: -(\d+)", str(error), re.MULTILINE)
    return found.group(1) if found and isinstance(error, CompilerToolError) else None


def died(error: Exception) -> bool:
    return signal_of(error) is not None and not UNSIGNED.search(str(error))


def describe(error: Exception) -> str:
    text = str(error)
    if unsigned := UNSIGNED.search(text):
        return f"{type(error).__name__}: {unsigned.group(1)} is not supported here"
    found = re.search(r"error: (.*)|(Assertion .*)|(LLVM ERROR.*)", text)
    cause = found.group(found.lastindex or 0) if found else text.strip().partition("\n")[0]
    if died(error):
        return f"iree-compile was killed by signal {signal_of(error)}{f': {cause}' if found else ''}"
    return f"{type(error).__name__}: {cause}"


def stack_of(error: Exception) -> str | None:
    """The compiler is a process of its own, so Python's traceback says nothing of its errors."""
    if not isinstance(error, CompilerToolError):
        return None
    said = str(error).partition("Diagnostics:\n")[2].partition("\nInvoked with:")[0]
    lines = DUMP.split(said)[0].splitlines()
    return "\n".join(re.sub(r"\(/\S*/", "(", line)[:240] for line in lines if "Program arguments:" not in line)


def failed_pass(error: Exception) -> str | None:
    """The innermost, by the dump that follows an error or by the stack of a crash."""
    found = re.search(r"IR Dump After (\w+) Failed|(\w+)::runOnOperation\(", str(error))
    return (found.group(1) or found.group(2)) if found else None


def failed_node(error: Exception, mlir: str, model: onnx.ModelProto) -> str | None:
    """A result of the node on the line that the error names. Each node is one operation, and the weights come first."""
    found = re.search(r"^<stdin>:(\d+):\d+: error: ", str(error), re.MULTILINE)
    lines = mlir.splitlines()
    if not found or lines[int(found.group(1)) - 1].startswith("    return"):
        return None
    later = sum(bool(re.match(r" {4}%\S+ = torch\.operator ", line)) for line in lines[int(found.group(1)) :])
    nodes = model.graph.node
    return next(filter(None, nodes[-1 - later].output), None) if later < len(nodes) else None
