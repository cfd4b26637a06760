"""ONNX Runtime can't load a residual sum from quantization-aware training, whose scales have the shape [1].

It passes with disabled_optimizers=["QDQSelectorActionTransformer"].

pip install torch==2.14.1 onnx onnxruntime==1.31.1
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
        self.quantize = torch.ao.quantization.FakeQuantize()
        self.quantize(torch.randn(1000))
        self.quantize.disable_observer()

    def forward(self, x, y):
        return self.quantize(self.quantize(x) + self.quantize(y))


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 32, 32), torch.randn(1, 16, 32, 32))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Scale and Zero-point must be a scalar" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.05)
