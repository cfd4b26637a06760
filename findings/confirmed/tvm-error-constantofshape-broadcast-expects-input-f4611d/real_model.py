"""TVM can't import zeros_like of a scalar.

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
    def forward(self, x):
        margin = x.mean()
        return torch.where(margin > 0, margin, torch.zeros_like(margin))


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "batch"}})

try:
    module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
    machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
    actual = result.numpy()
except Exception as error:
    if "broadcast_to expects the input shape" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
