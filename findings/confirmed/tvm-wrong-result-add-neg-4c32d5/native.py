# wrong-result-add-neg-4c32d5: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy apache-tvm==0.27.0.post1
from __future__ import annotations

import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np

import tvm
from tvm import relax




def to_array(result: Any) -> Any:
    """A shape comes back as a tuple, and a single dimension as a number."""
    if hasattr(result, "numpy"):
        return result.numpy()
    if not np.isscalar(result) and any(hasattr(item, "numpy") for item in result):
        raise TypeError("the result is a tuple of tensors, where the model declares one tensor")
    return np.array(
        result if np.isscalar(result) else list(result), dtype=None if isinstance(result, float) else "int64"
    )


def runner(module: Any, target: Any, outputs: int, exec_mode: str, allocator: str) -> Any:
    executable = relax.build(module, target, relax_pipeline=None, exec_mode=exec_mode)
    # Its pool would hand out old memory where filled memory is asked for.
    allocator = "naive" if "MALLOC_PERTURB_" in os.environ else allocator
    machine = relax.VirtualMachine(executable, tvm.cpu(), memory_cfg=allocator)
    is_lifted = any(variable.name_hint == "main_transform_params" for variable in module.get_global_vars())

    def run(inputs: dict[str, Any]) -> list[Any]:
        arguments = [tvm.runtime.tensor(array) for array in inputs.values()]
        weights = machine["main_transform_params"](arguments[1:]) if is_lifted else arguments[1:]
        result = machine["main"](*arguments[:1], *weights)
        # It works on copies. The caller sees what it did to them.
        for array, argument in zip(inputs.values(), arguments):
            array[...] = argument.numpy()
        return [to_array(output) for output in (result if outputs > 1 else [result])]

    return run


from tvm.script import ir as I
from tvm.script import relax as R

@I.ir_module
class Module:
    @R.function
    def main(t0_fed: R.Tensor((), dtype="float32"), t1_fed: R.Tensor((), dtype="float32")) -> R.Tuple(R.Tensor((), dtype="float32"), R.Tensor((), dtype="float32")):
        R.func_attr({"num_input": 2})
        with R.dataflow():
            lv: R.Tensor((), dtype="float32") = R.negative(t0_fed)
            lv1: R.Tensor((), dtype="float32") = R.negative(t1_fed)
            lv2: R.Tensor((), dtype="float32") = R.negative(lv)
            lv3: R.Tensor((), dtype="float32") = R.add(lv1, lv)
            gv: R.Tuple(R.Tensor((), dtype="float32"), R.Tensor((), dtype="float32")) = lv2, lv3
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 3, 'num-cores': 1})
    passes = [
        relax.transform.DataflowUseInplaceCalls(),
        relax.backend.DispatchSampling(),
        relax.backend.DispatchSortScan(),
        relax.transform.LegalizeOps(),
        relax.transform.AnnotateTIROpPattern(),
        relax.transform.FoldConstant(),
        relax.transform.FuseOps(),
        relax.transform.FuseTIR(),
        relax.transform.RewriteDataflowReshape(),
        relax.transform.ToNonDataflow(),
        relax.transform.RemovePurityChecking(),
        relax.transform.CallTIRRewrite(),
        relax.transform.StaticPlanBlockMemory(),
        relax.transform.LowerAllocTensor(),
        relax.transform.KillAfterLastUse(),
        relax.transform.LowerRuntimeBuiltin(),
        relax.transform.ComputePrimValue(),
        relax.transform.VMShapeLower(),
        relax.transform.AttachGlobalSymbol(),
    ]
    with target, tvm.transform.PassContext(config={'tirx.disable_assert': True, 'relax.FuseOps.max_depth': 256}):
        for each in passes:
            module = each(module)
        return runner(module, target, 2, 'bytecode', 'pooled')


atexit.unregister(os._exit)
inputs = {
    "t0_fed": np.array(1, "float32"),
    "t1_fed": np.array(1, "float32"),
}

actual = build()(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, 1, 1)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
