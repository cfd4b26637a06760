# error-reshapefusion-3decdc: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Reshape", ["x1", "c0"], ["t0"]),
        helper.make_node("Reshape", ["x0", "t0"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [3, 4]),
        helper.make_tensor_value_info("x1", TensorProto.INT64, [2]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [3, 4])],
    [numpy_helper.from_array(np.array([2], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
inputs = {
    "x0": np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3], "float32").reshape(3, 4),
    "x1": np.array([3, 4], "int64"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
