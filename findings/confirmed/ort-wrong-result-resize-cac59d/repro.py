# wrong-result-resize-cac59d: exits 1 while the bug is there, and 0 once it is fixed.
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
    [helper.make_node("Resize", ["x0", "", "", "c0"], ["y0"], mode="linear", antialias=1, keep_aspect_ratio_policy="not_smaller")],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [5, 2])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [6, 2])],
    [numpy_helper.from_array(np.array([6, 1], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)], ir_version=13)
inputs = {
    "x0": np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 1], "float32").reshape(5, 2),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(1, 1.74996318, 1.75003682), (3, 3.24992852, 3.25007148), (5, 4.91655861, 4.91677473), (7, 6.5831887, 6.58347797), (9, 6.56234724, 6.56265276), (11, 2.99990433, 3.00009567)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
