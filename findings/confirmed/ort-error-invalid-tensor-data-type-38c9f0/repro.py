# error-invalid-tensor-data-type-38c9f0: exits 1 while the bug is there, and 0 once it is fixed.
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
opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1), helper.make_opsetid("local", 1)]
functions = []
functions.append(helper.make_function(
    "local", "F_0_0", ["v0", "v1", "v2", "v3", "v4", "v5", "v6"], ["v7"],
    [helper.make_node("If", ["v0"], ["v7"], then_branch=helper.make_graph(
            [helper.make_node("MultiHeadAttention", ["v1", "v2", "v3", "v4", "", "", "v5", "v6"], ["v8", "v9", "v10"], domain="com.microsoft", **{"num_heads": 2})],
            "graph",
            [],
            [helper.make_tensor_value_info("v8", TensorProto.FLOAT, [1, 1, 4])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Identity", ["v1"], ["v11"])],
            "graph",
            [],
            [helper.make_tensor_value_info("v11", TensorProto.FLOAT, [1, 1, 4])],
        ))],
    opsets,
))
graph = helper.make_graph(
    [helper.make_node("F_0_0", ["c2", "x3", "x1", "x0", "c0", "x2", "c1"], ["y0"], domain="local")],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [1, 1, 4]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [1, 1, 4]),
        helper.make_tensor_value_info("x2", TensorProto.FLOAT, [1, 2, 1, 2]),
        helper.make_tensor_value_info("x3", TensorProto.FLOAT, [1, 1, 4]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [1, 1, 4])],
    [
        numpy_helper.from_array(np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3], "float32"), "c0"),
        numpy_helper.from_array(np.array([1, 2, 3, 4], "float32").reshape(1, 2, 1, 2), "c1"),
        numpy_helper.from_array(np.array(1, "bool"), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=opsets, functions=functions, ir_version=9)
inputs = {
    "x0": np.array([1, 2, 3, 4], "float32").reshape(1, 1, 4),
    "x1": np.array([1, 2, 3, 4], "float32").reshape(1, 1, 4),
    "x2": np.array([1, 2, 3, 4], "float32").reshape(1, 2, 1, 2),
    "x3": np.array([1, 2, 3, 4], "float32").reshape(1, 1, 4),
}

try:
    build(model, changed={"graph_optimization_level": "disabled"})(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
