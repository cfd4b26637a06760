"""OpenVINO with its CPU plug-in."""

from __future__ import annotations

import contextlib
import importlib
import re
import sys
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

import onnx

from .printed import printed_lines

if TYPE_CHECKING:
    from collections.abc import Iterator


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
        # It drops the inputs that nothing reads.
        results = request.infer({port: inputs[name] for port in compiled.inputs for name in port.names & inputs.keys()})
        return [np.array(result) for result in results.to_tuple()]

    return run


@contextlib.contextmanager
def around_build(log: list[str] | None) -> Iterator[None]:
    with printed_lines(1, "OV_ENABLE_PROFILE_PASS") if log is not None else contextlib.nullcontext([]) as lines:
        yield
    if log is not None:
        # A row has a pass, its time, and a plus if it changed the model.
        rows = [row for row in map(str.split, lines) if len(row) == 3 and row[2] == "+"]
        log += [row[0].rpartition("::")[2] for row in rows]


#: The lines that only say where an exception passed through.
PREAMBLE = re.compile(r"Exception from \S+$|Check '.*' failed at \S+$|While validating |FrontEnd API failed with \w+:$")
#: The words in which it says, on purpose, that it doesn't implement something.
REFUSAL = re.compile(
    r"No conversion rule found|(not|n't) (yet |currently )*(supported|implemented)|\bunsupported\b"
    r"|(does|do) ?(not|n't) (yet )?support|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported",
    re.IGNORECASE,
)


def describe(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    telling = [line for line in lines if not PREAMBLE.match(line)]
    return " ".join(telling or lines[-1:])


VERSION = version("openvino")

EQUIFUZZ = {
    "name": "openvino",
    "version": VERSION,
    "requirements": [f"openvino=={VERSION}"],
    "build": build,
    "inline": True,
    "forks": True,
    "around_build": around_build,
    "probe": lambda model: CORE.read_model(model.SerializeToString()),
    "describe": describe,
    "refuses": REFUSAL.search,
    "configs": {"plain": {"SNIPPETS_MODE": "DISABLE", "LP_TRANSFORMS_MODE": False}, "default": {}},
    "options": {
        "SNIPPETS_MODE": {
            "default": "ENABLE",
            "values": ["ENABLE", "DISABLE"],
            "help": "generate one kernel for a run of elementwise nodes",
        },
        "LP_TRANSFORMS_MODE": {"default": True, "help": "run quantized subgraphs on integer kernels"},
        "INFERENCE_NUM_THREADS": {"default": 1, "values": [1, 4], "drawn": 0.05, "races": True, "help": "threads"},
        "PERFORMANCE_HINT": {
            "default": "LATENCY",
            "values": ["LATENCY", "THROUGHPUT"],
            "drawn": 0.1,
            "help": "what to plan its streams for",
        },
        "dynamic_shapes": {"default": False, "drawn": 0.15, "help": "compile for inputs of any size"},
        "export_and_import": {"default": False, "drawn": 0.1, "help": "export the compiled model, and import it again"},
    },
    "arithmetic": {
        "narrowed": {"float64": "float32", "int64": "int32", "uint64": "int32", "uint32": "int32"},
    },
}
