"""TVM can't compile sampling from a signal, as an image of one row, with reflection and align_corners.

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
    def forward(self, row, grid):
        return F.grid_sample(row, grid, padding_mode="reflection", align_corners=True)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 1, 100), torch.rand(1, 1, 50, 2) * 2 - 1)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
    actual = result.numpy()
except Exception as error:
    if "Divide by zero" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
