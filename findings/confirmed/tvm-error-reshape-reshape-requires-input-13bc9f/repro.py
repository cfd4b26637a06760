# error-reshape-reshape-requires-input-13bc9f: exits 1 while the bug is there, and 0 once it is fixed.
# pip install numpy onnx apache-tvm==0.27.0.post1
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx


def build(model):
    module = relax.transform.DecomposeOpsForInference()(from_onnx(model))
    target = tvm.target.Target("llvm")
    pipeline = "default"
    executable = relax.build(module, target, relax_pipeline=pipeline, exec_mode="bytecode")
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]

    def run(inputs):
        result = main(*map(tvm.runtime.tensor, inputs.values()))
        results = result if len(model.graph.output) > 1 else [result]
        return [y.numpy() if hasattr(y, "numpy") else np.array(y) for y in results]

    return run


graph = helper.make_graph(
    [helper.make_node("Reshape", ["x0", "x1"], ["y0"])],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, []),
        helper.make_tensor_value_info("x1", TensorProto.INT64, [3]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1, 1])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)], ir_version=13)
inputs = {
    "x0": np.array(1, "float32"),
    "x1": np.array([1, 1, 1], "int64"),
}

try:
    build(model)(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
