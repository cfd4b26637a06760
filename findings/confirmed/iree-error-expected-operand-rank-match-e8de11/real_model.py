"""IREE can't compile the determinants of a batch of 24 rotations each.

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
    def forward(self, rotations):
        return torch.linalg.det(rotations)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(2, 24, 3, 3),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, verbose=False)

try:
    subprocess.run([sys.executable, "-m", "iree.compiler.tools.import_onnx", path, "-o", f"{path}.mlir"], check=True)
    binary = iree.compiler.compile_file(f"{path}.mlir", target_backends=["llvm-cpu"])
    result = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main_graph(*(x.numpy() for x in inputs))
    actual = result.to_host()
except Exception as error:
    if "to match the result rank of indexing_map" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
