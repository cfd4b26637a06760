# wrong-type-simplifiedlayernormfusion-b8a5a2: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Pow", ["x0", "c1"], ["t0"]),
        helper.make_node("ReduceMean", ["t0", "c2"], ["t1"], keepdims=0),
        helper.make_node("Add", ["t1", "c3"], ["t2"]),
        helper.make_node("Sqrt", ["t2"], ["t3"]),
        helper.make_node("Div", ["x0", "t3"], ["t4"]),
        helper.make_node("Mul", ["t4", "c0"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2, 1])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 2])],
    [
        numpy_helper.from_array(np.array([1], "float32"), "c0"),
        numpy_helper.from_array(np.array(2, "float32"), "c1"),
        numpy_helper.from_array(np.array([1], "int64"), "c2"),
        numpy_helper.from_array(np.array(1, "float32"), "c3"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)], ir_version=12)
inputs = {
    "x0": np.array([1, 2], "float32").reshape(2, 1),
}

actual = [(y.dtype.name, list(y.shape)) for y in build(model)(inputs)]
expected = [("float32", [2, 2])]
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
print("ok")
