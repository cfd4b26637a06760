"""Compiles an ONNX model with IREE, and runs it. repro.py holds this text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import iree.compiler
import iree.runtime
import numpy as np
from iree.compiler import ir
from iree.compiler.extras import onnx_importer

import onnx

if TYPE_CHECKING:
    from collections.abc import Callable

CONTEXT = ir.Context()
#: IREE lacks the older versions of many operators, and advises its users to upgrade to this opset.
ADVISED_OPSET = 17


def imported(model: onnx.ModelProto) -> str:
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=CONTEXT).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    return str(module.get_asm())


def upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    """What `iree-import-onnx --opset-version 17` does first."""
    return onnx.version_converter.convert_version(model, ADVISED_OPSET)


def typed(result: Any, declared: str) -> Any:
    """Its integers carry no sign, so the declared type says how to read them."""
    array, dtype = np.array(result.to_host()), np.dtype(declared)
    is_integer = array.dtype.kind in "iub" and dtype.kind in "iub"
    return array.view(dtype) if is_integer and array.itemsize == dtype.itemsize else array


def loaded(binary: bytes, driver: str, function: str, dtypes: list[str]) -> Callable[[dict[str, Any]], list[Any]]:
    main = iree.runtime.load_vm_flatbuffer(binary, driver=driver)[function]

    def run(inputs: dict[str, Any]) -> list[Any]:
        result = main(*inputs.values())
        return [typed(own, dtype) for own, dtype in zip(result if len(dtypes) > 1 else [result], dtypes)]

    return run


def output_types(model: onnx.ModelProto) -> list[str]:
    return [onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type).name for port in model.graph.output]


def compiled(mlir: str, flags: list[str]) -> bytes:
    return bytes(iree.compiler.compile_str(mlir, extra_args=flags))
