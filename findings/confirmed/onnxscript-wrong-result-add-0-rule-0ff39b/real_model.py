"""onnxscript's optimizer, which torch.onnx.export runs by default, removes the epsilon of log(x + 1e-8), which then
gives -inf.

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
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(64, 32)

    def forward(self, x):
        return torch.log(F.relu(self.linear(x)) + 1e-8)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
