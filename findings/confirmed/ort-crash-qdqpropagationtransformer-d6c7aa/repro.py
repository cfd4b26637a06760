# crash-qdqpropagationtransformer-d6c7aa: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("DequantizeLinear", ["x0", "c0"], ["t0"]),
        helper.make_node("Squeeze", ["t0"], ["t1"]),
        helper.make_node("If", ["x1"], ["y0"], then_branch=helper.make_graph(
            [helper.make_node("Mul", ["t1", "t1"], ["t2"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t2", TensorProto.FLOAT, [])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Max", ["t1", "c1"], ["t3"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t3", TensorProto.FLOAT, [])],
        )),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.INT32, []),
        helper.make_tensor_value_info("x1", TensorProto.BOOL, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [])],
    [
        numpy_helper.from_array(np.array(1, "float32"), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
inputs = {
    "x0": np.array(3, "int32"),
    "x1": np.array(1, "bool"),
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
