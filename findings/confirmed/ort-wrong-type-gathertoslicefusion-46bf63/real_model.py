"""ONNX Runtime returns an empty tensor when a dynamic axis is indexed by a range of negative numbers.

It passes with disabled_optimizers=["GatherToSliceFusion"].

pip install torch==2.14.1 onnx onnxruntime==1.32.0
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
        return x[:, torch.arange(-(x.shape[1] // 2), 0)]  # the later half of the tokens


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 32, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, input_names=["x"], dynamic_axes={"x": {1: "tokens"}})

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
if actual.shape != expected.shape:
    sys.exit(f"BUG: the result's shape is {actual.shape}, and PyTorch's is {expected.shape}")
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
