# crash-matmultransposefusion-6cc4d5: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Transpose", ["x0"], ["t0"], perm=[1, 2, 0]),
        helper.make_node("MatMul", ["t0", "x1"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [0, 1, 1]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [1, 0, 1]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1, 1])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)], ir_version=13)
inputs = {
    "x0": np.array([], "float32").reshape(0, 1, 1),
    "x1": np.array([], "float32").reshape(1, 0, 1),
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
