"""OpenVINO segfaults on a GroupNorm of a matrix that is shifted by a scalar input, in opset 21.

It passes on an input of rank 3.

pip install torch==2.14.1 onnx onnxscript
pip install --no-deps openvino==2026.5.1
"""

import tempfile

import numpy as np
import openvino
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.GroupNorm(8, 64)

    def forward(self, x, shift):
        return self.norm(x) - shift


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 64), torch.tensor(0.5))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, opset_version=21, verbose=False)

print("BUG if this crashes", flush=True)
compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.05)
