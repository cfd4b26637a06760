"""ONNX Runtime makes the last row and column of a quantized AveragePool too small when ceil_mode lets the window
overhang.

It passes with count_include_pad=False.

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.32.0
"""

import os
import sys
import tempfile
import types

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.AvgPool2d(3, 2, padding=1, ceil_mode=True)).eval()
inputs = (torch.rand(1, 3, 56, 56),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)
batches = iter([{onnx.load(path).graph.input[0].name: inputs[0].numpy()}])
reader = types.SimpleNamespace(get_next=lambda: next(batches, None))
quantization.quantize_static(path, f"{path}.quantized", reader)
path += ".quantized"

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.03, atol=0.03, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
