"""ONNX Runtime divides by zero and dies in an attention written with einsum, when there are no keys.

It passes with three keys.

pip install torch==2.14.1 onnx onnxruntime==1.32.0
"""

import os
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, q, k):
        return torch.einsum("bqhd,bkhd->bhqk", q, k)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 8, 32), torch.randn(1, 0, 8, 32))
example = (torch.randn(1, 16, 8, 32), torch.randn(1, 10, 8, 32))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, example, path, dynamo=False, input_names=["q", "k"], dynamic_axes={"k": {1: "keys"}})

print("BUG if this crashes", flush=True)
session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
