"""TVM can't compile a binary accuracy, which compares two tensors of bools.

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
    def forward(self, logits, labels):
        return ((logits > 0) == labels).float().mean()


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(64), torch.randn(64) > 0)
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
    if "Invalid operand types for FCmp" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
