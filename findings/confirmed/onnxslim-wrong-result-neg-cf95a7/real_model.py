"""onnxslim truncates a float that is computed from the shape of a view, so (width - 1) / 2 becomes 31 for a width of
64.

It passes with no_shape_infer=True.

pip install torch==2.14.1 onnx onnxslim==0.1.99 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import onnxslim
import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        maps = x.view(x.size(0), -1, 64)
        position = (maps.softmax(-1) * torch.arange(64)).sum(-1)
        return position - (maps.size(2) - 1) / 2  # each keypoint, measured from the centre


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 17 * 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "batch"}})

slimmed = onnxslim.slim(onnx.load(path))
session = onnxruntime.InferenceSession(slimmed.SerializeToString())
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
