"""TVM can't renumber the labels of a map with unique(return_inverse=True).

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
    def forward(self, labels):
        return torch.unique(labels, return_inverse=True)[1]


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randint(10, (32, 32)),)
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
    if "input_shape.size() == size (2 vs. 1)" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
