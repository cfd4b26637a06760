"""OpenVINO ignores exclude_outside in a cubic Resize, so the border of an antialiased bicubic enlargement is off.

It passes with antialias=False, for which the exporter leaves exclude_outside off.

pip install torch==2.14.1 onnx onnxscript
pip install --no-deps openvino==2026.5.1
"""

import sys
import tempfile

import numpy as np
import openvino
import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def forward(self, image):
        return F.interpolate(image, scale_factor=2, mode="bicubic", antialias=True)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.rand(1, 3, 32, 32),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.008, atol=0.008, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
