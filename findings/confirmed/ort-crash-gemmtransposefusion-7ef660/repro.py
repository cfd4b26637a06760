# crash-gemmtransposefusion-7ef660: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx onnxruntime==1.31.1
import multiprocessing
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
        helper.make_node("Transpose", ["x0"], ["t0"]),
        helper.make_node("Gemm", ["t0", "c0"], ["y0"]),
        helper.make_node("Transpose", ["y0"], ["y1"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1])],
    [
        helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1]),
        helper.make_tensor_value_info("y1", TensorProto.FLOAT, [1, 1]),
    ],
    [numpy_helper.from_array(np.array([1], "float32").reshape(1, 1), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24)], ir_version=12)
inputs = {
    "x0": np.array([1], "float32").reshape(1, 1),
}

child = multiprocessing.get_context("fork").Process(target=lambda: build(model)(inputs))
child.start()
child.join(10)
if child.is_alive():
    child.kill()
    sys.exit("hang: no answer in time")
if child.exitcode != 0:
    sys.exit(f"crash: the process ended with {child.exitcode}")
print("ok")
