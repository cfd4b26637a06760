"""OpenVINO rounds a right shift of uint8 to the nearest number when the batch is dynamic.

It passes when no bit is shifted out.

pip install torch==2.14.1 onnx
pip install --no-deps openvino==2026.5.1
"""

import sys
import tempfile

import numpy as np
import openvino
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, image):
        return image >> 4


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randint(256, (1, 3, 32, 32), dtype=torch.uint8),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, input_names=["image"], dynamic_axes={"image": {0: "batch"}})

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
