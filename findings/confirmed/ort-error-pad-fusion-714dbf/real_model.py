"""ONNX Runtime can't load a causal moving average whose padding is as long as its window.

It passes with disabled_optimizers=["Pad_Fusion"].

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.31.1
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
    def forward(self, x):
        return F.avg_pool1d(F.pad(x, (4, 0)), 4, stride=1)  # the mean of the four steps before


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 100),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Pad should be smaller than kernel" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
