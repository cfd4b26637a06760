"""ONNX Runtime can't load a cross-correlation whose template is padded to an odd size.

It passes with disabled_optimizers=["Pad_Fusion"].

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.32.0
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
    def forward(self, search, template):
        return F.conv2d(search, F.pad(template, (0, 1, 0, 1)))


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 32, 22, 22), torch.randn(1, 32, 6, 6))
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
np.testing.assert_allclose(actual, expected, rtol=0.001, atol=0.001)
