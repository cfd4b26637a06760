"""onnxoptimizer fails an assertion on a self-attention without biases that reads the model's input.

It passes without the pass fuse_qkv.

pip install torch==2.14.1 onnx onnxscript onnxoptimizer==0.4.2 onnxruntime==1.32.0
"""

import os
import sys
import tempfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxoptimizer
import onnxruntime
import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v = (nn.Linear(64, 64, bias=False) for _ in range(3))

    def forward(self, x):
        return (self.q(x) @ self.k(x).mT / 8).softmax(-1) @ self.v(x)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 16, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    optimized = onnxoptimizer.optimize(onnx.load(path))
    session = onnxruntime.InferenceSession(optimized.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "insertAfter: Assertion" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
