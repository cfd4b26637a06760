# crash-com-microsoft-qlinearsoftmax-76bb2f: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy onnx onnxruntime==1.31.1
import atexit
import multiprocessing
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


def build(model, build=build, **settings):
    # An empty tensor of its own has a null pointer, which one of numpy's hasn't.
    run, allocated = build(model, **settings), ort.OrtValue.ortvalue_from_shape_and_type

    def checked(inputs):
        outputs = run({name: x if x.size else allocated(x.shape, x.dtype) for name, x in inputs.items()})
        assert all(y is not None for y in outputs), "an output was never made, which crashes Node's binding"
        return outputs

    return checked


atexit.unregister(os._exit)
graph = helper.make_graph(
    [helper.make_node("QLinearSoftmax", ["x0", "c0", "", "c1", "c2"], ["y0"], domain="com.microsoft", **{"opset": 1})],
    "graph",
    [helper.make_tensor_value_info("x0", TensorProto.UINT8, [0])],
    [helper.make_tensor_value_info("y0", TensorProto.UINT8, [0])],
    [
        numpy_helper.from_array(np.array(1, "float32"), "c0"),
        numpy_helper.from_array(np.array(1, "float32"), "c1"),
        numpy_helper.from_array(np.array(1, "uint8"), "c2"),
    ],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 26), helper.make_opsetid("com.microsoft", 1)], ir_version=13)
inputs = {
    "x0": np.array([], "uint8"),
}

child = multiprocessing.get_context("fork").Process(target=lambda: build(model, changed={"graph_optimization_level": "disabled"})(inputs))
child.start()
child.join(10)
if child.is_alive():
    child.kill()
    sys.exit("hang: no answer in time")
if child.exitcode != 0:
    sys.exit(f"crash: the process ended with {child.exitcode}")
print("ok")
