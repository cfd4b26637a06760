"""IREE's options and optimizations, and the flags that they come to."""

from __future__ import annotations

import contextlib
import re
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from iree.compiler.tools.binaries import find_tool

if TYPE_CHECKING:
    from collections.abc import Collection


class Optimization(NamedTuple):
    flag: str
    #: How often a campaign asks for it. The rest are on at O3, and are listed so that blame can switch them off.
    chance: float = 0
    #: What a model must have, once it is lowered to linalg, for the optimization to act on it.
    acts_on: str = ""
    on: str = "true"
    off: str = "false"


PRODUCT = r"linalg\.\w*(matmul|matvec|vecmat|dot)"
CONVOLUTION = r"linalg\.\w*conv_"
#: The more specific come first.
KNOWN = {
    "microkernels": Optimization("llvmcpu-enable-ukernels", 0.4, PRODUCT, on="all", off="none"),
    "data-tiling": Optimization("opt-data-tiling", 0.6, f"{PRODUCT}|{CONVOLUTION}"),
    "im2col": Optimization("global-opt-use-im2col-for-convs", 0.4, CONVOLUTION),
    "transposes-through-conv": Optimization("global-opt-propagate-transposes-through-conv", 0.3, CONVOLUTION),
    "horizontal-fusion": Optimization("dispatch-creation-enable-fuse-horizontal-contractions", 0.3, PRODUCT),
    "pad-fusion": Optimization("dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops", 0.2, r"tensor\.pad"),
    "split-reduction": Optimization("dispatch-creation-enable-split-reduction", 0.1, f'{PRODUCT}|"reduction"'),
    "llvm-loop-vectorization": Optimization("llvmcpu-loop-vectorization", 0.05),
    "llvm-slp-vectorization": Optimization("llvmcpu-slp-vectorization", 0.05),
    "aggressive-fusion": Optimization("dispatch-creation-enable-aggressive-fusion"),
    "aggressive-transposes": Optimization("opt-aggressively-propagate-transposes"),
    "generalize-matmul": Optimization("opt-generalize-matmul"),
    "outer-dim-concat": Optimization("opt-outer-dim-concat"),
    "reassociate-reductions": Optimization("llvmcpu-reassociate-fp-reductions"),
    "strip-assertions": Optimization("opt-strip-assertions"),
}
#: LLVM's names for the steps of x86, each with a feature that the host needs to run its code.
X86_CPUS = {"x86-64": "sse2", "x86-64-v2": "sse4_2", "sandybridge": "avx", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}
#: vmvx is an interpreter that has no arithmetic for these.
BEYOND_VMVX = re.compile(r"\b(b?f16|f64|f8E\w+)\b")


def flags_of_this_release() -> set[str]:
    listed = subprocess.run([find_tool("iree-compile"), "--help-hidden"], capture_output=True, text=True, check=False)
    return set(re.findall(r"^ +--iree-([\w-]+)", listed.stdout, re.MULTILINE))


def runnable_cpus() -> list[str]:
    features: list[str] = []
    with contextlib.suppress(OSError):
        features = Path("/proc/cpuinfo").read_text().split()
    return ["host", "generic", *(cpu for cpu, feature in X86_CPUS.items() if feature in features)]


FLAGS = flags_of_this_release()
OPTIMIZATIONS = {name: each for name, each in KNOWN.items() if each.flag in FLAGS}

OPTIONS = {
    "opt_level": {"default": "O3", "values": ["O0", "O1", "O2", "O3"], "help": "the level of its optimizations"},
    "optimizations": {
        "default": "",
        "phases": [{name: each.chance for name, each in OPTIMIZATIONS.items()}],
        "drawn": 0.8,
        "help": "those to switch on besides the level's",
    },
    "target": {
        "default": "llvm-cpu",
        "values": ["llvm-cpu", "vmvx"],
        "drawn": 0.1,
        "help": "its code generator; vmvx serves only models whose floats are all float32",
    },
    "target_cpu": {"default": "host", "values": runnable_cpus(), "drawn": 0.3, "help": "the processor to compile for"},
    "driver": {
        "default": "local-sync",
        "values": ["local-sync", "local-task"],
        "drawn": 0.2,
        "help": "how it runs; local-task uses threads",
    },
}


def asked_for(options: dict[str, Any]) -> list[str]:
    return [name.strip() for name in options["optimizations"].split(",") if name.strip()]


def flags_of(mlir: str, options: dict[str, Any], disable: Collection[str] = ()) -> list[str]:
    is_vmvx = options["target"] == "vmvx" and not BEYOND_VMVX.search(mlir)
    settings = {
        "hal-target-backends": "vmvx" if is_vmvx else "llvm-cpu",
        **({} if is_vmvx else {"llvmcpu-target-cpu": options["target_cpu"]}),
        # By default it would compute float64 in float32.
        "input-demote-f64-to-f32": "false",
        "opt-level": options["opt_level"],
        **{OPTIMIZATIONS[name].flag: OPTIMIZATIONS[name].on for name in sorted(asked_for(options))},
        **{OPTIMIZATIONS[name].flag: OPTIMIZATIONS[name].off for name in disable},
    }
    return [
        *(f"--iree-{flag}={value}" for flag, value in settings.items() if flag in FLAGS),
        "--mlir-disable-threading",
    ]
