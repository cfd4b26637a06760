"""onnxslim throws when a gain follows a Conv whose bias is computed from an input.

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
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(32, 16, 3, 3) / 12)
        self.to_bias = nn.Linear(64, 32)
        self.gain = nn.Parameter(torch.rand(32, 1, 1))

    def forward(self, x, style):
        return F.conv2d(x, self.weight, self.to_bias(style), padding=1) * self.gain


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 32, 32), torch.randn(64))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    slimmed = onnxslim.slim(onnx.load(path))
    session = onnxruntime.InferenceSession(slimmed.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "'Variable' object has no attribute 'values'" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
