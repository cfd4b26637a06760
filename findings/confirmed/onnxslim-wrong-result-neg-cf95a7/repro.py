# wrong-result-neg-cf95a7: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy onnx onnxslim==0.1.98 onnxruntime
from __future__ import annotations

import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


import onnxslim


def optimize(model: onnx.ModelProto, options: dict[str, Any], disable: list[str]) -> Any:
    skipped = [*disable, *(name for name, is_on in options.items() if not is_on)]
    return onnxslim.slim(
        model, skip_optimizations=skipped, skip_fusion_patterns=skipped, no_shape_infer="shape_inference" in skipped
    )


def runtime_for(model):
    import onnx.reference
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), settings)
    except Exception as error:
        if not any(words in str(error) for words in ["NOT_IMPLEMENTED", "official support", "IR version"]):
            raise
        return onnx.reference.ReferenceEvaluator(model)


def flaw_of(model, inputs):
    """What ONNX's checker says of the model, given these inputs."""
    sized = onnx.load_from_string(model.SerializeToString())
    for port in sized.graph.input:
        if port.name in inputs:
            dims, shape = port.type.tensor_type.shape.dim, inputs[port.name].shape
            if len(dims) != len(shape):
                return f"the input {port.name} has rank {len(dims)}"
            for dim, size in zip(dims, shape):
                dim.dim_value = size
            sized.graph.initializer.append(numpy_helper.from_array(inputs[port.name], port.name))
    try:
        onnx.checker.check_model(sized, full_check=True)
    except Exception as error:
        return error


def build(model, **settings):
    optimized = optimize(onnx.load_from_string(model.SerializeToString()), **settings)
    if isinstance(optimized, bytes):
        optimized = onnx.load_from_string(optimized)
    print(onnx.printer.to_text(optimized.graph)[:2000])

    def run(inputs):
        if (flaw := flaw_of(optimized, inputs)) and not flaw_of(model, inputs):
            sys.exit(f"the optimized model is invalid: {flaw}")
        fed = {port.name: inputs[port.name] for port in optimized.graph.input if port.name in inputs}
        return runtime_for(optimized).run([port.name for port in model.graph.output], fed)

    return run


atexit.unregister(os._exit)
graph = helper.make_graph(
    [
        helper.make_node("Neg", ["c0"], ["t0"]),
        helper.make_node("Neg", ["t0"], ["t1"]),
        helper.make_node("Neg", ["t1"], ["y0"]),
    ],
    "graph",
    [],
    [helper.make_tensor_value_info("y0", TensorProto.FLOAT, [])],
    [numpy_helper.from_array(np.array(1.5, "float32"), "c0")],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
inputs = {}

actual = build(model, options={"constant_folding": False, "graph_fusion": True, "dead_node_elimination": True, "subexpression_elimination": True, "weight_tying": True, "shape_inference": True}, disable=[])(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, -1.5, -1.5)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
