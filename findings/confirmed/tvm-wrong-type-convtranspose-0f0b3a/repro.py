# wrong-type-convtranspose-0f0b3a: exits 1 while the bug is there, and 0 once it is fixed.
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
    [helper.make_node("ConvTranspose", ["t7", "c24"], ["t25"], output_shape=[1])],
    "graph",
    [helper.make_tensor_value_info("t7", TensorProto.FLOAT, [1, 1, 1])],
    [helper.make_tensor_value_info("t25", TensorProto.FLOAT, [1, 1, 1])],
    [numpy_helper.from_array(np.array([1, 2], "float32").reshape(1, 1, 2), "c24")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 16)], ir_version=8)
inputs = {
    "t7": np.array([1], "float32").reshape(1, 1, 1),
}

actual = [(y.dtype.name, list(y.shape)) for y in build(model)(inputs)]
expected = [("float32", [1, 1, 1])]
if actual != expected:
    sys.exit(f"wrong type: the outputs are {actual}, but must be {expected}")
print("ok")
