# error-number-elements-input-does-e6a4dc: exits 1 while the bug is there, and 0 once it is fixed.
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
    [
        helper.make_node("Concat", ["c0"], ["t0"], axis=0),
        helper.make_node("Reshape", ["c1", "t0"], ["t1"]),
        helper.make_node("Resize", ["x0", "", "", "t1"], ["y0"], axes=[0, 1]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [4, 5])],
    [
        numpy_helper.from_array(np.array([2], "int64"), "c0"),
        numpy_helper.from_array(np.array([4, 5], "int64"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 26)], ir_version=13)
inputs = {
    "x0": np.array([1], "float32").reshape(1, 1),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
