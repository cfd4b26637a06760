"""Reruns each kernel of a Relax build on a second build that is neither fused nor optimized by LLVM."""

from __future__ import annotations

from typing import Any

import numpy as np
import tvm
from tvm import relax


def grouped(module: Any) -> Any:
    """The module just before its groups of operators are merged into kernels, which keep the groups' names."""
    steps = [relax.backend.DispatchSortScan(), relax.transform.LegalizeOps()]
    steps += [relax.transform.AnnotateTIROpPattern(), relax.transform.FoldConstant(), relax.transform.FuseOps()]
    with tvm.target.Target("llvm"):
        return tvm.transform.Sequential(steps)(module)


class Reference:
    """Runs a group as the operators that it was made of, and a lone kernel as it is."""

    def __init__(self, module: Any) -> None:
        public = module.clone()
        self.groups: dict[str, int] = {}
        for variable, function in module.functions_items():
            if isinstance(function, relax.Function):
                self.groups[variable.name_hint] = len(function.params)
                function = function.without_attr("Primitive")
            public[variable] = function.with_attr("global_symbol", variable.name_hint)
        self.executable = relax.build(public, tvm.target.Target({"kind": "llvm", "opt-level": 0}))
        self.library = self.executable.jit()
        self.machine = relax.VirtualMachine(self.library, tvm.cpu())

    def rerun(self, name: str, before: list[Any]) -> list[Any]:
        """The kernel's last buffers after it has run on `before`."""
        buffers = [tvm.runtime.tensor(array) for array in before]
        if name not in self.groups:
            self.library.get_function(name, query_imports=True)(*buffers)
            return [buffer.numpy() for buffer in buffers]
        result = self.machine[name](*buffers[: self.groups[name]])
        return [buffer.numpy() for buffer in ([result] if hasattr(result, "numpy") else result)]


def agree(actual: Any, expected: Any) -> bool:
    if actual.dtype.kind == "f":
        return bool(np.allclose(actual, expected, rtol=1e-2, atol=1e-3, equal_nan=True))
    return bool(np.array_equal(actual, expected))


def compare_kernels(module: Any, inputs: dict[str, Any]) -> str:
    groups = grouped(module)
    reference = Reference(groups)
    executable = relax.build(relax.transform.FuseTIR()(groups), tvm.target.Target("llvm"))
    machine = relax.VirtualMachine(executable, tvm.cpu())
    before: list[Any] = []
    reports: dict[str, list[str]] = {"differs": [], "agrees": [], "skipped": []}

    def instrument(_function: Any, name: str, before_run: bool, _result: Any, *arguments: Any) -> None:
        if name.startswith("vm.builtin.") or not all(hasattr(argument, "numpy") for argument in arguments):
            return
        buffers = [argument.numpy() for argument in arguments]
        if before_run:
            before[:] = buffers
            return
        label = f"{name}({', '.join(buffer.dtype.name for buffer in buffers)})"
        try:
            expected = reference.rerun(name, before)
        except Exception:
            # A group that takes a tuple or a shape has other parameters than its kernel.
            reports["skipped"].append(label)
            return
        same = all(agree(own, other) for own, other in zip(buffers[-len(expected) :], expected))
        reports["agrees" if same else "differs"].append(label)

    machine.set_instrument(instrument)
    machine["main"](*map(tvm.runtime.tensor, inputs.values()))
    if reports["differs"]:
        return f"The first kernel that differs from its unoptimized build is {reports['differs'][0]}."
    skipped = f" Not compared: {', '.join(reports['skipped'])}." if reports["skipped"] else ""
    return f"No kernel differs from its unoptimized build. Compared: {', '.join(reports['agrees']) or 'none'}.{skipped}"
