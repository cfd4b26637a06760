# wrong-result-identity-if-neg-pad-ad39e8: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy onnx openvino==2026.5.1
from __future__ import annotations

import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import importlib


def without_telemetry() -> Any:
    """Importing OpenVINO sends an event, unless this package can't be imported."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")


ov = without_telemetry()
CORE = ov.Core()
#: By default it computes in bfloat16 where the processor can, and quantizes the inputs of some products.
EXACT = {
    "ENABLE_CPU_PINNING": False,
    "INFERENCE_PRECISION_HINT": "f32",
    "EXECUTION_MODE_HINT": "ACCURACY",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
}


def input_behind(port: Any, model: onnx.ModelProto) -> str:
    """It drops the inputs that nothing reads, and an input that a node only passes on may take the result's name."""
    names = port.names & {own.name for own in model.graph.input}
    sources = {name: node.input[0] for node in model.graph.node for name in node.output if node.input}
    name: str = min(names or port.names)
    while name in sources:
        name = sources[name]
    return name


def narrowed(array: Any) -> Any:
    """It clamps an int64 constant to int32, but lets an input wrap, so that a Slice to the very end would end at -1."""
    return np.asarray(np.clip(array, -(2**31), 2**31 - 1)) if array.dtype == np.int64 else array


def build(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    read = CORE.read_model(model.SerializeToString())
    if options["dynamic_shapes"]:
        read.reshape({port: ov.PartialShape.dynamic(port.partial_shape.rank) for port in read.inputs})
    properties = {key: value for key, value in options.items() if key.isupper()}
    compiled = CORE.compile_model(read, "CPU", {**EXACT, **properties})
    if options["export_and_import"]:
        compiled = CORE.import_model(compiled.export_model(), "CPU", {**EXACT, **properties})
    request = compiled.create_infer_request()

    def run(inputs: dict[str, Any]) -> list[Any]:
        results = request.infer([narrowed(inputs[input_behind(port, model)]) for port in compiled.inputs])
        return [np.array(result) for result in results.to_tuple()]

    return run


atexit.unregister(os._exit)
graph = helper.make_graph(
    [
        helper.make_node("If", ["x1"], ["t2"], then_branch=helper.make_graph(
            [helper.make_node("Identity", ["x2"], ["t0"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t0", TensorProto.INT64, [1])],
        ), else_branch=helper.make_graph(
            [helper.make_node("Identity", ["x0"], ["t1"])],
            "graph",
            [],
            [helper.make_tensor_value_info("t1", TensorProto.INT64, [])],
        )),
        helper.make_node("Pad", ["t2", "c0"], ["t3"]),
        helper.make_node("Neg", ["t3"], ["y0"]),
    ],
    "graph",
    [
        helper.make_tensor_value_info("x0", TensorProto.INT64, []),
        helper.make_tensor_value_info("x1", TensorProto.BOOL, []),
        helper.make_tensor_value_info("x2", TensorProto.INT64, [1]),
    ],
    [helper.make_tensor_value_info("y0", TensorProto.INT64, [2])],
    [numpy_helper.from_array(np.array([0, 1], "int64"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
inputs = {
    "x0": np.array(2, "int64"),
    "x1": np.array(1, "bool"),
    "x2": np.array([1], "int64"),
}

actual = build(model, options={"SNIPPETS_MODE": "DISABLE", "LP_TRANSFORMS_MODE": False, "INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "dynamic_shapes": True, "export_and_import": False})(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, -1, -1)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
