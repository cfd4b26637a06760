"""onnxoptimizer folds the shape of softmax().log() to nothing, so a later view fails.

It passes without the pass fuse_consecutive_log_softmax.

pip install torch==2.14.1 onnx onnxoptimizer==0.4.2 onnxruntime==1.32.0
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
    def forward(self, x):
        y = x.view(x.size(0), -1).softmax(1).log()
        return y.view(y.size(0), 4, -1)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 4, 10),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "batch"}})

try:
    optimized = onnxoptimizer.optimize(onnx.load(path))
    session = onnxruntime.InferenceSession(optimized.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "inclusive range [0,-1]" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
