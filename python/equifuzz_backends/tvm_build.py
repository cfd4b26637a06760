"""Takes a model through Relax's passes one at a time, and on through LLVM."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tvm
from tvm import relax

import onnx

from .tvm_common import hash_of
from .tvm_optional import BEFORE_DECOMPOSING, OPTIONAL, SCHEDULES, is_static
from .tvm_steps import check, conflict, imported, runner, stock_passes, tensor_types, type_of

if TYPE_CHECKING:
    from collections.abc import Collection

#: Processors to compile for, each with the flags that this one must have to run its code.
PROCESSORS = {
    "nehalem": "sse4_2 popcnt",
    "sandybridge": "avx",
    "haswell": "avx2 fma bmi2 f16c movbe",
    "skylake-avx512": "avx512f avx512bw avx512cd avx512dq avx512vl",
}
#: Its prefix differs between releases.
DISABLE_ASSERT = next(str(key) for key in tvm.transform.PassContext.list_configs() if key.endswith(".disable_assert"))


def processor_of(mcpu: str) -> str:
    """The host stands in for a processor whose code it can't run."""
    info = Path("/proc/cpuinfo")
    runs = mcpu in PROCESSORS and info.exists() and set(PROCESSORS[mcpu].split()) <= set(info.read_text().split())
    return mcpu if runs else str(tvm.target.codegen.llvm_get_system_cpu())


def target_of(options: dict[str, Any], disable: Collection[str] = ()) -> dict[str, Any]:
    level = 0 if "LLVMOptimization" in disable else options["llvm_level"]
    processor = {} if options["mcpu"] == "generic" else {"mcpu": processor_of(options["mcpu"])}
    return {"kind": "llvm", "opt-level": level, "num-cores": 1, **processor}


class Step(NamedTuple):
    name: str
    #: The last is the one that has the name.
    passes: list[Any]


def optional_step(name: str, options: dict[str, Any]) -> Step:
    entry = OPTIONAL[name]
    if entry.passes is None:
        return Step(name, [getattr(relax.transform, name)()])
    return Step(name, entry.passes(*entry.arguments(name, options)))


def steps_of(options: dict[str, Any], target: Any) -> list[Step]:
    listed = [optional_step(name, options) for name in options["passes"].split(",") if name]
    return [
        *(step for step in listed if step.name in BEFORE_DECOMPOSING),
        Step("DecomposeOpsForInference", [relax.transform.DecomposeOpsForInference()]),
        *(step for step in listed if step.name not in BEFORE_DECOMPOSING),
        *(Step(str(each.info.name), [each]) for each in stock_passes(target, options["fuse"], options["fold"])),
        *(optional_step(name, options) for name in SCHEDULES if name == options["schedule"]),
    ]


def declared_types(model: Any) -> list[Any]:
    def described(tensor: Any) -> Any:
        shape = [side.dim_value if side.HasField("dim_value") else None for side in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name if tensor.elem_type else None
        return (dtype, shape if tensor.HasField("shape") else None)

    return [described(output.type.tensor_type) for output in model.graph.output]


class Compilation:
    """`trace` and `log` are the host's. Scripts have neither."""

    def __init__(self, model: Any, options: dict[str, Any], disable: Collection[str], trace: Any, log: Any) -> None:
        self.options, self.trace, self.log, self.outputs = options, trace, log, len(model.graph.output)
        self.enter("import")
        self.module = imported(model)
        self.target = tvm.target.Target(target_of(options, disable))
        self.steps = [step for step in steps_of(options, self.target) if step.name not in disable]
        self.is_static = is_static(self.module)
        self.is_sound = True
        if not self.is_checked(self.module) or conflict(declared_types(model), self.output_types()):
            self.doubt()

    def enter(self, stage: str, name: str | None = None) -> None:
        if self.trace:
            self.trace.enter(stage, name)

    def output_types(self) -> list[Any]:
        return tensor_types(type_of(self.module["main"].body))

    def is_checked(self, before: Any) -> bool:
        try:
            check(before, self.module)
        except Exception:
            return False
        return True

    def doubt(self) -> None:
        """An operator was translated wrongly. No pass can be blamed for what follows, and a run shows what is wrong."""
        self.is_sound = False
        if self.trace:
            self.trace.insist()

    def config(self) -> dict[str, Any]:
        """Kernels' checks of their arguments take half of LLVM's time, and say little where all shapes are proved."""
        asserts = self.options["asserts"] or not (self.is_static and self.is_sound)
        return {DISABLE_ASSERT: not asserts, "relax.FuseOps.max_depth": self.options["fuse_depth"]}

    def prepared(self, step: Step) -> Any:
        """The module as the step's own pass must get it, or nothing if that can't be had."""
        if step.name not in OPTIONAL:
            return self.module
        needs = OPTIONAL[step.name].needs
        if not self.is_sound or not (self.is_static if needs is is_static else needs is None or needs(self.module)):
            return None
        module = self.module
        try:
            for each in step.passes[:-1]:
                check(self.module, module := each(module))
        except Exception:
            # That is our own shortcoming, and no fault of the pass.
            return None
        return module

    def apply(self, step: Step, before: Any) -> None:
        self.enter("codegen" if step.name in SCHEDULES else "optimize", step.name)
        with self.target, tvm.transform.PassContext(config=self.config()):
            after = step.passes[-1](before.clone())
        if hash_of(after) == hash_of(before):
            return
        self.module = after
        if self.log is not None:
            self.log.append(step.name)
        if self.is_sound and step.name != "LegalizeOps":
            check(before, after)
        elif self.is_sound and not self.is_checked(before):
            self.doubt()

    def finish(self) -> Any:
        compilation, seen = self, []

        class Tracer:
            def run_before_pass(self, _module: Any, info: Any) -> None:
                # A pass that runs twice has one name, so the second time counts to the pass before it.
                if info.name not in seen:
                    seen.append(info.name)
                    compilation.enter("codegen", str(info.name))

        self.enter("codegen", "CodeGenVM")
        with tvm.transform.PassContext(config=self.config(), instruments=[tvm.instrument.pass_instrument(Tracer)()]):
            return runner(self.module, self.target, self.outputs, self.options["exec_mode"], self.options["allocator"])


def build(
    model: Any, options: dict[str, Any], disable: Collection[str] = (), trace: Any = None, log: Any = None
) -> Any:
    compilation = Compilation(model, options, disable, trace, log)
    for step in compilation.steps:
        if (module := compilation.prepared(step)) is not None:
            compilation.apply(step, module)
    return compilation.finish()
