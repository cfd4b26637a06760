"""OpenVINO's GRU ignores the lengths of packed sequences when the shapes are dynamic.

It passes without dynamic_axes.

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
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(32, 64)

    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths)
        return nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0])[0]


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(20, 3, 32), torch.tensor([20, 12, 5]))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(
    model,
    inputs,
    path,
    dynamo=False,
    input_names=["x", "lengths"],
    dynamic_axes={"x": {0: "time", 1: "batch"}, "lengths": {0: "batch"}},
)

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.05, atol=0.05, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
