"""A finding in TVM's own terms: the IR around the guilty pass, and scripts with just the steps that it needs."""

from __future__ import annotations

import contextlib
import re
from typing import Any

import tvm
from equifuzz_host.source import source_of

from . import tvm_steps
from .tvm_build import Compilation, Step, target_of
from .tvm_optional import OPTIONAL, SCHEDULES

#: They turn operators into machine code, and optimize nothing.
LOWERING = ["DispatchSortScan", "LegalizeOps", "LLVMOptimization"]
IMPORT_ONLY = "def build(model):\n    imported(model)\n    return lambda inputs: []\n"


def expression_of(step: Step, options: dict[str, Any]) -> tuple[str, list[Any]]:
    """Python for a step's passes as items of a list, and the functions of ours that it calls."""
    make = OPTIONAL[step.name].passes if step.name in OPTIONAL else None
    if make is None or not step.passes:
        return f"relax.{'backend' if step.name.startswith('Dispatch') else 'transform'}.{step.name}()", []
    given = ", ".join(map(repr, OPTIONAL[step.name].arguments(step.name, options)))
    return f"*{make.__name__}({given})", [make]


def script_of(compilation: Compilation, steps: list[Step], head: str, ending: str, *needed: Any) -> str:
    """`head` opens `build`, and gives it a `module`. After the steps it will "run" that, "check" it, or just "stop"."""
    options, written = compilation.options, [expression_of(step, compilation.options) for step in steps]
    used = [*needed, *(function for _, functions in written for function in functions)]
    used += [tvm_steps.runner] if ending == "run" else [tvm_steps.check] if ending == "check" else []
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
            {applied if ending == "check" else "module = each(module)"}
        return {run if ending == "run" else "lambda inputs: []"}
"""


def definition_of(module: Any) -> str:
    """Python that defines `Module`: as TVMScript, unless that can't be parsed back."""
    text = module.script(show_meta=True)
    with contextlib.suppress(Exception):
        tvm.script.from_source(text)
        return re.sub(r"^# (?=from tvm|import tvm)", "", text, flags=re.MULTILINE)
    return f"Module = tvm.ir.load_json({tvm.ir.save_json(module)!r})"


def evidence(
    model: Any, _inputs: Any, options: dict[str, Any], disable: list[str], blamed: dict[str, Any]
) -> dict[str, Any]:
    place, guilty = blamed.get("failsIn", {}), blamed.get("pass")
    if place.get("stage") == "import":
        return {"source": f"{source_of(tvm_steps.imported)}\n\n{IMPORT_ONLY}"}
    compilation = Compilation(model, options, disable, None, None)
    is_imported_wrongly = not compilation.is_sound
    steps: list[Step] = []
    before, after, guilty_at = compilation.module, None, None
    for step in compilation.steps:
        module, earlier, is_last = compilation.prepared(step), compilation.module, step.name == place.get("pass")
        if module is None:
            continue
        if not is_last or blamed["verdict"] == "error":
            with contextlib.suppress(Exception):
                compilation.apply(step, module)
        has_changed = compilation.module is not earlier
        if step.name == guilty:
            before, after, guilty_at = module, compilation.module.script() if has_changed else None, len(steps)
        if has_changed or is_last or step.name not in OPTIONAL:
            steps.append(step)
        if is_last:
            break
    # A pass that has changed the module has failed only the check.
    ending = "run" if not is_last else "check" if has_changed else "stop"
    source = script_of(
        compilation, steps, "def build(model):\n    module = imported(model)", ending, tvm_steps.imported
    )
    if is_imported_wrongly:
        return {"stage": "import", "before": before.script(), "source": source}
    rest = steps[guilty_at:]
    if guilty_at is not None and rest and len(rest[0].passes) > 1:
        # Its way has been prepared.
        rest[0] = Step(rest[0].name, [])
    return {
        "stage": "codegen" if guilty in [*LOWERING, *SCHEDULES] else None,
        "before": before.script(),
        "after": after,
        "source": source,
        "script": script_of(
            compilation, rest, f"{definition_of(before)}\n\n\ndef build():\n    module = Module", ending
        ),
    }
