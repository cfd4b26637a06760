# wrong-result-matmul-0360fc: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx onnxruntime==1.31.1
import ctypes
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
    [helper.make_node("MatMul", ["x0", "c0"], ["y0"])],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [0])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 1])],
    [numpy_helper.from_array(np.array([], "float32").reshape(2, 0, 1), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
inputs = {
    "x0": np.array([], "float32"),
}

ctypes.CDLL(None).mallopt(-6, 189)  # M_PERTURB, so that new memory isn't zero by luck
actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(1, 0, 0)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
