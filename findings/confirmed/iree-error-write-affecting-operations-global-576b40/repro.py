# error-write-affecting-operations-global-576b40: exits 1 while the bug is there, and 0 once it is fixed.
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
    flags = ["--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false", "--iree-opt-level=O3"]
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
        helper.make_node("Add", ["c0", "x0"], ["t0"]),
        helper.make_node("BitwiseAnd", ["x1", "t0"], ["y0"]),
        helper.make_node("BitwiseAnd", ["t0", "x1"], ["y1"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.INT32, [6, 1, 1, 4, 1]),
        helper.make_tensor_value_info("x1", TensorProto.INT32, [1, 2, 1, 4, 1]),
    ],
    [
        helper.make_tensor_value_info("y0", TensorProto.INT32, [6, 2, 4, 4, 2]),
        helper.make_tensor_value_info("y1", TensorProto.INT32, [6, 2, 4, 4, 2]),
    ],
    [numpy_helper.from_array(np.array([1, 16777217, 14, 13, 35, 17, 58, 30, 2147483647, 2147483647, 2147483647, 16777217, 29, 22, 23, 2147483647, 50, 2147483647, 0, 2147483647, 64, 27, 2147483647, 2147483647, 54, 51, 56, 39, 2147483647, 27, 19, 2147483647, 56, 14, 2147483647, 49, 16777217, 16777217, 9, 47, 2147483647, 16777217, 2147483647, 2, 29, 0, 47, 11, 6, 2147483647, 63, 18, 26, 35, 2147483647, 2147483647, 8, 37, 0, 2147483647, 34, 41, 4, 0], "int32").reshape(2, 4, 4, 2), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)], ir_version=13)
inputs = {
    "x0": np.array([20, 17, 2147483647, 12, 2147483647, 2147483647, 11, 0, 2147483647, 3, 2, 2147483647, 2147483647, 14, 0, 2147483647, 2147483647, 15, 19, 2147483647, 2147483647, 9, 16, 24], "int32").reshape(6, 1, 1, 4, 1),
    "x1": np.array([10, 0, 2, 4, 6, 11, 6, 9], "int32").reshape(1, 2, 1, 4, 1),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
