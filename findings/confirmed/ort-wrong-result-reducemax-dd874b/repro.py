# wrong-result-reducemax-dd874b: exits 1 while the bug is there, and 0 once it is fixed.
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
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


graph = helper.make_graph(
    [helper.make_node("ReduceMax", ["x0", "c0"], ["y0"])],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2, 3, 3, 4])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 1, 1, 4])],
    [numpy_helper.from_array(np.array([1, 2], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
inputs = {
    "x0": np.array([-6, 5, 4, -np.inf, 1, -4, -5, -3, -0.0, -9, -0.0, -7, -2, 8, -np.inf, -0.0, -3, 7, -5, 1, -2, -1, 4, -1, -3, -1, 5, 3, -3, 3, 2, np.nan, np.nan, 1, -9, 6, -2, -7, 10, 0, 3, 2, np.inf, -1, -np.inf, -0.0, 0, 3, 4, -0.0, 3, 1, -1, 6, -2, -0.0, -2, -2, -np.inf, 1, -np.inf, -1, -np.inf, np.nan, -6, -np.inf, 2, 6, -5, 4, 1, 2], "float32").reshape(2, 3, 3, 4),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(3, 6, 6)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
