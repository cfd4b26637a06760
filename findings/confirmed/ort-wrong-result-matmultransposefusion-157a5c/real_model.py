"""ONNX Runtime gives wrong values for a transposed matrix times a vector, as in attention pooling.

It passes with disabled_optimizers=["MatmulTransposeFusion"].

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.32.0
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
        self.query = nn.Parameter(torch.randn(64) / 8)

    def forward(self, tokens):
        weights = (tokens @ self.query).softmax(0)
        return tokens.T @ weights


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(128, 64),)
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
