# error-constantfolding-9a907f: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("GlobalMaxPool", ["x0"], ["t0"]),
        helper.make_node("Shape", ["t0"], ["y0"]),
        helper.make_node("If", ["c0"], ["y1"], then_branch=helper.make_graph(
            [helper.make_node("Mul", ["t0", "c1"], ["t1"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t1", TensorProto.FLOAT, [1, 1, 1])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Tanh", ["t0"], ["t2"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t2", TensorProto.FLOAT, [1, 1, 1])],
        )),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1, 1])],
    [
        helper.make_tensor_value_info("y0", TensorProto.INT64, [3]),
        helper.make_tensor_value_info("y1", TensorProto.FLOAT, [1, 1, 1]),
    ],
    [
        numpy_helper.from_array(np.array(1, "bool"), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
inputs = {
    "x0": np.array([1], "float32").reshape(1, 1, 1),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
