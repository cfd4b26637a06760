"""IREE can't compile MaxPool2d(2) on a map of 3 by 3, which three such pools leave of 28 by 28.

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

torch.manual_seed(0)
model = nn.MaxPool2d(2).eval()
inputs = (torch.randn(1, 64, 3, 3),)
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
    if "has shape's dimension #0 to be 3, but found 2" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.0001, atol=0.0001)
