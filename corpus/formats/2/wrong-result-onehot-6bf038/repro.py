# wrong-result-onehot-6bf038: exits 1 while the bug is there, and 0 once it is fixed.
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
    [helper.make_node("OneHot", ["x0", "c0", "c1"], ["y0"])],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1])],
    [helper.make_tensor_value_info("y0", TensorProto.INT64, [1, 1])],
    [
        numpy_helper.from_array(np.array(1, "int64"), "c0"),
        numpy_helper.from_array(np.array([1, 2], "int64"), "c1"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)], ir_version=13)
inputs = {
    "x0": np.array([0.875], "float32"),
}

actual = build(model, changed={"graph_optimization_level": "disabled"})(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, 2, 2)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
