import ctypes
import os

from onnx.reference import ReferenceEvaluator


class Prepared:
    def __init__(self, model):
        self.model = model

    def run(self, inputs):
        fault = os.environ["FAULT"]
        for descriptor in (1, 2):
            os.write(descriptor, b"\x00\xff noise\n" * 20_000)
        if fault == "segfault":
            ctypes.string_at(0)
        if fault in ("decline", "throw"):
            raise NotImplementedError() if fault == "decline" else ValueError("broken")
        kept = []
        while fault in ("spin", "leak"):
            if fault == "leak":
                kept.append(b"x" * 2**24)
        return ReferenceEvaluator(self.model).run(None, {self.model.graph.input[0].name: inputs[0]})


def prepare(model, device):
    return Prepared(model)
