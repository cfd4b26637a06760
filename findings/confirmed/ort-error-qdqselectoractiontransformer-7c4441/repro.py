# error-qdqselectoractiontransformer-7c4441: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("DequantizeLinear", ["x0", "c1"], ["t0"]),
        helper.make_node("DequantizeLinear", ["c0", "c2"], ["t1"]),
        helper.make_node("MatMul", ["t0", "t1"], ["t2"]),
        helper.make_node("QuantizeLinear", ["t2", "c3", "c4"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.UINT8, [1, 1])],
    [helper.make_tensor_value_info("y0", TensorProto.UINT8, [1, 2])],
    [
        numpy_helper.from_array(np.array([8, 2], "uint8").reshape(1, 2), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
        numpy_helper.from_array(np.array(1, "float32"), "c2"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c3"),
        numpy_helper.from_array(np.array([1, 2], "uint8"), "c4"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
inputs = {
    "x0": np.array([8], "uint8").reshape(1, 1),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
