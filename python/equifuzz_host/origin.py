"""Tells a fault of equifuzz's own code from one of the compiler, by where the exception was raised."""

from __future__ import annotations

import dis
import sysconfig
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import TracebackType

HOST = Path(__file__).parent
#: The rest of the host calls a plug-in directly, so a native plug-in's exceptions begin in its frames.
OURS = (str(HOST.parent / "equifuzz_backends"), str(HOST / "arrays.py"))
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def cause_of(error: BaseException) -> BaseException:
    return cause_of(error.__cause__) if error.__cause__ else error


def steps_of(step: TracebackType | None) -> Iterator[TracebackType]:
    while step:
        yield step
        step = step.tb_next


def is_library(file: str) -> bool:
    """What these raise is put down to their caller."""
    is_standard = file.startswith((STANDARD_LIBRARY, "<frozen")) and "-packages" not in file
    return is_standard or file.startswith(str(Path(np.__file__).parent) + "/")


def own_place_of(error: BaseException) -> str | None:
    """The file and line of our code that is at fault, if any is."""
    cause = cause_of(error)
    steps = [step for step in steps_of(cause.__traceback__) if not is_library(step.tb_frame.f_code.co_filename)]
    if not steps or not (code := steps[-1].tb_frame.f_code).co_filename.startswith(OURS):
        return None
    # A `raise` of ours states what a check has found in the compiler's work.
    is_stated = dis.opname[code.co_code[steps[-1].tb_lasti]] == "RAISE_VARARGS"
    # Native code has no frames. Its exceptions come as these, or in a class of the compiler's own.
    is_foreign = type(cause) in (RuntimeError, MemoryError) or type(cause).__module__ != "builtins"
    is_native = is_foreign and steps[-1].tb_next is None
    return None if is_stated or is_native else f"{Path(code.co_filename).name}:{steps[-1].tb_lineno}"
