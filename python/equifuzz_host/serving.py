"""Runs the worker's jobs, one reply a job."""

from __future__ import annotations

import contextlib
import importlib
import os
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

import onnx

from .frames import read_frame, write_frame
from .optimizing import optimized
from .plugin import Plugin, call
from .trace import Trace

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import NDArray

    Arrays = Mapping[str, NDArray[Any]]

DTYPES = {"bool", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# The types that NumPy lacks, by their names in ml_dtypes: the name on the wire, and the type that holds them there.
NARROW = {
    "bfloat16": ("bfloat16", "uint16"),
    "float8_e4m3fn": ("float8e4m3fn", "uint8"),
    "float8_e5m2": ("float8e5m2", "uint8"),
    "int4": ("int4", "int8"),
    "uint4": ("uint4", "uint8"),
}


def recast(array: NDArray[Any], dtype: Any, narrow: str) -> NDArray[Any]:
    """A narrow float travels as its bits, and a 4-bit integer as its value."""
    return array.astype(dtype) if narrow.endswith("4") else array.view(dtype)


def read_array(data: bytes, dtype: str) -> NDArray[Any]:
    for narrow, (wired, holder) in NARROW.items():
        if wired == dtype:
            return recast(np.frombuffer(data, holder), getattr(importlib.import_module("ml_dtypes"), narrow), narrow)
    return np.frombuffer(data, dtype)


def read_arrays(wired: list[Any], payload: bytes) -> Arrays:
    return {
        name: read_array(payload[start : start + length], dtype).reshape(shape).copy()
        for name, dtype, shape, (start, length) in wired
    }


def wire_arrays(arrays: Arrays, payload: bytearray) -> list[Any]:
    wired = []
    for name, given in arrays.items():
        array, dtype = given, given.dtype.name
        if dtype in NARROW:
            array, dtype = recast(given, NARROW[dtype][1], dtype), NARROW[dtype][0]
        elif dtype not in DTYPES:
            raise TypeError(f"the output {name} has the element type {dtype}")
        wired.append([name, dtype, array.shape, [len(payload), array.nbytes]])
        payload += array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return wired


def differ(first: Arrays, second: Arrays) -> bool:
    return any(np.asarray(second[name]).tobytes() != array.tobytes() for name, array in first.items())


class BrokenPromiseError(Exception):
    """Its message begins as BROKEN_PROMISE does in src/executor/host/frames.ts."""


class Runs:
    """The runs of one compiled model."""

    def __init__(self, plugin: Plugin, compiled: Any, names: list[str], payload: bytes) -> None:
        self.plugin, self.compiled, self.names, self.payload = plugin, compiled, names, payload
        # A data set that runs again has the same buffers, as their alignment may decide the order of a sum.
        self.buffers: dict[str, Arrays] = {}
        self.previous: tuple[Arrays, Arrays] = ({}, {})

    def run(self, wired: list[Any]) -> Arrays:
        pristine = read_arrays(wired, self.payload)
        inputs = self.buffers.setdefault(repr(wired), read_arrays(wired, self.payload))
        # A backend that may write to its inputs must not be blamed on the next run's results.
        for name, array in inputs.items():
            array[...] = pristine[name]
        own = dict(zip(self.names, self.compiled(inputs)))
        previous, self.previous = self.previous, ({name: np.array(result) for name, result in own.items()}, own)
        if self.plugin.declared.get("keeps_inputs") and differ(pristine, inputs):
            raise BrokenPromiseError("a run changed its inputs")
        if self.plugin.declared.get("keeps_outputs") and differ(*previous):
            raise BrokenPromiseError("a run changed the outputs of the run before")
        return self.previous[0]

    def result(self, wired: list[Any], runs: int, reply_payload: bytearray) -> dict[str, Any]:
        try:
            outputs = self.run(wired)
            result = {"kind": "ran", "outputs": wire_arrays(outputs, reply_payload)}
            for _ in range(runs - 1):
                if differ(outputs, again := self.run(wired)):
                    return {**result, "rerun": wire_arrays(again, reply_payload)}
            return result
        except BrokenPromiseError as error:
            return {"kind": "error", "message": str(error)}
        except (Exception, SystemExit) as error:
            return {**self.plugin.failure(error)}


def perform(
    plugin: Plugin, request: dict[str, Any], payload: bytes, reply_payload: bytearray, trace: Trace
) -> dict[str, Any]:
    start, length = request["model"]
    model = onnx.load_model_from_string(payload[start : start + length])
    names = [output.name for output in model.graph.output]
    log: list[str] | None = [] if request.get("logPasses") else None
    offered = {"config": request["config"], "options": request["options"], "disable": request.get("disable", [])}
    if request.get("probe") and "probe" in plugin.declared:
        call(plugin.declared["probe"], model, **offered)
        return {"kind": "ran", "outputs": []}
    if plugin.role == "optimize":
        reply_payload += optimized(plugin, model, log, offered)
        return {"kind": "ran", "outputs": [], "optimized": [0, len(reply_payload)], "passes": log or []}
    if "blamed" in request:
        inputs = read_arrays(request["inputs"], payload)
        evidence = call(plugin.declared["evidence"], model, inputs, blamed=request["blamed"], **offered)
        return {"kind": "ran", "outputs": [], "evidence": {key: part for key, part in evidence.items() if part}}
    try:
        compiled = plugin.compile(model, log=log, trace=trace, **offered)
        if trace.place or request.get("traced"):
            trace.enter("run")
    except BaseException:
        if not trace.has_stopped:
            raise
        return {"kind": "ran", "outputs": [], "stopped": True, "passes": log or []}
    runs = Runs(plugin, compiled, names, payload)
    results = [
        runs.result(wired, request["runs"], reply_payload) for wired in [*request.get("earlier", []), request["inputs"]]
    ]
    reply = results.pop()
    if results:
        reply["earlier"] = results
    if reply["kind"] == "ran":
        reply["passes"] = log or []
        if request.get("compareKernels"):
            inputs = read_arrays(request["inputs"], payload)
            if kernel := call(plugin.declared["compare_kernels"], model, inputs, **offered):
                reply["kernel"] = kernel
    return reply


def serve(plugin: Plugin, requests: BinaryIO, replies: BinaryIO) -> None:
    while frame := read_frame(requests):
        header, payload = frame
        for request in header["jobs"]:
            # Standard error is a file that only tells a crash's cause, so it is kept short.
            with contextlib.suppress(OSError):
                os.ftruncate(2, 0)
            reply_payload, trace = bytearray(), Trace(request.get("until"))
            try:
                reply = perform(plugin, request, payload, reply_payload, trace)
            except (Exception, SystemExit) as error:
                reply = plugin.failure(error)
            for result in [reply, *reply.get("earlier", [])]:
                if result["kind"] != "ran" and trace.place:
                    result["place"] = trace.place
            write_frame(replies, reply, bytes(reply_payload))
