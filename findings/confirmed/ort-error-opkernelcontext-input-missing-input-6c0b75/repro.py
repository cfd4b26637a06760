# error-opkernelcontext-input-missing-input-6c0b75: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Cast", ["c0"], ["t0"], to=1),
        helper.make_node("Cast", ["t0"], ["t1"], to=1),
        helper.make_node("If", ["x0"], ["y0"], then_branch=helper.make_graph(
            [helper.make_node("Add", ["x2", "x1"], ["t2"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t2", TensorProto.FLOAT, [])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Max", ["x2", "t1"], ["t3"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t3", TensorProto.FLOAT, [])],
        )),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.BOOL, []),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, []),
        helper.make_tensor_value_info("x2", TensorProto.FLOAT, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [])],
    [numpy_helper.from_array(np.array(1, "float32"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)
inputs = {
    "x0": np.array(0, "bool"),
    "x1": np.array(1, "float32"),
    "x2": np.array(1, "float32"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
