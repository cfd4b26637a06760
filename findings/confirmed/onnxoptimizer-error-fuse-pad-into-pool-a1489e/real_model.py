"""onnxoptimizer folds padding as long as the window into a causal moving average, which ONNX Runtime then rejects.

It passes without the pass fuse_pad_into_pool.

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
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return F.avg_pool1d(F.pad(x, (4, 0)), 4, stride=1)  # the mean of the four steps before


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 100),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    optimized = onnxoptimizer.optimize(onnx.load(path))
    session = onnxruntime.InferenceSession(optimized.SerializeToString())
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Pad should be smaller than kernel" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
