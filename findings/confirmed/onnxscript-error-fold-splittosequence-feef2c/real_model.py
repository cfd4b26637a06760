"""onnxscript's optimizer, which torch.onnx.export runs by default, makes a model with a split invalid in opset 17.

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
    def forward(self, x):
        value, gate = x.split(32, -1)
        return value * gate.sigmoid()


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(16, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, opset_version=17, verbose=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Unrecognized attribute: num_outputs" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
