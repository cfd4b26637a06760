# wrong-type-layernormfusion-0dca73: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx onnxruntime==1.31.1
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort


def build(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


graph = helper.make_graph(
    [
        helper.make_node("ReduceMean", ["x0", "c2"], ["t0"], keepdims=0),
        helper.make_node("Sub", ["x0", "t0"], ["t1"]),
        helper.make_node("Pow", ["t1", "c3"], ["t2"]),
        helper.make_node("ReduceMean", ["t2", "c4"], ["t3"]),
        helper.make_node("Add", ["t3", "c5"], ["t4"]),
        helper.make_node("Sqrt", ["t4"], ["t5"]),
        helper.make_node("Div", ["t1", "t5"], ["t6"]),
        helper.make_node("Mul", ["t6", "c0"], ["t7"]),
        helper.make_node("Add", ["t7", "c1"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2, 1])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 2])],
    [
        numpy_helper.from_array(np.array([-1], "float32"), "c0"),
        numpy_helper.from_array(np.array([1], "float32"), "c1"),
        numpy_helper.from_array(np.array([1], "int64"), "c2"),
        numpy_helper.from_array(np.array(2, "float32"), "c3"),
        numpy_helper.from_array(np.array([1], "int64"), "c4"),
        numpy_helper.from_array(np.array(1, "float32"), "c5"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)], ir_version=13)
inputs = {
    "x0": np.array([1, 2], "float32").reshape(2, 1),
}

actual = [(y.dtype.name, list(y.shape)) for y in build(model)(inputs)]
expected = [("float32", [2, 2])]
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
print("ok")
