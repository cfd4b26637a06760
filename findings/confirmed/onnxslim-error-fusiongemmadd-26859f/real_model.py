"""onnxslim makes a model invalid when a modulation 1 + linear(style) is both used and returned.

It passes with skip_fusion_patterns=["FusionGemmAdd"].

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
        self.linear = nn.Linear(64, 16)

    def forward(self, x, style):
        scale = self.linear(style).view(-1, 16, 1, 1) + 1
        return x * scale, scale


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 16, 32, 32), torch.randn(2, 64))
expected = model(*inputs)[0].detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    slimmed = onnxslim.slim(onnx.load(path))
    session = onnxruntime.InferenceSession(slimmed.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "is not a graph input, initializer, or output of a previous node" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
