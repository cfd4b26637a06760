"""The plug-in for tiny.c, whose library TINY_LIBRARY names."""

import ctypes
import os

import numpy as np

from onnx import TensorProto, numpy_helper

OPS = ["Identity", "Neg", "Abs", "Add", "Sub", "Mul"]
tiny = ctypes.CDLL(os.environ["TINY_LIBRARY"])


def build(model):
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    types = {port.type.tensor_type.elem_type for port in graph.input} | {each.data_type for each in graph.initializer}
    if types != {TensorProto.FLOAT} or any(node.op_type not in OPS or node.domain for node in graph.node):
        raise NotImplementedError()
    given = list(dict.fromkeys([*(port.name for port in graph.input), *constants]))
    names = [*given, *(node.output[0] for node in graph.node)]
    steps = np.int32([[OPS.index(n.op_type), names.index(n.input[0]), names.index(n.input[-1])] for n in graph.node])
    if tiny.tiny_optimize(steps.ctypes, len(steps), len(given)) < 0:
        raise ValueError("a node reads what comes after it")

    def run(inputs):
        values = [{**constants, **inputs}[name] for name in given]
        for op, *operands in steps.tolist():
            x, y = (np.array(each, order="C") for each in np.broadcast_arrays(*(values[at] for at in operands)))
            values.append(np.empty_like(x))
            tiny.tiny_run(op, x.ctypes, y.ctypes, values[-1].ctypes, x.size)
        return [values[names.index(port.name)] for port in graph.output]

    return run


EQUIFUZZ = {"build": build, "libraries": [os.environ["TINY_LIBRARY"]], "opsets": [18, 18], "dtypes": ["float32"]}
