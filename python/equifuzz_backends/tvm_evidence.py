"""A finding in TVM's own terms: the IR around the guilty pass, and scripts with just the steps that it needs."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import tvm
from equifuzz_host.source import source_of

from . import tvm_steps
from .tvm_build import Compilation, Step, target_of
from .tvm_common import hash_of
from .tvm_optional import OPTIONAL, SCHEDULES

#: They turn operators into machine code, and optimize nothing.
LOWERING = ["DispatchSortScan", "LegalizeOps", "LLVMOptimization"]
IMPORT_ONLY = "def build(model):\n    imported(model)\n    return lambda inputs: []\n"


def expression_of(step: Step, options: dict[str, Any]) -> tuple[str, list[Any]]:
    """Python for a step's passes as items of a list, and the functions of ours that it calls."""
    make = OPTIONAL[step.name].passes if step.name in OPTIONAL else None
    if make is None:
        return f"relax.{'backend' if step.name.startswith('Dispatch') else 'transform'}.{step.name}()", []
    given = ", ".join(map(repr, OPTIONAL[step.name].arguments(step.name, options)))
    return f"*{make.__name__}({given})", [make]


def script_of(
    compilation: Compilation, steps: list[Step], head: str, used: list[Any], is_whole: bool, is_checked: bool
) -> str:
    """`head` opens `build`, and gives it a `module`. Unless `is_whole`, nothing is compiled after `steps`."""
    options, written = compilation.options, [expression_of(step, compilation.options) for step in steps]
    used = [*used, *(function for _, functions in written for function in functions)]
    used += [tvm_steps.runner] if is_whole else [tvm_steps.check] if is_checked else []
    passes = "".join(f"        {expression},\n" for expression, _ in written)
    applied = "before, module = module.clone(), each(module)\n            check(before, module)"
    run = f"runner(module, target, {compilation.outputs}, {options['exec_mode']!r}, {options['allocator']!r})"
    own = source_of(*used, given=["tvm", "relax"]) if used else ""
    return f"""import tvm
from tvm import relax


{own}

{head}
    target = tvm.target.Target({target_of(options)!r})
    passes = [
{passes}    ]
    with target, tvm.transform.PassContext(config={compilation.config()!r}):
        for each in passes:
            {applied if is_checked else "module = each(module)"}
        return {run if is_whole else "lambda inputs: []"}
"""


def definition_of(module: Any) -> str:
    """Python that defines `Module`: as TVMScript, unless that can't be parsed back."""
    text = module.script(show_meta=True)
    with contextlib.suppress(Exception):
        tvm.script.from_source(text)
        return re.sub(r"^# (?=from tvm|import tvm)", "", text, flags=re.MULTILINE)
    return f"Module = tvm.ir.load_json({tvm.ir.save_json(module)!r})"


def evidence(model: Any, _inputs: Any, options: dict[str, Any], blamed: dict[str, Any]) -> dict[str, Any]:
    place, guilty = blamed.get("failsIn", {}), blamed.get("pass")
    if place.get("stage") == "import":
        return {"source": f"{source_of(tvm_steps.imported)}\n\n{IMPORT_ONLY}"}
    compilation = Compilation(model, options, (), None, None)
    is_imported_wrongly = not compilation.is_sound
    taken: list[tuple[Step, Any]] = []
    after = None
    for step in filter(compilation.takes, compilation.steps):
        taken.append((step, compilation.module.clone()))
        is_last = step.name == place.get("pass")
        if is_last and blamed["verdict"] != "error":
            break
        with contextlib.suppress(Exception):
            compilation.apply(step)
        if step.name == guilty and hash_of(compilation.module) != hash_of(taken[-1][1]):
            after = compilation.module.script()
        if is_last:
            break
    steps = [step for step, _ in taken]
    is_whole = steps[-1].name != place.get("pass")
    # A pass that returned has failed only the check.
    is_checked = not is_whole and hash_of(compilation.module) != hash_of(taken[-1][1])
    at = next((at for at, step in enumerate(steps) if step.name == guilty), 0)
    start = taken[at][1]
    stage = "codegen" if guilty in [*LOWERING, *SCHEDULES] else None
    source = script_of(
        compilation,
        steps,
        "def build(model):\n    module = imported(model)",
        [tvm_steps.imported],
        is_whole,
        is_checked,
    )
    if is_imported_wrongly:
        return {"stage": "import", "before": start.script(), "source": source}
    head = f"{definition_of(start)}\n\n\ndef build():\n    module = Module"
    script = script_of(compilation, steps[at:], head, [], is_whole, is_checked)
    return {"stage": stage, "before": start.script(), "after": after, "source": source, "script": script}
