"""OpenVINO's MaxPool gives -3.4e38 for a window of -inf, so masked pooling lets it into the result.

It passes with a finite number in place of -inf.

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
    def forward(self, x, padding):
        pooled = F.max_pool1d(x.masked_fill(padding, -torch.inf), 3, 2, 1)
        return pooled.masked_fill(pooled == -torch.inf, 0)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 64, 100), torch.arange(100) >= torch.tensor([100, 60]).view(2, 1, 1))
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
