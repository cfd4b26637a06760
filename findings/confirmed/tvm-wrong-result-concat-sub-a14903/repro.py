# wrong-result-concat-sub-a14903: exits 1 while the bug is there, and 0 once it is fixed.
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
    pipeline = relax.get_default_pipeline(target)
    executable = relax.build(module, target, relax_pipeline=pipeline, exec_mode="bytecode")
    main = relax.VirtualMachine(executable, tvm.cpu())["main"]

    def run(inputs):
        result = main(*map(tvm.runtime.tensor, inputs.values()))
        results = result if len(model.graph.output) > 1 else [result]
        return [y.numpy() if hasattr(y, "numpy") else np.array(y) for y in results]

    return run


graph = helper.make_graph(
    [
        helper.make_node("Concat", ["x0"], ["t0"], axis=0),
        helper.make_node("Sub", ["t0", "t0"], ["y0"]),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1])],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 28)], ir_version=13)
inputs = {
    "x0": np.array([np.nan], "float32"),
}

actual = build(model)(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, np.nan, np.nan)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
