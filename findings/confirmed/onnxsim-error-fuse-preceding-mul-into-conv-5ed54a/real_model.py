"""onnxsim makes a model invalid when a scale before a Conv gives an image its batch axis.

It passes with skipped_optimizers=["fuse_preceding_mul_into_conv"].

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
        self.conv = nn.Conv2d(3, 8, 3)
        self.register_buffer("scale", torch.rand(1, 3, 1, 1))

    def forward(self, image):
        return self.conv(image * self.scale)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(3, 32, 32),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    simplified, _ = onnxsim.simplify(onnx.load(path))
    session = onnxruntime.InferenceSession(simplified.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Attribute dilations has incorrect size" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
