"""TVM's RoiAlign samples at the wrong points with aligned=True and a spatial_scale other than 1.

It passes when the boxes are divided by 16 and spatial_scale is 1.

pip install torch==2.10.0 torchvision==0.25.0 onnx apache-tvm==0.27.0.post1
"""

import sys
import tempfile

import numpy as np
import onnx
import torch
import torchvision
import tvm
from torch import nn
from tvm.relax.frontend.onnx import from_onnx


class Model(nn.Module):
    def forward(self, features, boxes):
        return torchvision.ops.roi_align(features, boxes, 7, spatial_scale=1 / 16, sampling_ratio=2, aligned=True)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 16, 14, 14), torch.tensor([[0.0, 20, 30, 180, 200], [0, 64, 16, 120, 90]]))
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False)

module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
actual = result.numpy()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
