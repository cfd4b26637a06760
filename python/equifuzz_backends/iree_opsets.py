"""Gives IREE a model in a newer opset, where it declines the model's own."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from .iree_build import ADVISED_OPSET, imported, upgraded
from .iree_lowering import LoweringError, convert, lowered

if TYPE_CHECKING:
    import onnx


def is_declined(mlir: str) -> bool:
    try:
        lowered(mlir, convert)
    except LoweringError as error:
        return "failed to legalize operation 'torch.operator'" in str(error)
    return False


def taken(model: onnx.ModelProto) -> tuple[onnx.ModelProto, str]:
    """The model as IREE takes it, and its MLIR. ONNX's converter isn't under test, so it is a last resort."""
    mlir = imported(model)
    is_old = any(own.domain in ("", "ai.onnx") and own.version < ADVISED_OPSET for own in model.opset_import)
    if is_old and is_declined(mlir):
        with contextlib.suppress(Exception):
            newer = upgraded(model)
            return newer, imported(newer)
    return model, mlir
