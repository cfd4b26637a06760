"""TVM's Selu turns NaN into 0, which hides a missing feature.

It passes without the SELU.

pip install torch==2.14.1 onnx onnxscript apache-tvm==0.27.0.post1
"""

import sys
import tempfile

import numpy as np
import onnx
import torch
import tvm
from torch import nn
from tvm.relax.frontend.onnx import from_onnx

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(64, 32), nn.SELU()).eval()
inputs = (torch.randn(8, 64).masked_fill(torch.rand(8, 64) < 0.01, torch.nan),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

module = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(path)))
machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
result = machine["main"](*(tvm.runtime.tensor(x.numpy()) for x in inputs))
actual = result.numpy()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
