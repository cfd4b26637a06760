"""ONNX Runtime doesn't reduce the last axis when there are no boxes.

It passes with sum(1).

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.31.1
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
    def forward(self, boxes):
        return (boxes[:, 2:] - boxes[:, :2]).sum(-1)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.rand(0, 4),)
example = (torch.rand(10, 4),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, example, path, dynamic_shapes=({0: "boxes"},), verbose=False)

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
if actual.shape != expected.shape:
    sys.exit(f"BUG: the result's shape is {actual.shape}, and PyTorch's is {expected.shape}")
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
