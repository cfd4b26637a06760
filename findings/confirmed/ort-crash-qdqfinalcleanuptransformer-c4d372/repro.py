# crash-qdqfinalcleanuptransformer-c4d372: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("DequantizeLinear", ["x2", "c0", "c1"], ["t0"]),
        helper.make_node("QuantizeLinear", ["t0", "c0", "c1"], ["t1"]),
        helper.make_node("If", ["x1"], ["y0"], then_branch=helper.make_graph(
            [helper.make_node("Identity", ["x0"], ["t2"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t2", TensorProto.UINT8, [])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Identity", ["t1"], ["t3"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t3", TensorProto.UINT8, [])],
        )),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.UINT8, []),
        helper.make_tensor_value_info("x1", TensorProto.BOOL, []),
        helper.make_tensor_value_info("x2", TensorProto.UINT8, []),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.UINT8, [])],
    [
        numpy_helper.from_array(np.array(1, "float32"), "c0"),
        numpy_helper.from_array(np.array(3, "uint8"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=7)
inputs = {
    "x0": np.array(9, "uint8"),
    "x1": np.array(1, "bool"),
    "x2": np.array(1, "uint8"),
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
