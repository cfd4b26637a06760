"""ONNX Runtime can't load a model with ReLU6 once its activations are quantized to int4.

It passes with disabled_optimizers=["ClipQuantRewrite"].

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
model = nn.Sequential(nn.Linear(64, 64), nn.ReLU6(), nn.Linear(64, 8)).eval()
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

try:
    session = onnxruntime.InferenceSession(path)
    actual = session.run(None, {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs)})[0]
except Exception as error:
    if "Unexpected data type for QuantizeLinear input y_zero_point" in str(error):
        sys.exit(f"BUG: {error}")
    raise
np.testing.assert_allclose(actual, expected, rtol=0.3, atol=0.3)
