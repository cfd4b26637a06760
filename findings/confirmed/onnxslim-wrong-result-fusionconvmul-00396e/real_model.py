"""onnxslim folds a Mul along the last axis into a Conv's channels when the two lengths agree.

It passes with skip_fusion_patterns=["FusionConvMul"].

pip install torch==2.14.1 onnx onnxscript onnxslim==0.1.99 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import onnxslim
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(16, 64, 3, padding=1)
        self.register_buffer("window", torch.hann_window(64))

    def forward(self, x):
        return self.conv(x) * self.window


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

slimmed = onnxslim.slim(onnx.load(path))
session = onnxruntime.InferenceSession(slimmed.SerializeToString())
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
