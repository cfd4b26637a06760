"""ONNX Runtime's quantized Softmax is a step too low for some values when 1 / scale is no whole number.

It passes with disabled_optimizers=["QDQSelectorActionTransformer"].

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
        logits = torch.fake_quantize_per_tensor_affine(x, 0.05, 128, 0, 255)
        return torch.fake_quantize_per_tensor_affine(logits.softmax(-1), 0.0031, 0, 0, 255)


torch.manual_seed(0)
model = Model().eval()
inputs = (2 * torch.randn(64, 10),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.001, atol=0.001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
