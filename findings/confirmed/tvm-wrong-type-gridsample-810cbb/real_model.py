"""TVM's GridSample gives float32 for a float16 image.

It passes in float32.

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
    def forward(self, image, grid):
        return F.grid_sample(image, grid, align_corners=False)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.rand(1, 3, 32, 32).half(), torch.rand(1, 32, 32, 2).half() * 2 - 1)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
actual = result.numpy()
if actual.dtype != expected.dtype:
    sys.exit(f"BUG: the result's dtype is {actual.dtype}, and PyTorch's is {expected.dtype}")
np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.05)
