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
WISHED = {
    "ENABLE_CPU_PINNING": False,
    "INFERENCE_PRECISION_HINT": "f32",
    "EXECUTION_MODE_HINT": "ACCURACY",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
}
EXACT = {key: value for key, value in WISHED.items() if key in CORE.get_property("CPU", "SUPPORTED_PROPERTIES")}


def places_of(ports: list[Any], model: onnx.ModelProto) -> list[int]:
    """Its ports keep their order, but not their names. Older releases drop those that nothing reads."""
    if len(ports) == len(model.graph.input):
        return list(range(len(ports)))
    whole = onnx.load_from_string(model.SerializeToString())
    whole.graph.output.extend(model.graph.input)
    every = CORE.read_model(whole.SerializeToString()).inputs
    return [[bool(port.names & own.names) for own in every].index(True) for port in ports]


def narrowed(array: Any) -> Any:
    """It clamps an int64 constant to int32, but lets an input wrap, so that a Slice to the very end would end at -1."""
    return np.asarray(np.clip(array, -(2**31), 2**31 - 1)) if array.dtype == np.int64 else array


def build(model: onnx.ModelProto, options: dict[str, Any]) -> Any:
    read = CORE.read_model(model.SerializeToString())
    places = places_of(read.inputs, model)
    if options["dynamic_shapes"]:
        read.reshape({port: ov.PartialShape.dynamic(port.partial_shape.rank) for port in read.inputs})
    # ENABLE is a default, which older releases don't take by name.
    properties = {key: value for key, value in options.items() if key.isupper() and value != "ENABLE"}
    compiled = CORE.compile_model(read, "CPU", {**EXACT, **properties})
    if options["export_and_import"]:
        compiled = CORE.import_model(compiled.export_model(), "CPU", {**EXACT, **properties})
    request = compiled.create_infer_request()

    def run(inputs: dict[str, Any]) -> list[Any]:
        results = request.infer([narrowed(list(inputs.values())[at]) for at in places])
        return [np.array(result) for result in results.to_tuple()]

    return run


@contextlib.contextmanager
def around_build(log: list[str] | None) -> Iterator[None]:
    if log is None:
        yield
        return
    with printed_lines(1, "OV_ENABLE_PROFILE_PASS") as lines:
        yield
    # A row has a pass, its time, and a plus if it changed the model.
    names = [row[0].rpartition("::")[2] for row in map(str.split, lines) if len(row) == 3 and row[2] == "+"]
    log += [name for name in names if name in PASSES]


#: Of the rest, some report a change for any model, and most match what no ONNX model has.
PASSES = """
    AbsSinking AlignEltwiseInputRanks AlignMatMulInputRanks BroadcastElementwiseFusion BroadcastTransition
    CommonDecompositions CommonEliminations CommonFusions ConcatFusion ConcatReduceFusion ConcatToBroadcast
    ConstantFolding ConvertBroadcast3 ConvertMatMulToFC ConvertPrecision ConvertQuantizeDequantize
    ConvertSequenceToTensorIterator ConvertTileToSeqTiles ConvertToLeakyRelu ConvertToPowerStatic ConvertToSwishCPU
    EliminateConvert EliminateGatherUnsqueeze EliminateLoopInputsOutputs EliminateScatterUpdate
    FakeQuantizeDecomposition FakeQuantizeFusions FullyConnectedBiasFusion GatherNopElimination
    GroupedSliceToVSplitOptimization LinOpSequenceFusion MoveEltwiseUpThroughDataMov MulAddToFMA MultiplyFusions
    NopElimination PullThroughReduce PushConstantToSubgraph RMSFusion RemoveConcatZeroDimInput ReshapeOptimizations
    ReshapeSequenceFusion SimplifyGatherShapeOf SimplifySecondInputOfReshape SliceSequenceToSingleSlice
    SwapConvertTranspose TransposeFuse TransposeMatMul TransposeSinking TransposeToReshape UnrollIf
    UselessSliceEraser
""".split()  # noqa: SIM905
#: The lines that only say where an exception passed through.
PREAMBLE = re.compile(r"Exception from \S+$|Check '.*' failed at \S+$|While validating |FrontEnd API failed with \w+:$")
#: The cause may follow this on the same line.
IMPORTED_NODE = re.compile(r"While validating ONNX node '<.*?>':")
#: The words in which it says, on purpose, that it doesn't implement something.
REFUSAL = re.compile(
    r"No conversion rule found|Unknown activation function|must be static|element type must be|one of the supported"
    r"|(not|n't) (yet |currently )*(supported|implemented)|\bunsupported\b"
    r"|(does|do) ?(not|n't) (yet )?support|\bonly supports?\b|supports? only|\bonly\b.{0,80}\bsupported",
    re.IGNORECASE,
)


def describe(error: Exception) -> str:
    lines = [line.strip() for line in IMPORTED_NODE.sub("", str(error)).splitlines() if line.strip()]
    telling = [line for line in lines if not PREAMBLE.match(line)]
    # A pass that fails first prints the whole node that it had matched.
    text = re.sub(r"END: node: .* CALLBACK HAS THROWN: ", "", " ".join(telling or lines[-1:]))
    # The importer lists every node that failed, with its opset, and ends with a summary of what it has said.
    found = re.search(r"Failed operations detailed log: -- (\w+)-\d+ with a message:(.*?)(?: -- | Summary: )", text)
    return f"importing {found[1]}:{found[2]}" if found else text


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
    # It numbers the nodes that it makes, and may run a node's name into its next word, or into an address.
    "noise": [r"0x[\da-f]{8,}", r"\b\w*_\d+\w*", r"\b[a-z]{1,2}\d+(?=[A-Z])", r" Summary: .*"],
    "passes": PASSES,
    "configs": {"plain": {"SNIPPETS_MODE": "DISABLE"}, "default": {}},
    "options": {
        "SNIPPETS_MODE": {
            "default": "ENABLE",
            "values": ["ENABLE", "DISABLE"],
            "help": "generate one kernel for a run of elementwise nodes",
        },
        "LP_TRANSFORMS_MODE": {"default": False, "help": "run quantized subgraphs on integer kernels"},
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
    "lossy": [
        {
            "cure": {"LP_TRANSFORMS_MODE": False},
            "text": "Its integer kernels merge scales, and without VNNI their products saturate or lose a bit.",
        }
    ],
    "arithmetic": {
        "narrowed": {"float64": "float32", "int64": "int32", "uint64": "int32", "uint32": "int32"},
        "clampsNarrowed": True,
        "shiftsBeforeRounding": True,
        # Its kernel adds a multiple of log 2 to a logarithm, and the two cancel for arguments down to -88.
        "approximate": {"Softplus": {"absolute": 2e-5}},
    },
}
