# wrong-result-matmul-batchnormalization-fusion-9043d6: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("MatMul", ["r2_t0", "r2_t1"], ["r2_t2"]),
        helper.make_node("Transpose", ["r2_t2"], ["t2"]),
        helper.make_node("BatchNormalization", ["t2", "c3", "c4", "c5", "c6"], ["t7"]),
    ],
    "graph",
    [helper.make_tensor_value_info("r2_t0", TensorProto.FLOAT, [2, 1])],
    [helper.make_tensor_value_info("t7", TensorProto.FLOAT, [2, 2])],
    [
        numpy_helper.from_array(np.array([1, 2], "float32"), "c3"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c4"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c5"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c6"),
        numpy_helper.from_array(np.array([1, 1], "float32").reshape(1, 2), "r2_t1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
inputs = {
    "r2_t0": np.array([1, 2], "float32").reshape(2, 1),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(1, 1.9999982, 2.0000018), (2, 0.999999225, 1.00000077)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
