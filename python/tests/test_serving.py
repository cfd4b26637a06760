import io
import sys
import types
import unittest

import numpy as np
import pytest
from equifuzz_host.arrays import read_arrays, wire_arrays
from equifuzz_host.coverage.collector import Collector
from equifuzz_host.frames import read_frame, write_frame
from equifuzz_host.plugin import Plugin
from equifuzz_host.serving import perform
from equifuzz_host.trace import Trace

from onnx import TensorProto, helper

PORTS = [[helper.make_tensor_value_info(name, TensorProto.INT32, [2])] for name in "xy"]
MODEL = helper.make_model(helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", *PORTS)).SerializeToString()


def plugin_of(**attributes):
    sys.modules["scripted"] = types.ModuleType("scripted")
    vars(sys.modules["scripted"]).update(attributes)
    return Plugin("scripted")


def performed(plugin, payload, **more):
    inputs = [["x", "int32", [2], [len(MODEL), 8]]]
    request = {"model": [0, len(MODEL)], "inputs": inputs, "config": "", "options": {}, "runs": 3, **more}
    return perform(plugin, request, MODEL + np.int32([1, 2]).tobytes(), payload, Trace(more.get("until")), Collector())


def replied(run):
    payload = bytearray()
    reply = performed(plugin_of(EQUIFUZZ={"build": lambda model: run}), payload)
    return {key: read_arrays(reply[key], bytes(payload))["y"].tolist() for key in ("outputs", "rerun") if key in reply}


def test_a_frame_survives_the_wire():
    stream = io.BytesIO()
    write_frame(stream, {"name": "é"}, b"\x00\x01")
    stream.seek(0)
    assert [read_frame(stream), read_frame(stream)] == [({"name": "é"}, b"\x00\x01"), None]


@pytest.mark.parametrize(
    ("dtype", "data", "values"),
    [
        ("bfloat16", b"\x80\x3f\x00\xc0", [1, -2]),
        ("float8e4m3fn", b"\x7e\xb8", [448, -1]),
        ("float8e5m2", b"\x7b\xbc", [57344, -1]),
        ("int4", b"\xf8\x07", [-8, 7]),
        ("uint4", b"\x0f\x00", [15, 0]),
    ],
)
def test_a_narrow_type_survives_the_wire(dtype, data, values):
    wired, payload = [["x", dtype, (2,), [0, len(data)]]], bytearray()
    arrays = read_arrays(wired, data)
    assert arrays["x"].astype(float).tolist() == values
    assert (wire_arrays(arrays, payload), payload) == (wired, data)


def test_writing_to_the_inputs_is_not_taken_for_nondeterminism():
    assert replied(lambda inputs: [np.negative(inputs["x"], out=inputs["x"])]) == {"outputs": [-1, -2]}


def test_a_rerun_that_differs_is_sent():
    results = iter([[1, 1], [1, 1], [1, 2]])
    assert replied(lambda _: [np.int32(next(results))]) == {"outputs": [1, 1], "rerun": [1, 2]}


def test_a_big_endian_output_keeps_its_values():
    assert replied(lambda _: [np.array([1, 258], ">i4")]) == {"outputs": [1, 258]}


class OpNotImplementedError(Exception):
    pass


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (NotImplementedError(), "unsupported"),
        (unittest.SkipTest("no"), "unsupported"),
        (OpNotImplementedError(), "unsupported"),
        (ValueError("dynamic pads are unsupported"), "unsupported"),
        (TypeError("unsupported operand type(s) for +: 'int' and 'NoneType'"), "error"),
        (io.UnsupportedOperation("fileno"), "error"),
        (ValueError("Check failed: ndim == 2"), "error"),
    ],
)
def test_only_deliberate_refusals_are_unsupported(error, kind):
    assert (
        plugin_of(EQUIFUZZ={"build": print, "refuses": lambda text: "unsupported" in text}).failure(error)["kind"]
        == kind
    )


def test_words_alone_are_no_refusal_of_a_module_that_declares_none():
    assert plugin_of(prepare=print).failure(ValueError("it is not supported"))["kind"] == "error"


def test_an_exit_keeps_its_message():
    failure = plugin_of(prepare=print).failure(SystemExit("bad layout"))
    assert (failure["kind"], failure["message"]) == ("crash", "exited with code 1: bad layout")


def test_is_compatible_declines_a_model_before_it_is_prepared():
    with pytest.raises(NotImplementedError):
        performed(plugin_of(prepare=pytest.fail, is_compatible=lambda model, device: False), bytearray())


def test_a_probe_takes_the_place_of_building():
    probed = []
    performed(plugin_of(EQUIFUZZ={"build": pytest.fail, "probe": probed.append}), bytearray(), probe=True)
    assert [model.graph.name for model in probed] == ["g"]


@pytest.mark.parametrize(
    ("until", "reached"),
    [
        ({"stage": "import"}, []),
        ({"stage": "optimize", "pass": "fold"}, ["fold"]),
        ({"stage": "codegen"}, ["fold", "fuse"]),
    ],
)
def test_a_job_stops_after_its_place_even_if_native_code_rewraps_the_stop(until, reached):
    def build(model, trace, log):
        trace.enter("import")
        for name in ("fold", "fuse"):
            try:
                trace.enter("optimize", name)
            except BaseException:
                raise RuntimeError from None
            log.append(name)
        return pytest.fail

    reply = performed(plugin_of(EQUIFUZZ={"build": build}), bytearray(), until=until, logPasses=True)
    assert (reply["stopped"], reply["passes"]) == (True, reached)


def test_a_hook_that_fails_on_an_error_is_no_crash_of_the_compiler():
    failure = plugin_of(EQUIFUZZ={"build": print, "describe": lambda error: error.args[3]}).failure(ValueError("bad"))
    assert (failure["kind"], "IndexError" in failure["message"]) == ("internal", True)


def test_an_output_that_was_never_made_is_named():
    reply = performed(plugin_of(EQUIFUZZ={"build": lambda model: lambda inputs: [None]}), bytearray())
    assert (reply["kind"], reply["message"]) == ("error", "ValueError: the output y was never made")
