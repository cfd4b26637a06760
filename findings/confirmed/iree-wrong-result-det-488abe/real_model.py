"""IREE's Det gives NaN for a rotation by 90 degrees.

It passes on a rotation without a zero on its diagonal.

pip install torch==2.14.1 onnx onnxscript iree-base-compiler==3.14.0 iree-base-runtime==3.14.0
"""

import subprocess
import sys
import tempfile

import torch  # first, as it may need a newer libstdc++ than the one that IREE would load
from torch import nn

# isort: split
import iree.compiler
import iree.runtime
import numpy as np


class Model(nn.Module):
    def forward(self, rotation):
        return torch.linalg.det(rotation)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.tensor([[[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]]),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

subprocess.run([sys.executable, "-m", "iree.compiler.tools.import_onnx", path, "-o", f"{path}.mlir"], check=True)
binary = iree.compiler.compile_file(f"{path}.mlir", target_backends=["llvm-cpu"])
result = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main_graph(*(x.numpy() for x in inputs))
actual = result.to_host()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
