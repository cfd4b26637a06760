"""TVM's MaxPool gives -3.4e38 for a window of -inf, so masked pooling lets it into the result.

It passes with a finite number in place of -inf.

pip install torch==2.14.1 onnx onnxscript apache-tvm==0.27.0.post1
"""

import sys
import tempfile

import numpy as np
import onnx
import torch
import torch.nn.functional as F
import tvm
from torch import nn
from tvm.relax.frontend.onnx import from_onnx


class Model(nn.Module):
    def forward(self, x, padding):
        pooled = F.max_pool1d(x.masked_fill(padding, -torch.inf), 3, 2, 1)
        return pooled.masked_fill(pooled == -torch.inf, 0)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 64, 100), torch.arange(100) >= torch.tensor([100, 60]).view(2, 1, 1))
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
