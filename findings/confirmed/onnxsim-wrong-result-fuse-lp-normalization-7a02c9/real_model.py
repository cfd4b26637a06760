"""onnxsim turns the NaN of a zero vector divided by its norm into 0.

It passes with skipped_optimizers=["fuse_lp_normalization"].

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
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x / x.norm(dim=-1, keepdim=True)


torch.manual_seed(0)
model = Model().eval()
inputs = (F.pad(torch.randn(6, 64), (0, 0, 0, 2)),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

simplified, _ = onnxsim.simplify(onnx.load(path))
session = onnxruntime.InferenceSession(simplified.SerializeToString())
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
