"""ONNX Runtime can't rotate the corners of boxes when there are no boxes.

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
    def __init__(self):
        super().__init__()
        self.rotation = nn.Parameter(torch.randn(3, 3))

    def forward(self, corners):
        return self.rotation @ corners


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(0, 3, 8),)
example = (torch.randn(10, 3, 8),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, example, path, dynamic_shapes=({0: "boxes"},), verbose=False)

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "right operand cannot broadcast on dim 0" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
