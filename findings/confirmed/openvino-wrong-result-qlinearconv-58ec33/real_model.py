"""OpenVINO gives wrong values for a QLinearConv whose weights are quantized per channel.

It passes with per_channel=False.

pip install torch==2.14.1 onnx onnxruntime==1.32.0
pip install --no-deps openvino==2026.5.1
"""

import os
import sys
import tempfile
import types

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import openvino
import torch
from onnxruntime import quantization
from torch import nn

torch.manual_seed(0)
model = nn.Conv2d(16, 16, 3).eval()
model.weight.data *= torch.rand(16, 1, 1, 1) + 0.2  # filters of different sizes, as after training
inputs = (torch.randn(1, 16, 32, 32),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)
batches = iter([{onnx.load(path).graph.input[0].name: inputs[0].numpy()}])
reader = types.SimpleNamespace(get_next=lambda: next(batches, None))
quantization.quantize_static(
    path,
    f"{path}.quantized",
    reader,
    quantization.QuantFormat.QOperator,
    per_channel=True,
    activation_type=quantization.QuantType.QUInt8,
)
path += ".quantized"

compiled = openvino.compile_model(path, "CPU")
actual = compiled([x.numpy() for x in inputs])[0]
wrong = ~np.isclose(actual, expected, rtol=0.1, atol=0.1, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
