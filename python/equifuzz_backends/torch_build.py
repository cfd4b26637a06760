"""Compiles a lifted program with torch.compile. repro.py holds this text."""

from __future__ import annotations

from typing import Any

import torch
import torch._inductor.config

#: By name: the setting of torch._inductor.config that switches it off. Any other switch is a pass on the FX graph.
SETTINGS: dict[str, dict[str, Any]] = {
    "inplace_buffers": {"inplace_buffers": False},
    "allow_buffer_reuse": {"allow_buffer_reuse": False},
    "layout_optimization": {"layout_optimization": False},
    "unroll_reductions": {"unroll_reductions_threshold": 1},
    "tail_vectorization": {"cpp.enable_loop_tail_vec": False},
    "vectorization": {"cpp.simdlen": 1},
    "fusion": {"max_fusion_size": 1},
    "pattern_matcher": {"pattern_matcher": False},
}


def build(model: dict[str, Any], config: str, options: dict[str, Any], disable: list[str]) -> Any:
    torch.compiler.reset()
    torch.set_num_threads(options["threads"])
    torch._inductor.config.fx_graph_cache = False  # so that it really compiles
    torch._dynamo.config.capture_scalar_outputs = options["capture_data_dependent"]
    torch._dynamo.config.capture_dynamic_output_shape_ops = options["capture_data_dependent"]
    settings = {name: True for name in ("cpp_wrapper", "memory_planning") if options[name]}
    for name in disable:
        settings.update(SETTINGS.get(name) or {"disabled_passes": ",".join(disable)})
    compiled = model["program"]
    if config != "eager":
        inductor = settings if config == "inductor" else None
        compiled = torch.compile(compiled, backend=config, dynamic=options["dynamic"] or None, options=inductor)

    def run(inputs: dict[str, Any]) -> list[Any]:
        results, kept = model["call"](compiled, *map(torch.tensor, inputs.values()))
        if any(x is not None and x.numpy().tobytes() != given.tobytes() for x, given in zip(kept, inputs.values())):
            raise RuntimeError("a run changed its inputs")
        return [result.numpy() for result in results]

    return run
