"""onnxsim."""

from __future__ import annotations

import inspect
from importlib.metadata import version
from typing import Any

import onnxsim
from onnxsim.onnx_simplifier import C

import onnx

from .onnxoptimizer_shared import AIMS, switches_of
from .printed import printed_lines

TAKES = inspect.signature(onnxsim.simplify).parameters


def optimize(model: onnx.ModelProto, options: dict[str, Any], disable: list[str]) -> Any:
    settings = {
        "skipped_optimizers": list(disable),
        "skip_constant_folding": "constant_folding" in disable or not options["constant_folding"],
        "skip_shape_inference": "shape_inference" in disable or not options["shape_inference"],
        "extra_optimizers": [name for name in options["passes"].split(",") if name and name not in disable],
        "inline_functions": options["inline_functions"],
        # There are none, and looking for them takes most of a small model's time.
        "import_custom_schemas": False,
    }
    return onnxsim.simplify(model, **{key: value for key, value in settings.items() if key in TAKES})[0]


def matching_passes(model: onnx.ModelProto, options: dict[str, Any]) -> list[str]:
    """Its profile counts how often each rule's pattern matched. A rule may still leave the match alone."""
    with printed_lines(2, "ONNXSIM_PROFILE_PASS_PHASES") as lines:
        optimize(model, options, [])
    unmatched = {row[0] for row in map(str.split, lines) if len(row) == 6 and row[4] == "0"}
    idle = unmatched | (set(OPTIONAL) - set(options["passes"].split(",")))
    return [name for name in SWITCHES if name not in idle]


VERSION = version("onnxsim")
# It registers its own passes on the first call.
optimize(
    onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 13]> g (float x) => (float y) {y = Neg(x)}'),
    {"passes": "", "constant_folding": True, "shape_inference": True, "inline_functions": False},
    [],
)
USUAL = [name for name in getattr(C, "_list_optimizers", list)() if name != "nop"]
#: Of its further passes, those that keep a model's meaning. Most of the rest quantize or prune.
EXACT = """
    adjust_add adjust_slice_and_matmul dilated_conv_to_taps explicit_auto_pad explicit_conv_padding
    fuse_matmul_add_bias_into_gemm_batched fuse_matmul_into_conv fuse_reduce_sum_into_conv gemm_transA_to_transpose
    maxpool_rowmajor_when_indices_unused neg_to_mul pow2_to_mul replace_einsum_with_matmul
    rewrite_deform_conv_to_gather rewrite_gather_over_concat rewrite_gatherelements_to_gather
    rewrite_gathernd_to_gather rewrite_gridsample_to_gather rewrite_implicit_broadcast
    rewrite_scatterelements_to_scatternd rewrite_tensor_scatter_to_scatter_elements
"""
OPTIONAL = [name for name in EXACT.split() if name in getattr(C, "_list_other_optimizers", list)()]
SWITCHES = [*switches_of([*OPTIONAL, *USUAL]), "constant_folding", "shape_inference"]

EQUIFUZZ = {
    "name": "onnxsim",
    "version": VERSION,
    # It folds constants with ONNX Runtime.
    "requirements": [f"onnxsim=={VERSION}", "onnxruntime"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "matching_passes": matching_passes,
    "options": {
        "passes": {
            "default": "",
            "drawn": 0.4,
            "phases": [dict.fromkeys(OPTIONAL, 0.3)],
            "help": "passes to run besides the usual ones",
        },
        "constant_folding": {"default": True, "drawn": 0.1, "help": "compute what depends on constants alone"},
        "shape_inference": {"default": True, "drawn": 0.1, "help": "infer shapes between the rounds"},
        "inline_functions": {"default": False, "drawn": 0.3, "help": "inline local functions first"},
    },
    "passes": SWITCHES,
    "switches": SWITCHES,
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, getattr(C, "max_default_domain_opset_version", onnx.defs.onnx_opset_version)()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        **AIMS,
        "constant_folding": ["partlyFolded", "preparedWeights"],
        "eliminate_loop_with_const_trip_count": ["countedLoop"],
        "eliminate_nop_reduce": ["idleNode"],
        "eliminate_nop_softmax": ["idleNode"],
        "eliminate_optional_get_element": ["questionOfContainer"],
        "eliminate_optional_has_element": ["questionOfContainer"],
        "eliminate_reshape_around_elementwise": ["reshapedElementwise"],
        "eliminate_sequence_at_construct": ["listOfTensors"],
        "eliminate_sequence_length_construct": ["questionOfContainer"],
        "fuse_consecutive_mul": ["scaledTwice"],
        "fuse_consecutive_reduce": ["reducedTwice"],
        "fuse_consecutive_squeeze_unsqueeze": ["axesTwice"],
        "fuse_gelu": ["gelu"],
        "fuse_layer_norm": ["layerNorm"],
        "fuse_lp_normalization": ["dividedByNorm"],
        "fuse_mul_into_conv": ["convScale"],
        "fuse_preceding_mul_into_conv": ["scaledConv"],
        "fuse_rms_norm": ["reciprocalRmsNorm"],
        "fuse_rope": ["rotaryPositions"],
        "rewrite_arg_reduce_select_last_index": ["lastOfLargest"],
        "rewrite_bool_where": ["selectedFlags"],
    },
}
