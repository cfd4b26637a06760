"""For a backend that is slow to load: this process only loads it, and forks of it do the jobs."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import traceback
from typing import TYPE_CHECKING, BinaryIO

from .frames import read_frame, write_failure, write_frame

if TYPE_CHECKING:
    from collections.abc import Callable

M_PERTURB = -6


def fill_memory(fill: int) -> None:
    """What MALLOC_PERTURB_ does for a process that starts with it."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_PERTURB, fill)
    os.environ.pop("MALLOC_PERTURB_", None)
    if fill:
        os.environ["MALLOC_PERTURB_"] = str(fill)


def serve_in_forks(
    serve: Callable[[], None], warm_up: Callable[[], None], requests: BinaryIO, replies: BinaryIO
) -> None:
    is_warm = False
    while frame := read_frame(requests):
        # Any other request was meant for a fork that has died.
        if "fork" not in frame[0]:
            continue
        if not is_warm:
            try:
                warm_up()
            except (Exception, SystemExit) as error:
                write_failure(replies, error)
                return
            is_warm = True
        if (pid := os.fork()) == 0:
            try:
                fill_memory(frame[0]["fork"]["fill"])
                write_frame(replies, {"forked": os.getpid()})
                serve()
            except BaseException:
                traceback.print_exc()
            os._exit(1)
        status = os.waitpid(pid, 0)[1]
        name = signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else None
        with contextlib.suppress(BrokenPipeError):
            write_frame(replies, {"died": {"signal": name, "code": os.WEXITSTATUS(status)}})
