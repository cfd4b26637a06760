"""onnxscript's optimizer makes a model invalid when one value is flattened in two ways.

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
        self.sequence_head = nn.Linear(1024, 10)
        self.token_head = nn.Linear(64, 4)

    def forward(self, x):
        return self.sequence_head(x.flatten(1)), self.token_head(x.flatten(0, 1))


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 16, 64),)
expected = model(*inputs)[0].detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)

try:
    optimized = onnxscript.optimizer.optimize(onnx.load(path))
    session = onnxruntime.InferenceSession(optimized.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "/shape_1' is not a graph input" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
