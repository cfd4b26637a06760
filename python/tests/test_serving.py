import io

import numpy as np
import pytest
from equifuzz_host.backend import Compiled, is_refusal
from equifuzz_host.frames import read_frame, write_frame
from equifuzz_host.serving import perform, read_arrays

from onnx import TensorProto, helper

PORTS = [[helper.make_tensor_value_info(name, TensorProto.INT32, [2])] for name in "xy"]
MODEL = helper.make_model(helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", *PORTS)).SerializeToString()


class Scripted:
    def __init__(self, run):
        self.run = run

    def compile(self, model, job):
        return Compiled(self.run)


def replied(run):
    request = {"model": [0, len(MODEL)], "inputs": [["x", "int32", [2], [len(MODEL), 8]]], "config": "", "runs": 3}
    payload = bytearray()
    reply = perform(Scripted(run), request, MODEL + np.int32([1, 2]).tobytes(), payload)
    return {key: read_arrays(reply[key], bytes(payload))["y"].tolist() for key in ("outputs", "rerun") if key in reply}


def test_a_frame_survives_the_wire():
    stream = io.BytesIO()
    write_frame(stream, {"name": "é"}, b"\x00\x01")
    stream.seek(0)
    assert [read_frame(stream), read_frame(stream)] == [({"name": "é"}, b"\x00\x01"), None]


def test_writing_to_the_inputs_is_not_taken_for_nondeterminism():
    assert replied(lambda inputs: [np.negative(inputs["x"], out=inputs["x"])]) == {"outputs": [-1, -2]}


def test_a_rerun_that_differs_is_sent():
    results = iter([[1, 1], [1, 1], [1, 2]])
    assert replied(lambda _: [np.int32(next(results))]) == {"outputs": [1, 1], "rerun": [1, 2]}


@pytest.mark.parametrize(
    ("message", "refuses"),
    [("Dynamic pads are not supported yet.", True), ("k must be a constant", True), ("Check failed: ndim == 2", False)],
)
def test_only_deliberate_refusals_are_unsupported(message, refuses):
    assert is_refusal(ValueError(), message) is refuses
