"""What the host needs of a compiler."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from numpy.typing import NDArray

    import onnx

    Arrays = Mapping[str, NDArray[Any]]

#: The words in which compilers say, on purpose, that they don't implement something.
REFUSAL = re.compile(
    r"(not|n't) (yet |currently |been )*(supported|implemented)|\bunsupported\b|(does|do) ?(not|n't) (yet )?support"
    r"|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported|supported only|NOT_IMPLEMENTED"
    r"|for Relax frontend|currently requires"
    r"|(must|should|needs? to) be (a )?(constant|static)|requires? (a )?(constant|static)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Job:
    config: str
    #: Only whether the model is taken matters, so compiling may stop early and return None.
    probe: bool = False
    disable: Sequence[str] = ()
    log_passes: bool = False
    compare_kernels: bool = False


@dataclass
class Compiled:
    #: Returns the outputs in the model's order.
    run: Callable[[Arrays], Sequence[NDArray[Any]]]
    passes: list[str] = field(default_factory=list)
    #: Says which kernel first differs from an unoptimized build of itself.
    compare_kernels: Callable[[Arrays], str] | None = None


class Backend(Protocol):
    def greeting(self) -> dict[str, object]: ...

    def compile(self, model: onnx.ModelProto, job: Job) -> Compiled | None: ...

    def describe(self, error: Exception) -> str:
        """The cause on the first line, and any details after it."""
        ...


def is_refusal(error: Exception, message: str) -> bool:
    return isinstance(error, NotImplementedError) or REFUSAL.search(message.partition("\n")[0]) is not None
