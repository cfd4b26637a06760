"""OpenVINO transforms along axis 1 whatever axis a DFT of opset 20 names, so torch.fft.fft of a batch of sequences is
wrong.

It passes with opset_version=18.

pip install torch==2.14.1 onnx onnxscript
pip install --no-deps openvino==2026.5.1
"""

import sys
import tempfile

import numpy as np
import openvino
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return torch.fft.fft(x).real


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 128, 128),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.5, atol=0.5, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
