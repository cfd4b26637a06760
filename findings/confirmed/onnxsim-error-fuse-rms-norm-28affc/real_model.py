"""onnxsim makes a model fail when an RMS norm of a shared key has a gain for each head.

It passes with skipped_optimizers=["fuse_rms_norm"].

pip install torch==2.14.1 onnx onnxscript onnxsim==0.8.1 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import onnxsim
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(4, 256) + 0.5)

    def forward(self, x):
        return x / torch.sqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * self.weight


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 1, 256),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, opset_version=23, verbose=False)

try:
    simplified, _ = onnxsim.simplify(onnx.load(path))
    session = onnxruntime.InferenceSession(simplified.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Scale and (optional) bias must match" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
