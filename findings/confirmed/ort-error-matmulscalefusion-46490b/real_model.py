"""ONNX Runtime can't load an attention whose scaled queries are scaled again for a second product.

It passes with disabled_optimizers=["MatMulScaleFusion"].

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
    def forward(self, q, keys, memory):
        q = q * 0.125
        return torch.cat([q @ keys, (q * 0.5) @ memory], -1).softmax(-1)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 16, 64), torch.randn(2, 64, 16), torch.randn(2, 64, 32))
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
