# error-legalize-unresolved-materialization-from-26ec17: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx iree-base-compiler==3.14.0 iree-base-runtime==3.14.0
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import iree.compiler
import iree.runtime
from iree.compiler import ir
from iree.compiler.extras import onnx_importer


def build(model):
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=ir.Context()).operation
    onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false", "--iree-opt-level=O0"]
    binary = iree.compiler.compile_str(module.get_asm(), target_backends=["llvm-cpu"], extra_args=flags)
    main = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")[model.graph.name]

    def run(inputs):
        result = main(*inputs.values())
        results = [np.array(y.to_host()) for y in (result if len(model.graph.output) > 1 else [result])]
        # Its integers carry no sign, so the declared type says how to read them.
        types = [onnx.helper.tensor_dtype_to_np_dtype(y.type.tensor_type.elem_type) for y in model.graph.output]
        return [y.view(t) if y.dtype.kind in "iub" and y.itemsize == t.itemsize else y for y, t in zip(results, types)]

    return run


graph = helper.make_graph(
    [
        helper.make_node("Range", ["x1", "c0", "c1"], ["t0"]),
        helper.make_node("Gather", ["x0", "t0"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.INT32, [5, 5, 1, 4]),
        helper.make_tensor_value_info("x1", TensorProto.INT32, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.INT32, [2, 5, 1, 4])],
    [
        numpy_helper.from_array(np.array(-1, "int32"), "c0"),
        numpy_helper.from_array(np.array(2, "int32"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
inputs = {
    "x0": np.array([69, -76, -54, 59, -82, 61, 59, -27, -76, 149, 71, -161, 100, -69, -71, 25, 80, -130, -70, 130, 25, -81, -29, 100, -41, 39, 31, -26, -55, 66, 44, -55, 56, -6, -34, -34, 72, -15, -45, -33, 15, 33, -3, -60, 103, -93, -77, 58, -69, 161, 69, -184, 96, -139, -81, 131, -27, 46, 24, -47, -103, 110, 80, -83, 165, -113, -117, 40, 121, -101, -89, 56, -47, -15, 25, 58, -32, 35, 25, -27, -7, 39, 11, -52, -92, 56, 64, -12, 71, -109, -61, 106, 107, -159, -91, 152, 160, -124, -116, 60], "int32").reshape(5, 5, 1, 4),
    "x1": np.array(-5, "int32"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
