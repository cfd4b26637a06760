"""onnxscript's optimizer makes a model of opset 13 invalid when a view keeps a dynamic batch.

It passes in opset 14.

pip install torch==2.14.1 onnx onnxscript==0.7.2 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import onnxscript.optimizer
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 3)

    def forward(self, x):
        x = self.conv(x)
        return x.view(x.size(0), 8, 900)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 3, 32, 32),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(
    model, inputs, path, dynamo=False, opset_version=13, input_names=["x"], dynamic_axes={"x": {0: "batch"}}
)

try:
    optimized = onnxscript.optimizer.optimize(onnx.load(path))
    session = onnxruntime.InferenceSession(optimized.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Unrecognized attribute: allowzero" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
