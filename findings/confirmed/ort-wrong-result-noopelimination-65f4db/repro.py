# wrong-result-noopelimination-65f4db: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Add", ["x0", "x1"], ["t0"]),
        helper.make_node("Mul", ["t0", "c0"], ["t1"]),
        helper.make_node("Add", ["t1", "x2"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.DOUBLE, []),
        helper.make_tensor_value_info("x1", TensorProto.DOUBLE, []),
        helper.make_tensor_value_info("x2", TensorProto.DOUBLE, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.DOUBLE, [])],
    [numpy_helper.from_array(np.array(1.0000000000005, "float64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 26)], ir_version=13)
inputs = {
    "x0": np.array(1, "float64"),
    "x1": np.array(1, "float64"),
    "x2": np.array(1, "float64"),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, 3.000000000000993, 3.000000000001007)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
