"""IREE cuts equal parts for a split into 4 and 80 in opset 12, and then fails to compile.

It passes in opset 13.

pip install torch==2.14.1 onnx iree-base-compiler==3.14.0 iree-base-runtime==3.14.0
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
    def forward(self, x):
        boxes, scores = x.split([4, 80], -1)
        return boxes * 640, scores.sigmoid()


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(1, 100, 84),)
expected = model(*inputs)[1].detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, dynamo=False, opset_version=12)

try:
    subprocess.run([sys.executable, "-m", "iree.compiler.tools.import_onnx", path, "-o", f"{path}.mlir"], check=True)
    binary = iree.compiler.compile_file(f"{path}.mlir", target_backends=["llvm-cpu"])
    result = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main_graph(*(x.numpy() for x in inputs))
    actual = result[1].to_host()
except Exception as error:
    if "has invalid Read access range" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
