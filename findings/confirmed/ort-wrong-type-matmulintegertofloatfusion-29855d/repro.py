# wrong-type-matmulintegertofloatfusion-29855d: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("MatMulInteger", ["x0", "c0"], ["t0"]),
        helper.make_node("Cast", ["t0"], ["t1"], to=1),
        helper.make_node("Mul", ["x1", "c1"], ["t2"]),
        helper.make_node("Mul", ["t1", "t2"], ["t3"]),
        helper.make_node("Add", ["t3", "c2"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.UINT8, [1]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 2])],
    [
        numpy_helper.from_array(np.array([1, 2], "uint8").reshape(1, 2), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
        numpy_helper.from_array(np.array([1, 2], "float32").reshape(1, 2), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)], ir_version=13)
inputs = {
    "x0": np.array([1], "uint8"),
    "x1": np.array(1, "float32"),
}

actual = [(y.dtype.name, list(y.shape)) for y in build(model)(inputs)]
expected = [("float32", [1, 2])]
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
print("ok")
