# error-input-must-have-non-ed425c: exits 1 while the bug is there, and 0 once it is fixed.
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
        helper.make_node("Loop", ["", "c1", "c0"], ["t5"], body=helper.make_graph(
            [
                helper.make_node("Identity", ["t2"], ["t3"]),
                helper.make_node("Less", ["t0", "c2"], ["t4"]),
            ],
            "graph",
            [
                helper.make_tensor_value_info("t0", TensorProto.INT64, []),
                helper.make_tensor_value_info("t1", TensorProto.BOOL, []),
                helper.make_tensor_value_info("t2", TensorProto.FLOAT, [1, 2]),
            ],
            [
                helper.make_tensor_value_info("t4", TensorProto.BOOL, []),
                helper.make_tensor_value_info("t3", TensorProto.FLOAT, [1, 2]),
            ],
        )),
        helper.make_node("EmbedLayerNormalization", ["c6", "", "t5", "c3", "", "c4", "c5"], ["t6", "y0"], domain="com.microsoft"),
    ],
    "graph",
    [],
    [helper.make_tensor_value_info("y0", TensorProto.INT32, [4])],
    [
        numpy_helper.from_array(np.array([1, 2], "float32").reshape(1, 2), "c0"),
        numpy_helper.from_array(np.array(1, "bool"), "c1"),
        numpy_helper.from_array(np.array(1, "int64"), "c2"),
        numpy_helper.from_array(np.array([1, 2, 3, 4], "float32").reshape(2, 2), "c3"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c4"),
        numpy_helper.from_array(np.array([1, 2], "float32"), "c5"),
        numpy_helper.from_array(np.array([0, 0, 0, 0, 0, 0, 0, 0], "int32").reshape(4, 2), "c6"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 24), helper.make_opsetid("com.microsoft", 1)], ir_version=12)
inputs = {}

try:
    build(model, changed={"graph_optimization_level": "disabled"})(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
