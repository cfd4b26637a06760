# error-cpu-execution-provider-data-e5acab: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Slice", ["x3", "c4", "c5"], ["r1_t2"]),
        helper.make_node("Mul", ["r1_t2", "r1_c0"], ["t8"]),
        helper.make_node("ScatterElements", ["x3", "c11", "t8"], ["t12"], reduction="add"),
        helper.make_node("Neg", ["t12"], ["t28"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x3", TensorProto.FLOAT16, [1])],
    [helper.make_tensor_value_info("t28", TensorProto.FLOAT16, [1])],
    [
        numpy_helper.from_array(np.array([0], "int64"), "c4"),
        numpy_helper.from_array(np.array([1], "int64"), "c5"),
        numpy_helper.from_array(np.array([0], "int64"), "c11"),
        numpy_helper.from_array(np.array(1, "float16"), "r1_c0"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
inputs = {
    "x3": np.array([1], "float16"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
