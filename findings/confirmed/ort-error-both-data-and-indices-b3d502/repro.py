# error-both-data-and-indices-b3d502: exits 1 while the bug is there, and 0 once it is fixed.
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


def build(model, changed, build=build):
    for each in model.graph.initializer:
        if each.name not in [port.name for port in model.graph.input]:
            model.graph.input.append(helper.make_tensor_value_info(each.name, each.data_type, each.dims))
    return build(model, changed)


atexit.unregister(os._exit)
graph = helper.make_graph(
    [
        helper.make_node("Split", ["x1", "c2"], ["t0", "t1"]),
        helper.make_node("Concat", ["t0", "t1"], ["t2"], axis=0),
        helper.make_node("Attention", ["t2", "c0", "x0", "", "x2", "x2"], ["t3", "t4", "t5", "t6"], q_num_heads=2, kv_num_heads=2),
        helper.make_node("GatherND", ["t6", "c1"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.FLOAT, [2, 1, 2]),
        helper.make_tensor_value_info("x1", TensorProto.FLOAT, [2, 1, 2]),
        helper.make_tensor_value_info("x2", TensorProto.FLOAT, [2, 2, 1, 1]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [2, 1, 2])],
    [
        numpy_helper.from_array(np.array([1, 2, 3, 4], "float32").reshape(2, 1, 2), "c0"),
        numpy_helper.from_array(np.array([0], "int64"), "c1"),
        numpy_helper.from_array(np.array([1, 1], "int64"), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
inputs = {
    "x0": np.array([1, 2, 3, 4], "float32").reshape(2, 1, 2),
    "x1": np.array([1, 2, 3, 4], "float32").reshape(2, 1, 2),
    "x2": np.array([1, 2, 3, 4], "float32").reshape(2, 2, 1, 1),
}

try:
    build(model, changed={"graph_optimization_level": "disabled", "overridable_initializers": True})(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
