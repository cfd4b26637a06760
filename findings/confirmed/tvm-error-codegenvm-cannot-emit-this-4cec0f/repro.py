# error-codegenvm-cannot-emit-this-4cec0f: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx apache-tvm==0.27.0.post1
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx


def build(model):
    module = relax.transform.DecomposeOpsForInference()(from_onnx(model))
    target = tvm.target.Target("llvm")
    pipeline = "default"
    executable = relax.build(module, target, relax_pipeline=pipeline, exec_mode="bytecode")
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]

    def run(inputs):
        result = main(*map(tvm.runtime.tensor, inputs.values()))
        results = result if len(model.graph.output) > 1 else [result]
        return [y.numpy() if hasattr(y, "numpy") else np.array(y) for y in results]

    return run


graph = helper.make_graph(
    [
        helper.make_node("ReduceSum", ["x0", "c2"], ["t0"], keepdims=0),
        helper.make_node("Slice", ["x1", "c0", "t0", "", "c1"], ["t1"]),
        helper.make_node("Add", ["t1", "x1"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.INT64, [1, 2]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [1, 3]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 3])],
    [
        numpy_helper.from_array(np.array([0, 2], "int64"), "c0"),
        numpy_helper.from_array(np.array([1, -1], "int64"), "c1"),
        numpy_helper.from_array(np.array([0], "int64"), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)], ir_version=13)
inputs = {
    "x0": np.array([1, 1], "int64").reshape(1, 2),
    "x1": np.array([1, 2, 3], "float32").reshape(1, 3),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
