"""ONNX Runtime's wheel. src/executor/backends/ort-declarations.ts describes it, as it does the Node binding."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import re
import tempfile
from typing import TYPE_CHECKING, Any

import onnxruntime as ort  # type: ignore[import-untyped]

import onnx

if TYPE_CHECKING:
    from collections.abc import Iterator

SHARED = json.loads(os.environ["EQUIFUZZ_ORT_SHARED"])
Level = ort.GraphOptimizationLevel
LEVELS = {
    "disabled": Level.ORT_DISABLE_ALL,
    "basic": Level.ORT_ENABLE_BASIC,
    "extended": Level.ORT_ENABLE_EXTENDED,
    "all": Level.ORT_ENABLE_ALL,
}
INFO, FATAL = 1, 4

# Python's frames say nothing of a crash, and would make it look unlike the same one under Node.
faulthandler.disable()


def session_of(model: bytes | str, options: dict[str, Any]) -> Any:
    """The options have the names of its Python API, and those with a dot are entries of the configuration."""
    settings = ort.SessionOptions()
    for key, value in {**SHARED["no_spinning"], **options}.items():
        if "." in key:
            settings.add_session_config_entry(key, str(value))
        elif hasattr(settings, key):
            setattr(settings, key, LEVELS.get(value, value))
    settings.inter_op_num_threads = 2 if options["parallel"] else 1
    if options["parallel"]:
        settings.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    # After some errors it would quietly try again.
    return ort.InferenceSession(model, settings, providers=["CPUExecutionProvider"], enable_fallback=0)


def make_overridable(graph: onnx.GraphProto) -> None:
    inputs = {port.name for port in graph.input}
    for each in graph.initializer:
        if each.name not in inputs:
            graph.input.append(onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims))


@contextlib.contextmanager
def as_given(model: onnx.ModelProto) -> Iterator[bytes | str]:
    """Its bytes, or its path if it has the note of src/onnx/external-note.ts."""
    if model.doc_string != "external weights":
        yield model.SerializeToString()
        return
    for tensor in onnx.external_data_helper._get_initializer_tensors(model):  # noqa: SLF001
        if len(tensor.dims) > 1 and tensor.raw_data:
            onnx.external_data_helper.set_external_data(tensor, "given.onnx.data")
    with tempfile.TemporaryDirectory(prefix="equifuzz-") as folder:
        onnx.save(model, f"{folder}/given.onnx")
        yield f"{folder}/given.onnx"


def saving_session(model: bytes | str, options: dict[str, Any], kernels: list[str] | None) -> Any:
    with tempfile.TemporaryDirectory(prefix="equifuzz-") as folder:
        path = f"{folder}/model.onnx"
        outside = SHARED["initializers_outside"] if options.get("save_and_load") else {}
        session = session_of(model, {**options, **outside, "optimized_model_filepath": path})
        if kernels is not None:
            nodes = onnx.load(path, load_external_data=False).graph.node
            kernels += [
                own.op_type for own in nodes if re.search(SHARED["fused_kernel"], f"{own.domain}:{own.op_type}")
            ]
        return session_of(path, {**options, "graph_optimization_level": "disabled"}) if outside else session


def build(
    model: onnx.ModelProto,
    options: dict[str, Any],
    disable: list[str],
    log: list[str] | None,
    kernels: list[str] | None,
) -> Any:
    if options["overridable_initializers"]:
        make_overridable(model.graph)
    options = {**options, "log_severity_level": FATAL if log is None else INFO}
    if disable:
        options["optimization.disable_specified_optimizers"] = ";".join(disable)
    with as_given(model) as given:
        saves = kernels is not None or options.get("save_and_load")
        session = saving_session(given, options, kernels) if saves else session_of(given, options)
    if log is not None:
        # The host's standard error is a file, which holds this job's log alone.
        log += re.findall(SHARED["logged_pass"], os.pread(2, os.fstat(2).st_size, 0).decode("latin1"))
    return lambda inputs: session.run(None, inputs)


def describe(error: Exception) -> str:
    """The wheel puts a status code before the words that the Node binding gives."""
    return re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error))


EQUIFUZZ = {
    "version": ort.__version__,
    "build": build,
    "forks": True,
    "libraries": ["onnxruntime_pybind11_state"],
    "keeps_inputs": True,
    "keeps_outputs": True,
    "describe": describe,
    "refuses": lambda line: any(re.search(refusal, line) for refusal in SHARED["refusals"]),
    "stack_of": lambda _: "",
}
