"""OpenVINO makes the last row and column of an AveragePool too small when ceil_mode lets the window overhang.

It passes with count_include_pad=False.

pip install torch==2.14.1 onnx onnxscript
pip install --no-deps openvino==2026.5.1
"""

import sys
import tempfile

import numpy as np
import openvino
import torch
from torch import nn

torch.manual_seed(0)
model = nn.AvgPool2d(3, 2, padding=1, ceil_mode=True).eval()
inputs = (torch.rand(1, 16, 56, 56),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.02, atol=0.02, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
