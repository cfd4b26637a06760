"""OpenVINO takes NaN for greater than a threshold, so the holes of a depth map aren't masked.

It passes when the NaNs are replaced before the comparison.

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
    def forward(self, depth):
        return torch.where(depth > 0.1, depth, 0)


torch.manual_seed(0)
model = Model().eval()
inputs = ((5 * torch.rand(1, 1, 48, 64)).masked_fill(torch.rand(1, 1, 48, 64) < 0.1, torch.nan),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.05, atol=0.05, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
