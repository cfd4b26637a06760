"""JAX on the CPU. With `jit`, XLA compiles a program whole, and without it one operation at a time."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np


def build(model: dict[str, Any], config: str, disable: list[str], flags: dict[str, str] | None = None) -> Any:
    compiled = model["program"]
    if config == "jit":
        options = {"xla_disable_hlo_passes": ",".join(disable), **(flags or {})}
        compiled = jax.jit(compiled, donate_argnums=model.get("donated", ()), compiler_options=options)

    def run(inputs: dict[str, Any]) -> list[Any]:
        results, kept = model["call"](compiled, *map(jax.numpy.array, inputs.values()))
        results = [np.array(result) for result in results]
        if any(x is not None and np.array(x).tobytes() != given.tobytes() for x, given in zip(kept, inputs.values())):
            raise RuntimeError("a run changed its inputs")
        return results

    return run


def watched(model: dict[str, Any], config: str, disable: list[str], log: list[str] | None) -> Any:
    """XLA dumps a module after each pass that has changed it."""
    # What it keeps of earlier programs would grow without end, and hide their code from coverage.
    jax.clear_caches()
    if log is None or config != "jit":
        return build(model, config, disable)
    folder = tempfile.TemporaryDirectory(prefix="equifuzz-")
    run = build(model, config, disable, {"xla_dump_to": folder.name, "xla_dump_hlo_pass_re": "|".join(PASSES)})

    def logging(inputs: dict[str, Any]) -> Any:
        results = run(inputs)
        fired = re.findall(r"after_([\w-]+)\.before", " ".join(path.name for path in Path(folder.name).iterdir()))
        log.extend(name for name in PASSES if name in fired and name not in log)
        return results

    return logging


PASSES = """
    algsimp constant_folding cse reshape-mover transpose-folding simplify-sorts tree_reduction_rewriter
    gather_simplifier scatter_simplifier fusion
""".split()  # noqa: SIM905

EQUIFUZZ = {
    "name": "jax",
    "version": jax.__version__,
    "language": "jax",
    "requirements": [f"jax=={jax.__version__}"],
    "build": watched,
    "inline": build,
    "forks": True,
    # It has every type that the lifter takes.
    "probe": lambda _: None,
    "noise": [r"%[\w.-]+"],
    "configs": ["eager", "jit"],
    "passes": PASSES,
    "switches": PASSES,
    "covers": ["jax._src.lax", "jax._src.numpy", "jax._src.nn", "jax._src.ops"],
    "opsets": [11, None],
    "inner_dtypes": ["bfloat16"],
    "refuses_traits": True,
    "drawings": {"tallRows": 0.06, "highRanks": 0.12, "computedSlices": 0.12, "updates": 0.1, "vectorRows": 0.1},
    "arithmetic": {"accumulator": "float32", "accumulating": ["MatMul", "ReduceSum", "ReduceMean"]},
}
