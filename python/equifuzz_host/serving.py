"""Runs the worker's jobs, one reply a job."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from .arrays import read_arrays, wire_arrays
from .frames import read_frame, write_failure, write_frame
from .models import loaded
from .plugin import Plugin, call
from .trace import Trace

if TYPE_CHECKING:
    from .arrays import Arrays
    from .coverage.collector import Collector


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
        if unmade := [name for name, result in own.items() if result is None]:
            raise ValueError(f"the output {unmade[0]} was never made")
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
    plugin: Plugin,
    request: dict[str, Any],
    payload: bytes,
    reply_payload: bytearray,
    trace: Trace,
    collector: Collector,
) -> dict[str, Any]:
    model, names = loaded(request, payload)
    log: list[str] | None = [] if request.get("logPasses") else None
    kernels: list[str] | None = [] if request.get("listKernels") else None
    offered = {"config": request["config"], "options": request["options"], "disable": request.get("disable", [])}
    if request.get("probe") and "probe" in plugin.declared:
        call(plugin.declared["probe"], model, **offered)
        return {"kind": "ran", "outputs": []}
    if plugin.role == "optimize":
        # It needs ONNX, which a backend that has a language may lack.
        from .optimizing import optimized

        reply_payload += optimized(plugin, model, log, offered, collector)
        return {"kind": "ran", "outputs": [], "optimized": [0, len(reply_payload)], "passes": log or []}
    if "blamed" in request:
        inputs = read_arrays(request["inputs"], payload)
        evidence = call(plugin.declared["evidence"], model, inputs, blamed=request["blamed"], **offered)
        return {"kind": "ran", "outputs": [], "evidence": {key: part for key, part in evidence.items() if part}}
    try:
        compiled = plugin.compile(model, log=log, kernels=kernels, trace=trace, **offered)
        if trace.place or request.get("traced"):
            trace.enter("run")
        # A backend may compile only once it sees its inputs.
        runs, results, imports = Runs(plugin, compiled, names, payload), [], set()
        for wired in [*request.get("earlier", []), request["inputs"]]:
            results.append(runs.result(wired, request["runs"], reply_payload))
            imports.add(trace.imports)
    except BaseException:
        if not trace.has_stopped:
            raise
    if trace.has_stopped:
        return {"kind": "ran", "outputs": [], "stopped": True, "passes": log or []}
    reply = results.pop()
    if results:
        reply["earlier"] = results
    if reply["kind"] == "ran":
        reply["passes"] = log or []
        # What it has compiled anew may round otherwise than what ran the same data before.
        if len(imports) > 1:
            reply["mayVary"] = True
        if kernels is not None:
            reply["kernels"] = kernels
        if request.get("compareKernels"):
            inputs = read_arrays(request["inputs"], payload)
            if kernel := call(plugin.declared["compare_kernels"], model, inputs, **offered):
                reply["kernel"] = kernel
    return reply


def answer(
    plugin: Plugin, collector: Collector, request: dict[str, Any], payload: bytes, reply_payload: bytearray
) -> dict[str, Any]:
    trace = Trace(request.get("until"))
    try:
        reply = perform(plugin, request, payload, reply_payload, trace, collector)
    except (Exception, SystemExit) as error:
        reply = plugin.failure(error)
    for result in [reply, *reply.get("earlier", [])]:
        if result["kind"] != "ran" and trace.place:
            result["place"] = trace.place
    return reply


def covering(plugin: Plugin, collector: Collector, request: dict[str, Any], *payloads: Any) -> dict[str, Any]:
    try:
        collector.begin([] if request["covers"] is True else request["covers"])
        return {**answer(plugin, collector, request, *payloads), "reached": collector.end()}
    except Exception as error:
        return {"kind": "internal", "message": f"{type(error).__name__}: {error} (while collecting coverage)"}


def serve(plugin: Plugin, collector: Collector, requests: BinaryIO, replies: BinaryIO) -> None:
    while frame := read_frame(requests):
        header, payload = frame
        if "jobs" not in header:
            try:
                write_frame(
                    replies, collector.attach(header["attach"]) if "attach" in header else collector.described()
                )
            except Exception as error:
                write_failure(replies, error)
            continue
        collector.settle(header.get("settled", []))
        for request in header["jobs"]:
            # Standard error is a file that only tells a crash's cause, so it is kept short.
            with contextlib.suppress(OSError):
                os.ftruncate(2, 0)
            reply_payload = bytearray()
            respond = answer if request.get("covers", False) is False else covering
            reply = respond(plugin, collector, request, payload, reply_payload)
            write_frame(replies, reply, bytes(reply_payload))
