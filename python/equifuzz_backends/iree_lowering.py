"""Lowers imported models to linalg in a tenth of iree-compile's time, by leaving out its refinement of shapes.

That is where IREE declines nearly all that it declines. It runs in a forked process, as the compiler may die.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import multiprocessing
import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TYPE_CHECKING

from iree.compiler import ir
from iree.compiler.passmanager import PassManager

from .iree_build import CONTEXT

if TYPE_CHECKING:
    from collections.abc import Callable

CONVERSION = "func.func(convert-torch-onnx-to-torch)"
UNREFINED = "func.func(torch-decompose-complex-ops,canonicalize),torch-to-iree"
REFINED = "torch-onnx-to-torch-backend-pipeline,torch-to-iree"
WARM_UP = """func.func @f(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
attributes {torch.onnx_meta.opset_version = 17 : si64} {
  %y = torch.operator "onnx.Neg"(%x) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}"""
UNKNOWN_SHAPE = re.compile(r"vtensor<(\*|\[[^\]]*\?)")


class LoweringError(Exception):
    pass


@functools.lru_cache(maxsize=None)
def pipeline(passes: str) -> PassManager:
    """Setting its patterns up takes longer than running them."""
    return PassManager.parse(f"builtin.module({passes})", CONTEXT)


def after(passes: str, mlir: str) -> str:
    try:
        module = ir.Module.parse(mlir, CONTEXT)
        pipeline(passes).run(module.operation)
    except (ir.MLIRError, ValueError) as error:
        # In the form that iree-compile gives it.
        raise LoweringError(re.sub(r'error: "-"(:\d+:\d+): ', r"<stdin>\1: error: ", str(error))) from None
    return str(module.operation.get_asm(large_elements_limit=16))


def convert(mlir: str) -> str:
    return after(CONVERSION, mlir)


def lower(mlir: str) -> str:
    converted = convert(mlir)
    try:
        return after(f"{CONVERSION},{UNREFINED}", mlir)
    except LoweringError:
        if not UNKNOWN_SHAPE.search(converted):
            raise
        return after(REFINED, mlir)


def prepare(log: int) -> None:
    faulthandler.disable()
    os.dup2(log, 2)


class Lowering:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self.pool: ProcessPoolExecutor | None = None

    def __call__(self, mlir: str, step: Callable[[str], str] = lower) -> str:
        self.log.truncate(0)
        if not self.pool:
            # What the parent has set up, no child has to.
            with contextlib.suppress(LoweringError):
                if pipeline.cache_info().currsize == 0:
                    lower(WARM_UP)
            self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"), prepare, (self.log.fileno(),))
        try:
            return self.pool.submit(step, mlir).result()
        except BrokenProcessPool:
            self.pool.shutdown()
            self.pool = None
            self.log.seek(0)
            raise LoweringError(f"it died: {self.log.read()}") from None


CONTEXT.enable_multithreading(False)
lowered = Lowering()
