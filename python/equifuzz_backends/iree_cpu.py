"""IREE with its llvm-cpu target."""

from __future__ import annotations

import re
from importlib.metadata import version
from typing import Any

import iree.compiler
import iree.runtime
import numpy as np
from iree.compiler import ir
from iree.compiler.extras import onnx_importer
from iree.compiler.passmanager import PassManager

import onnx

# By default it would compute float64 in float32.
FLAGS = ["--iree-input-demote-f64-to-f32=false", "--mlir-disable-threading"]
#: The first conversion of its pipeline, which is where it declines an operator.
FIRST_CONVERSION = "builtin.module(func.func(convert-torch-onnx-to-torch))"
#: The words in which it says, on purpose, that it doesn't implement something.
REFUSAL = re.compile(
    r"failed to legalize operation 'torch\.|found an op that was marked as backend illegal"
    r"|(not|n't) (yet |currently )*(supported|implemented)|\bunsupported\b|(does|do) ?(not|n't) (yet )?support"
    r"|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported"
    r"|(must|should|needs? to) be (a )?(constant|static)|requires? (a )?(constant|static)",
    re.IGNORECASE,
)
CONTEXT = ir.Context()


def typed(result: Any, declared: onnx.ValueInfoProto) -> Any:
    """Its integers carry no sign, so the declared type says how to read them."""
    array = np.array(result.to_host())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type)
    return (
        array.view(dtype)
        if array.dtype.kind in "iub" and dtype.kind in "iub" and array.itemsize == dtype.itemsize
        else array
    )


def imported(model: onnx.ModelProto) -> Any:
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=CONTEXT).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    return module


def build(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    flags = [*FLAGS, f"--iree-llvmcpu-target-cpu={options['target_cpu']}", f"--iree-opt-level={options['opt_level']}"]
    binary = iree.compiler.compile_str(imported(model).get_asm(), target_backends=["llvm-cpu"], extra_args=flags)
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[model.graph.name]
    outputs = list(model.graph.output)

    def run(inputs: dict[str, Any]) -> list[Any]:
        result = main(*inputs.values())
        return [typed(own, declared) for own, declared in zip(result if len(outputs) > 1 else [result], outputs)]

    return run


def describe(error: Exception) -> str:
    text = str(error)
    found = re.search(r"error: (.*)|(Assertion .*)|(LLVM ERROR.*)", text)
    code = re.search(r"Error code: (-\d+)", text)
    cause = found.group(found.lastindex or 0) if found else text.strip().partition("\n")[0]
    if code:
        return f"iree-compile was killed by signal {code.group(1)[1:]}{f': {cause}' if found else ''}"
    return f"{type(error).__name__}: {cause}"


def stack_of(error: Exception) -> str | None:
    """The compiler is a process of its own, so Python's traceback says nothing of its errors."""
    return str(error) if isinstance(error, iree.compiler.CompilerToolError) else None


VERSION = version("iree-base-compiler")

EQUIFUZZ = {
    "name": "iree",
    "version": VERSION,
    "requirements": [f"iree-base-compiler=={VERSION}", f"iree-base-runtime=={VERSION}"],
    "build": build,
    "inline": True,
    "probe": lambda model: PassManager.parse(FIRST_CONVERSION, CONTEXT).run(imported(model)),
    "describe": describe,
    "refuses": REFUSAL.search,
    "stack_of": stack_of,
    "configs": {"O0": {"opt_level": "O0"}, "O3": {}},
    "options": {
        "opt_level": {"default": "O3", "values": ["O0", "O1", "O2", "O3"], "help": "the level of its optimizations"},
        "target_cpu": {"default": "host", "help": "the processor to compile for, by LLVM's name"},
    },
    "dynamic_shapes": False,
    "refuses_traits": True,
}
