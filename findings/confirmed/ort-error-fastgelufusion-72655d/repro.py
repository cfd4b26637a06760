# error-fastgelufusion-72655d: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Pow", ["x0", "c0"], ["t0"]),
        helper.make_node("Mul", ["t0", "c1"], ["t1"]),
        helper.make_node("Add", ["x0", "t1"], ["t2"]),
        helper.make_node("Mul", ["t2", "c2"], ["t3"]),
        helper.make_node("Mul", ["x0", "c3"], ["t4"]),
        helper.make_node("Tanh", ["t3"], ["t5"]),
        helper.make_node("Add", ["t5", "c4"], ["t6"]),
        helper.make_node("Mul", ["t4", "t6"], ["t7"]),
        helper.make_node("DynamicQuantizeLinear", ["t7"], ["t8", "t9", "y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [])],
    [helper.make_tensor_value_info("y0", TensorProto.UINT8, [])],
    [
        numpy_helper.from_array(np.array(3, "float32"), "c0"),
        numpy_helper.from_array(np.array(0.044715, "float32"), "c1"),
        numpy_helper.from_array(np.array(0.7978846, "float32"), "c2"),
        numpy_helper.from_array(np.array(0.5, "float32"), "c3"),
        numpy_helper.from_array(np.array(1, "float32"), "c4"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
inputs = {
    "x0": np.array(3, "float32"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
