"""onnxoptimizer."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import onnxoptimizer

import onnx

from .onnxoptimizer_shared import AIMS, switches_of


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
SWITCHES = switches_of([*OPTIONAL, *USUAL])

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
    # It leaves alone what it doesn't know, so it declines nothing.
    "probe": lambda _: None,
    "opsets": [7, onnx.defs.onnx_opset_version()],
    "inner_dtypes": ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    "aims": AIMS,
}
