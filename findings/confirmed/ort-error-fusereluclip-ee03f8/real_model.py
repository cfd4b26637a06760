"""ONNX Runtime can't load a float64 model in which a clamp follows a Relu.

It passes with disabled_optimizers=["FuseReluClip"].

pip install torch==2.14.1 onnx onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(64, 16)

    def forward(self, x):
        return F.relu(self.linear(x)).clamp(min=1e-6).log()


torch.manual_seed(0)
model = Model().double().eval()
inputs = (torch.randn(8, 64).double(),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "FuseReluClip::Apply" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
