"""onnxoptimizer."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import onnxoptimizer

import onnx


def optimize(model: onnx.ModelProto, options: dict[str, Any], disable: list[str]) -> Any:
    passes = [*options["passes"].split(","), *onnxoptimizer.get_fuse_and_elimination_passes()]
    kept = [name for name in passes if name and name not in disable]
    return onnxoptimizer.optimize(model, kept, fixed_point=options["fixed_point"])


VERSION = version("onnxoptimizer")
USUAL = [name for name in onnxoptimizer.get_fuse_and_elimination_passes() if name != "nop"]
#: The others that it has rename or retype a model's ports, split it, or leave ONNX on purpose.
OPTIONAL = [
    name
    for name in ("adjust_add", "adjust_slice_and_matmul", "replace_einsum_with_matmul", "set_unique_name_for_nodes")
    if name in onnxoptimizer.get_available_passes()
]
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
SWITCHES = [*NARROW, *(name for name in BROAD if name in USUAL)]

EQUIFUZZ = {
    "name": "onnxoptimizer",
    "version": VERSION,
    "requirements": [f"onnxoptimizer=={VERSION}"],
    "optimize": optimize,
    "inline": True,
    "forks": True,
    "options": {
        "passes": {
            "default": "",
            "drawn": 0.5,
            "phases": [dict.fromkeys(OPTIONAL, 0.5)],
            "help": "passes to run before the usual ones",
        },
        "fixed_point": {"default": False, "drawn": 0.3, "help": "repeat the passes until nothing changes"},
    },
    "passes": SWITCHES,
    "switches": SWITCHES,
    "narrow_switches": NARROW,
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": {
        "eliminate_nop_monotone_argmax": ["monotoneThenArgMax"],
        "eliminate_nop_with_unit": ["unitOperand"],
        "eliminate_nop_dropout": ["idleNode"],
        "eliminate_nop_pad": ["idleNode"],
        "eliminate_nop_split": ["idleNode"],
        "eliminate_slice_after_shape": ["partOfShape"],
        "eliminate_shape_gather": ["partOfShape"],
        "eliminate_consecutive_idempotent_ops": ["sameTwice"],
        "fuse_consecutive_squeezes": ["axesTwice"],
        "fuse_consecutive_unsqueezes": ["axesTwice"],
        "fuse_consecutive_log_softmax": ["logOfSoftmax"],
        "fuse_consecutive_reduce_unsqueeze": ["reduceThenUnsqueeze"],
        "fuse_consecutive_slices": ["slicesOfOtherAxes"],
        "fuse_pad_into_pool": ["filledPadThenWindow"],
        "fuse_qkv": ["threeProjections"],
        "replace_einsum_with_matmul": ["productAsEinsum"],
        "adjust_slice_and_matmul": ["sliceThenMatMul"],
    },
}
