"""Runs the worker's jobs, one reply a job."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

import onnx

from .backend import Backend, Job, is_refusal
from .frames import read_frame, write_frame

if TYPE_CHECKING:
    from .backend import Arrays

DTYPES = {"bool", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def read_arrays(wired: list[Any], payload: bytes) -> Arrays:
    return {
        name: np.frombuffer(payload[start : start + length], dtype).reshape(shape).copy()
        for name, dtype, shape, (start, length) in wired
    }


def wire_arrays(arrays: Arrays, payload: bytearray) -> list[Any]:
    wired = []
    for name, array in arrays.items():
        if array.dtype.name not in DTYPES:
            raise TypeError(f"the output {name} has the element type {array.dtype.name}")
        wired.append([name, array.dtype.name, array.shape, [len(payload), array.nbytes]])
        payload += array.tobytes()
    return wired


def perform(backend: Backend, request: dict[str, Any], payload: bytes, reply_payload: bytearray) -> dict[str, Any]:
    start, length = request["model"]
    model = onnx.load_model_from_string(payload[start : start + length])
    names = [output.name for output in model.graph.output]
    flags = {"probe": "probe", "log_passes": "logPasses", "compare_kernels": "compareKernels"}
    job = Job(
        request["config"],
        disable=request.get("disable", ()),
        **{own: bool(request.get(key)) for own, key in flags.items()},
    )
    compiled = backend.compile(model, job)
    if compiled is None:
        return {"kind": "ran", "outputs": []}
    inputs, pristine = read_arrays(request["inputs"], payload), read_arrays(request["inputs"], payload)

    def run() -> Arrays:
        # The same buffers serve every run, but a backend may have written to them.
        for name, array in inputs.items():
            array[...] = pristine[name]
        return {name: np.array(result) for name, result in zip(names, compiled.run(inputs))}

    outputs = run()
    reply: dict[str, Any] = {"kind": "ran", "outputs": wire_arrays(outputs, reply_payload), "passes": compiled.passes}
    for _ in range(request["runs"] - 1):
        again = run()
        if any(again[name].tobytes() != output.tobytes() for name, output in outputs.items()):
            reply["rerun"] = wire_arrays(again, reply_payload)
            break
    if job.compare_kernels and compiled.compare_kernels:
        reply["kernel"] = compiled.compare_kernels(pristine)
    return reply


def serve(backend: Backend, requests: BinaryIO, replies: BinaryIO) -> None:
    while frame := read_frame(requests):
        header, payload = frame
        for request in header["jobs"]:
            # Standard error is a file that only tells a crash's cause, so it is kept short.
            with contextlib.suppress(OSError):
                os.ftruncate(2, 0)
            reply_payload = bytearray()
            try:
                reply = perform(backend, request, payload, reply_payload)
            except Exception as error:
                message = backend.describe(error)
                reply = {"kind": "unsupported" if is_refusal(error, message) else "error", "message": message[:2000]}
            write_frame(replies, reply, bytes(reply_payload))
