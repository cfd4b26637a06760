# error-undefined-symbol-527783: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("ReduceMax", ["x0"], ["t0"]),
        helper.make_node("Sub", ["x0", "t0"], ["t1"]),
        helper.make_node("Exp", ["t1"], ["t2"]),
        helper.make_node("ReduceSum", ["t2"], ["t3"]),
        helper.make_node("Div", ["t2", "t3"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT16, [2])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT16, [2])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)], ir_version=12)
inputs = {
    "x0": np.array([1, 2], "float16"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
