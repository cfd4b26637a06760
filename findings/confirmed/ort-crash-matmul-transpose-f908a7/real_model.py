"""ONNX Runtime segfaults on a float16 weighted sum over the first axis, written as a permute and a product.

It passes with disabled_optimizers=["NchwcTransformer"].

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.32.0
"""

import os
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.Parameter(torch.randn(50).softmax(0))

    def forward(self, states):
        return states.permute(1, 2, 0) @ self.weights


torch.manual_seed(0)
model = Model().half().eval()
inputs = (torch.randn(50, 8, 64).half(),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

print("BUG if this crashes", flush=True)
session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
np.testing.assert_allclose(actual, expected, rtol=0.01, atol=0.01)
