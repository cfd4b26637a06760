"""onnxsim changes the result's rank when it merges two reductions whose keepdim differs.

It passes with skipped_optimizers=["fuse_consecutive_reduce"].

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
    def forward(self, x):
        return x.mean(2).mean(2, keepdim=True)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 64, 14, 14),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

simplified, _ = onnxsim.simplify(onnx.load(path))
session = onnxruntime.InferenceSession(simplified.SerializeToString())
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
if actual.shape != expected.shape:
    sys.exit(f"BUG: the result's shape is {actual.shape}, and PyTorch's is {expected.shape}")
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
