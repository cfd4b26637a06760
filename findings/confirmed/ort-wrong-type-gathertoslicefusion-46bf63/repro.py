# wrong-type-gathertoslicefusion-46bf63: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Range", ["c0", "x1", "c1"], ["t0"]),
        helper.make_node("Gather", ["x0", "t0"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [3]),
        helper.make_tensor_value_info("x1", TensorProto.INT32, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [6])],
    [
        numpy_helper.from_array(np.array(-3, "int32"), "c0"),
        numpy_helper.from_array(np.array(1, "int32"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
inputs = {
    "x0": np.array([1, 2, 3], "float32"),
    "x1": np.array(3, "int32"),
}

actual = [(y.dtype.name, list(y.shape)) for y in build(model)(inputs)]
expected = [("float32", [6])]
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
print("ok")
