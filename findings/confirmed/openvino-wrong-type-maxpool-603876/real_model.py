"""OpenVINO gives a MaxPool with ceil_mode a row and a column too many when the last window starts in the padding.

It passes with ceil_mode=False, which has the same result in PyTorch.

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
model = nn.MaxPool2d(2, 2, padding=1, ceil_mode=True).eval()
inputs = (torch.randn(1, 16, 75, 75),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, opset_version=22, verbose=False)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
if actual.shape != expected.shape:
    sys.exit(f"BUG: the result's shape is {actual.shape}, and PyTorch's is {expected.shape}")
np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.05)
