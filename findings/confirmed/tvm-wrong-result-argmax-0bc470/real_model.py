"""TVM's ArgMax gives the index -1 for a row that is masked with -inf.

It passes with -1e9 in place of -inf.

pip install torch==2.14.1 onnx onnxscript apache-tvm==0.27.0.post1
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
    def forward(self, scores, padding):
        return scores.masked_fill(padding, -torch.inf).argmax(-1)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 16, 10), torch.arange(16).view(16, 1) >= torch.tensor([16, 9]).view(2, 1, 1))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
actual = result.numpy()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
