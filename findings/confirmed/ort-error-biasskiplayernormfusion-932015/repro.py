# error-biasskiplayernormfusion-932015: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("MatMul", ["x0", "c0"], ["t0"]),
        helper.make_node("Add", ["t0", "c1"], ["t1"]),
        helper.make_node("Add", ["x1", "t1"], ["t2"]),
        helper.make_node("LayerNormalization", ["t2", "c2"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [1, 1, 2]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1, 2])],
    [
        numpy_helper.from_array(np.array([1], "float32").reshape(1, 1, 1), "c0"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c1"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 26)], ir_version=13)
inputs = {
    "x0": np.array([1], "float32").reshape(1, 1),
    "x1": np.array([1, 2], "float32").reshape(1, 1, 2),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
