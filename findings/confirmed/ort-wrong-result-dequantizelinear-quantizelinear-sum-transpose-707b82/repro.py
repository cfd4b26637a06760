# wrong-result-dequantizelinear-quantizelinear-sum-transpose-707b82: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("DequantizeLinear", ["x0", "c0"], ["t0"]),
        helper.make_node("Sum", ["t0"], ["y0"]),
        helper.make_node("Transpose", ["y0"], ["t1"]),
        helper.make_node("QuantizeLinear", ["t1", "c1"], ["y1"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.INT32, [])],
    [
        helper.make_tensor_value_info("y0", TensorProto.FLOAT, []),
        helper.make_tensor_value_info("y1", TensorProto.UINT8, []),
    ],
    [
        numpy_helper.from_array(np.array(1, "float32"), "c0"),
        numpy_helper.from_array(np.array(-1, "float32"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
inputs = {
    "x0": np.array(1, "int32"),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, 1, 1)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
