"""ONNX Runtime folds zero padding into MaxPool, so windows of negative values at the border lose their 0.

It passes with disabled_optimizers=["Pad_Fusion"].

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

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.ZeroPad2d((0, 1, 0, 1)), nn.MaxPool2d(3, 2)).eval()
inputs = (torch.randn(1, 64, 56, 56),)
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
