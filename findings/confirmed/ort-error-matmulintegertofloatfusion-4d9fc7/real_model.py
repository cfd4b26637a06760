"""ONNX Runtime can't run a dynamically quantized head for ordinal regression, which adds nine thresholds to one score.

It passes with disabled_optimizers=["MatMulIntegerToFloatFusion"].

pip install torch==2.14.1 onnx onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(128, 1, bias=False)
        self.thresholds = nn.Parameter(torch.linspace(2, -2, 9))

    def forward(self, x):
        return self.score(x) + self.thresholds


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 128),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)
quantization.quantize_dynamic(path, f"{path}.quantized")
path += ".quantized"

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "bias tensor's element count must equal" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.05, atol=0.05)
