"""torch.compile on the CPU, with eager mode as the unoptimized configuration."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import traceback
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import torch_build
from .torch_watch import GRAPH_PASSES, TRACES, WATCH

# A pool of compilers would outlive a fork, and a cache of graphs would hide passes and switches.
torch._inductor.config.compile_threads = 1
torch._functorch.config.enable_autograd_cache = False

# Dynamo with nothing after it, which tells its faults from AOTAutograd's.
torch._dynamo.register_backend(lambda graph, _: graph.forward, name="dynamo")

OPTIONS: dict[str, dict[str, Any]] = {
    "dynamic": {"default": False, "drawn": 0.15, "help": "compile for any sizes at once, not when one has changed"},
    "capture_data_dependent": {
        "default": False,
        "drawn": 0.15,
        "help": "keep item() and shapes that depend on data in the graph, where it would break",
    },
    "memory_planning": {"default": False, "drawn": 0.03, "help": "put buffers into a few pools"},
    "cpp_wrapper": {"default": False, "help": "call the kernels from C++, not from Python"},
    "threads": {"default": 1, "values": [1, 4], "drawn": 0.05, "races": True, "help": "threads"},
}


def use_own_cache() -> None:
    """Inductor keys a kernel by its text and not by its headers, so no other process may have compiled it."""
    scratch = Path(os.environ["EQUIFUZZ_SCRATCH"])
    own = scratch / str(os.getpid())
    if not own.exists():
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(mode=0o700)
        own.mkdir()
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(own)


def warm_up() -> None:
    """The first run loads Inductor, tries the processor's vectors, and finds or builds its precompiled header."""
    model = {"program": lambda x: x.exp() + x, "call": lambda compiled, x: ([compiled(x)], [])}
    options = {name: option["default"] for name, option in OPTIONS.items()}
    torch_build.build(model, "inductor", options, [])({"x": np.zeros(37, "float32")})


def build(
    model: dict[str, Any], config: str, options: dict[str, Any], disable: list[str], log: list[str] | None, trace: Any
) -> Any:
    use_own_cache()
    WATCH.begin(trace, log)
    # Only Inductor has stages that are worth sparing.
    if trace and config != "inductor":
        trace.insist()
    return torch_build.build(model, config, options, disable)


def evidence(
    model: dict[str, Any], inputs: dict[str, Any], config: str, options: dict[str, Any], blamed: dict[str, Any]
) -> dict[str, Any]:
    if config == "eager" or blamed["verdict"] in ("crash", "hang"):
        return {}

    def results(backend: str) -> list[bytes] | None:
        with contextlib.suppress(Exception):
            return [result.tobytes() for result in build(model, backend, options, [], [], None)(inputs)]
        return None

    if config == "aot_eager":
        return {"stage": "import" if results("dynamo") == results(config) else "optimize"}
    results(config)
    before, after = WATCH.changes.get(blamed.get("pass", ""), (None, None))
    code = re.sub(r'(?m)^(# kernel path|#include "/).*\n|\ndef get_args\(\)[\s\S]*', "", "".join(WATCH.code[:1]))
    stage = "codegen" if "vectorization" in blamed.get("pass", "") else None
    return {"stage": stage, "before": before, "after": after, "files": code and {"output_code.txt": code}}


def cause_of(error: BaseException) -> BaseException:
    inner = getattr(error, "inner_exception", None)
    return cause_of(inner) if inner else error


def describe(error: Exception) -> str:
    cause = cause_of(error)
    # The C++ compiler's complaint comes after its whole command line.
    if complaint := type(cause).__name__ == "CppCompileError" and re.search(
        r"error: (.*)", str(cause).partition("Output:")[2]
    ):
        return f"CppCompileError: {complaint[1]}"
    # Dynamo first prints the node with its fake arguments.
    text = re.sub(
        r"(?s)^.*?Dynamo failed to run FX node with fake tensors: .*?: got \w+\(['\"]?", "on fake tensors: ", str(cause)
    )
    return f"{type(cause).__name__}: {text.strip()}".partition("\n\n")[0]


def stack_of(error: Exception) -> str:
    """That of a run holds only wrappers, and others in the first call than in the next."""
    return "".join(reversed(traceback.format_tb(cause_of(error).__traceback__))) if WATCH.is_compiling else ""


FOR_OTHER_DEVICES = """
    *triton* *cuda* *cutlass* *cutedsl* *rocm* *halide* *pallas* codegen.mps* *xpu* *heuristic* kernel.*flex*
    kernel.vendored* fx_passes.serialized_patterns
""".split()  # noqa: SIM905
#: Those that this release has a setting for.
SWITCHES = [
    name
    for name in [*GRAPH_PASSES, *torch_build.SETTINGS]
    if set(torch_build.SETTINGS.get(name, ["disabled_passes"])) <= set(torch._inductor.list_options())
]
VERSION = str(torch.__version__)

EQUIFUZZ = {
    "name": "torch",
    "version": VERSION,
    "language": "torch",
    "requirements": [f"torch=={VERSION.partition('+')[0]}"],
    "build": build,
    "inline": torch_build.build,
    "forks": True,
    "warm_up": warm_up,
    "evidence": evidence,
    "describe": describe,
    "stack_of": stack_of,
    "refuses": re.compile(r"not implemented for '|is not supported for|dtypes? not supported|is banned").search,
    "noise": [r"\b(tmp|buf|arg|op|[su])\d+\w*", r"‘[^’]*’"],
    "configs": ["eager", "aot_eager", "inductor"],
    # Inductor goes through all that it does.
    "config_weights": {"aot_eager": 0.15},
    "options": OPTIONS,
    "passes": [*GRAPH_PASSES, *TRACES],
    "switches": SWITCHES,
    "screening": {"until": {"stage": "optimize"}, "share": 0.8},
    "covers": [
        "torch._inductor",
        "torch._functorch._aot_autograd",
        "torch._decomp",
        *(f"!torch._inductor.{part}" for part in FOR_OTHER_DEVICES),
    ],
    "opsets": [11, None],
    "inner_dtypes": ["bfloat16"],
    "refuses_traits": True,
    "drawings": {"updates": 0.5, "vectorRows": 0.2, "computedSlices": 0.02, "highRanks": 0.02},
    # Its other kernels for 16-bit floats round on the way in eager mode, though Inductor's don't.
    "arithmetic": {
        "accumulator": "float32",
        "accumulating": ["MatMul", "ReduceSum", "ReduceMean", "!NegativeLogLikelihoodLoss", "!SoftmaxCrossEntropyLoss"],
    },
}
