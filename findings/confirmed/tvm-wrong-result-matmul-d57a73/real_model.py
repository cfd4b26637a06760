"""TVM's MatMul returns memory that it never wrote when a dynamic inner dimension is 0, as in attention over an empty
memory.

It passes with one slot.

pip install torch==2.14.1 onnx apache-tvm==0.27.0.post1
"""

import sys
import tempfile

import numpy as np
import onnx
import torch
import tvm
from torch import nn
from tvm.relax.frontend.onnx import from_onnx


class Model(nn.Module):
    def forward(self, weights, memory):
        return weights @ memory


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.rand(16, 0), torch.randn(0, 64))
example = (torch.rand(16, 10), torch.randn(10, 64))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(
    model,
    example,
    path,
    dynamo=False,
    input_names=["weights", "memory"],
    dynamic_axes={"weights": {1: "slots"}, "memory": {0: "slots"}},
)

module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in example))  # an earlier call
result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
actual = result.numpy()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
