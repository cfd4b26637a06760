# error-transposeoptimizer-49912d: exits 1 while the bug is there, and 0 once it is fixed.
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


def with_empty(node, name):
    node.attribute.append(onnx.AttributeProto(name=name, type=onnx.AttributeProto.INTS))
    return node


graph = helper.make_graph(
    [
        helper.make_node("Transpose", ["x0"], ["t0"], perm=[1, 0]),
        with_empty(helper.make_node("ReduceMax", ["t0"], ["y0"], keepdims=0), "axes"),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 2])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=7)
inputs = {
    "x0": np.array([1, 2], "float32").reshape(1, 2),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
