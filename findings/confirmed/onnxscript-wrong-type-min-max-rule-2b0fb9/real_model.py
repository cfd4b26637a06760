"""onnxscript's optimizer, which torch.onnx.export runs by default, drops the axis that bounds of shape [1] give to a
scalar.

It passes with optimize=False.

pip install torch==2.14.1 onnx onnxscript==0.7.2 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("low", torch.tensor([-1.0]))
        self.register_buffer("high", torch.tensor([1.0]))

    def forward(self, x):
        return torch.max(torch.min(x.mean(), self.high), self.low)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(16, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
if actual.shape != expected.shape:
    sys.exit(f"BUG: the result's shape is {actual.shape}, and PyTorch's is {expected.shape}")
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
