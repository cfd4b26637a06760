"""onnxsim."""

from __future__ import annotations

import inspect
from importlib.metadata import version
from typing import Any

import onnxsim
from onnxsim.onnx_simplifier import C

import onnx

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
#: These mostly prepare for the others, or tidy up after them.
BROAD = [
    "eliminate_common_subexpression",
    "eliminate_duplicate_initializer",
    "eliminate_identity",
    "eliminate_unused_initializer",
    "eliminate_deadend",
    "extract_constant_to_initializer",
]
#: Blame takes the first that cures, and removing an idle node often just brings another pass's pattern together.
NARROW = sorted((name for name in [*OPTIONAL, *USUAL] if name not in BROAD), key=lambda name: "_nop_" in name)
SWITCHES = [*NARROW, *(name for name in BROAD if name in USUAL), "constant_folding", "shape_inference"]

EQUIFUZZ = {
    "name": "onnxsim",
    "version": VERSION,
    "requirements": [f"onnxsim=={VERSION}"],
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
    "narrow_switches": NARROW,
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, getattr(C, "max_default_domain_opset_version", onnx.defs.onnx_opset_version)()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "constant_folding": ["partlyFolded"],
        "eliminate_nop_monotone_argmax": ["monotoneThenArgMax"],
        "eliminate_nop_with_unit": ["unitOperand"],
        "eliminate_nop_dropout": ["idleNode"],
        "eliminate_nop_reduce": ["idleNode"],
        "eliminate_nop_softmax": ["idleNode"],
        "eliminate_slice_after_shape": ["partOfShape"],
        "eliminate_consecutive_idempotent_ops": ["sameTwice"],
        "eliminate_reshape_around_elementwise": ["reshapedElementwise"],
        "fuse_consecutive_squeeze_unsqueeze": ["axesTwice"],
        "fuse_consecutive_log_softmax": ["logOfSoftmax"],
        "fuse_consecutive_reduce": ["sameTwice"],
        "fuse_consecutive_reduce_unsqueeze": ["reduceThenUnsqueeze"],
        "fuse_consecutive_slices": ["slicesOfOtherAxes"],
        "fuse_lp_normalization": ["dividedByNorm"],
        "fuse_pad_into_pool": ["filledPadThenWindow"],
        "fuse_qkv": ["threeProjections"],
        "replace_einsum_with_matmul": ["productAsEinsum"],
        "adjust_slice_and_matmul": ["sliceThenMatMul"],
    },
}
