"""IREE with its llvm-cpu target."""

from __future__ import annotations

import re
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import iree.compiler
import iree.runtime
import numpy as np
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from iree.compiler.passmanager import PassManager

import onnx

from .backend import Compiled, Job

if TYPE_CHECKING:
    from .backend import Arrays

# By default it would compute float64 in float32.
FLAGS = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false", "--mlir-disable-threading"]
#: The first conversion of its pipeline, which is where it declines an operator.
FIRST_CONVERSION = "builtin.module(func.func(convert-torch-onnx-to-torch))"
MISSING_LOWERING = re.compile(r"failed to legalize operation 'torch\.|found an op that was marked as backend illegal")


def typed(result: Any, declared: onnx.ValueInfoProto) -> Any:
    """Its integers carry no sign, so the declared type says how to read them."""
    array = np.array(result.to_host())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    return (
        array.view(dtype)
        if array.dtype.kind in "iub" and dtype.kind in "iub" and array.itemsize == dtype.itemsize
        else array
    )


class Iree:
    def __init__(self) -> None:
        self.context = ir.Context()

    def greeting(self) -> dict[str, object]:
        return {
            "name": "iree",
            "version": version("iree-base-compiler"),
            "configs": ["O0", "O3"],
            "dynamicShapes": False,
            "refusesTraits": True,
        }

    def compile(self, model: onnx.ModelProto, job: Job) -> Compiled | None:
        info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
        module = info.create_module(context=self.context).operation
        onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
        if job.probe:
            PassManager.parse(FIRST_CONVERSION, self.context).run(module)
            return None
        flags = [*FLAGS, f"--iree-opt-level={job.config}"]
        binary = iree.compiler.compile_str(module.get_asm(), target_backends=["llvm-cpu"], extra_args=flags)
        main = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[model.graph.name]
        outputs = list(model.graph.output)

        def run(inputs: Arrays) -> list[Any]:
            result = main(*inputs.values())
            return [typed(own, declared) for own, declared in zip(result if len(outputs) > 1 else [result], outputs)]

        return Compiled(run)

    def describe(self, error: Exception) -> str:
        text = str(error)
        found = re.search(r"error: (.*)|(Assertion .*)|(LLVM ERROR.*)", text)
        code = re.search(r"Error code: (-\d+)", text)
        cause = found.group(found.lastindex or 0) if found else text.strip().partition("\n")[0]
        if code:
            return f"iree-compile was killed by signal {code.group(1)[1:]}{f': {cause}' if found else ''}"
        return f"{'Unsupported' if MISSING_LOWERING.search(cause) else type(error).__name__}: {cause}"
