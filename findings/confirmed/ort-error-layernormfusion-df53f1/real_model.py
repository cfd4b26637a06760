"""ONNX Runtime can't load a layer norm of a single vector when the bias is the first addend.

It passes with disabled_optimizers=["LayerNormFusionL1", "LayerNormFusionL2"].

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
        self.gain = nn.Parameter(torch.rand(64) + 0.5)
        self.bias = nn.Parameter(torch.randn(64))

    def forward(self, x):
        centred = x - x.mean(-1, keepdim=True)
        normal = centred / torch.sqrt(centred.pow(2).mean(-1, keepdim=True) + 1e-5)
        return self.bias + normal * self.gain


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "is not a graph input, initializer, or output of a previous node" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
