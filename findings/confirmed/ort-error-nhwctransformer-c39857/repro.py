# error-nhwctransformer-c39857: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("QLinearConv", ["x0", "c1", "c2", "c0", "c3", "c4", "c5", "c6"], ["t0"]),
        helper.make_node("Resize", ["t0", "", "", "c7"], ["t1"], axes=[0, 3]),
        helper.make_node("QLinearConv", ["t1", "c9", "c10", "c8", "c11", "c12", "c13", "c14"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.UINT8, [1, 1, 1, 1])],
    [helper.make_tensor_value_info("y0", TensorProto.UINT8, [1, 1, 1, 1])],
    [
        numpy_helper.from_array(np.array([1, 1], "uint8").reshape(2, 1, 1, 1), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
        numpy_helper.from_array(np.array(1, "uint8"), "c2"),
        numpy_helper.from_array(np.array(1, "float32"), "c3"),
        numpy_helper.from_array(np.array(1, "uint8"), "c4"),
        numpy_helper.from_array(np.array(1, "float32"), "c5"),
        numpy_helper.from_array(np.array(1, "uint8"), "c6"),
        numpy_helper.from_array(np.array([1, 1], "int64"), "c7"),
        numpy_helper.from_array(np.array([1, 2], "uint8").reshape(1, 2, 1, 1), "c8"),
        numpy_helper.from_array(np.array(1, "float32"), "c9"),
        numpy_helper.from_array(np.array(1, "uint8"), "c10"),
        numpy_helper.from_array(np.array(1, "float32"), "c11"),
        numpy_helper.from_array(np.array(1, "uint8"), "c12"),
        numpy_helper.from_array(np.array(1, "float32"), "c13"),
        numpy_helper.from_array(np.array(1, "uint8"), "c14"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
inputs = {
    "x0": np.array([1], "uint8").reshape(1, 1, 1, 1),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
