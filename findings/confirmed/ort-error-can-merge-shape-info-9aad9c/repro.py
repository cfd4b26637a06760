# error-can-merge-shape-info-9aad9c: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Concat", ["c2"], ["t0"], axis=0),
        helper.make_node("Reshape", ["c3", "t0"], ["t1"]),
        helper.make_node("Slice", ["x0", "c0", "c1", "", "t1"], ["t2"]),
        helper.make_node("Transpose", ["t2"], ["t3"]),
        helper.make_node("Transpose", ["t3"], ["t4"]),
        helper.make_node("Concat", ["x1", "t4"], ["y0"], axis=0),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 3]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [1, 2]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 2])],
    [
        numpy_helper.from_array(np.array([0, 0], "int64"), "c0"),
        numpy_helper.from_array(np.array([1, 9223372036854775807], "int64"), "c1"),
        numpy_helper.from_array(np.array([2], "int64"), "c2"),
        numpy_helper.from_array(np.array([2, 2], "int64"), "c3"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)
inputs = {
    "x0": np.array([1, 2, 3], "float32").reshape(1, 3),
    "x1": np.array([1, 2], "float32").reshape(1, 2),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
