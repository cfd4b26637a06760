"""ONNX Runtime removes a Relu before a symmetric int4 QuantizeLinear, so negative activations get through.

It passes with disabled_optimizers=["ReluQuantRewrite"].

pip install torch==2.14.1 onnx onnxscript onnxruntime==1.32.0
"""

import os
import sys
import tempfile
import types

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8)).eval()
inputs = (torch.randn(8, 64),)
expected = model(*inputs).detach().numpy()

folder = tempfile.TemporaryDirectory()
path = f"{folder.name}/model.onnx"
torch.onnx.export(model, inputs, path, opset_version=21, verbose=False)
batches = iter([{onnx.load(path).graph.input[0].name: inputs[0].numpy()}])
reader = types.SimpleNamespace(get_next=lambda: next(batches, None))
int4 = quantization.QuantType.QInt4
quantization.quantize_static(
    path,
    f"{path}.quantized",
    reader,
    activation_type=int4,
    weight_type=int4,
    extra_options={"ActivationSymmetric": True},
)
path += ".quantized"

session = onnxruntime.InferenceSession(path)
actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
wrong = ~np.isclose(actual, expected, rtol=0.3, atol=0.3, equal_nan=True)
if wrong.any():
    first = f"{actual[wrong][0]:.5g} for {expected[wrong][0]:.5g}"
    sys.exit(f"BUG: {wrong.sum()} of {wrong.size} values are wrong, such as {first}")
