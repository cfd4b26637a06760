"""IREE reads past an input whose dynamic batch is 1 and should broadcast, when a Linear reads that input too.

It passes without dynamic_axes.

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
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(64, 4)

    def forward(self, x, context):
        return x + context, self.head(context)


torch.manual_seed(0)
model = Model().eval()
inputs = (torch.randn(8, 64), torch.randn(1, 64))
expected = model(*inputs)[0].detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(
    model, inputs, path, dynamo=False, input_names=["x", "context"], dynamic_axes={"context": {0: "contexts"}}
)

subprocess.run([sys.executable, "-m", "iree.compiler.tools.import_onnx", path, "-o", f"{path}.mlir"], check=True)
binary = iree.compiler.compile_file(f"{path}.mlir", target_backends=["llvm-cpu"])
result = iree.runtime.load_vm_flatbuffer(binary, driver="local-task").main_graph(*(x.numpy() for x in inputs))
actual = result[0].to_host()
wrong = ~np.isclose(actual, expected, rtol=0.0001, atol=0.0001, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
