"""ONNX Runtime's MaxPool gives -3.4e38 for a window of -inf, so masked pooling lets it into the result.

It passes with a finite number in place of -inf.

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
    def forward(self, x, padding):
        pooled = F.max_pool1d(x.masked_fill(padding, -torch.inf), 3, 2, 1)
        return pooled.masked_fill(pooled == -torch.inf, 0)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 64, 100), torch.arange(100) >= torch.tensor([100, 60]).view(2, 1, 1))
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
