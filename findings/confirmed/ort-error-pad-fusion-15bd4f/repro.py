# error-pad-fusion-15bd4f: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy onnx onnxruntime==1.31.1
import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

Level = ort.GraphOptimizationLevel
LEVELS = {"disabled": Level.ORT_DISABLE_ALL, "basic": Level.ORT_ENABLE_BASIC, "extended": Level.ORT_ENABLE_EXTENDED}


def build(model, changed):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    for key, value in changed.items():
        if "." in key:
            options.add_session_config_entry(key, str(value))
        elif key == "parallel":
            options.execution_mode, options.inter_op_num_threads = ort.ExecutionMode.ORT_PARALLEL, 2
        elif hasattr(options, key):
            setattr(options, key, LEVELS.get(value, value))
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


atexit.unregister(os._exit)
graph = helper.make_graph(
    [
        helper.make_node("Pad", ["x0", "c0"], ["t0"]),
        helper.make_node("MaxPool", ["t0"], ["y0"], kernel_shape=[2], strides=[2], ceil_mode=1),
    ],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1, 0])],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1, 1])],
    [numpy_helper.from_array(np.array([0, 0, 1, 0, 0, 0], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
inputs = {
    "x0": np.array([], "float32").reshape(1, 1, 0),
}

try:
    build(model, changed={})(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
