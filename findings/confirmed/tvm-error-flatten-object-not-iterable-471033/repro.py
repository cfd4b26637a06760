# error-flatten-object-not-iterable-471033: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy onnx apache-tvm==0.27.0.post1
from __future__ import annotations

import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tvm.relax.frontend.onnx import from_onnx


def imported(model: Any) -> Any:
    return from_onnx(model)


def build(model):
    imported(model)
    return lambda inputs: []


atexit.unregister(os._exit)
graph = helper.make_graph(
    [
        helper.make_node("Add", ["x1", "x0"], ["t0"]),
        helper.make_node("Flatten", ["t0"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, ["r1_n0"]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 1])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
inputs = {
    "x0": np.array([1, 2], "float32"),
    "x1": np.array([1], "float32"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
