# error-pad-reflect-pre-pad-f186d3: exits 1 while the bug is there, and 0 once it is fixed.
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
    [helper.make_node("Pad", ["x0", "c0"], ["y0"], mode="reflect")],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [5])],
    [numpy_helper.from_array(np.array([3, 0], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)], ir_version=12)
inputs = {
    "x0": np.array([1, 2], "float32"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
