# error-convertlayout-8321c5: exits 1 while the bug is there, and 0 once it is fixed.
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


def convert_layout(kernel_layout: str) -> list[Any]:
    layouts = {
        f"relax.nn.conv{len(sides)}d": [f"N{sides}C", kernel_layout.replace("HW", sides)]
        for sides in ["W", "HW", "DHW"]
    }
    return [relax.transform.ConvertLayout(layouts)]


from tvm.script import ir as I
from tvm.script import tirx as T
from tvm.tirx.layout import Axis
from tvm.script import relax as R

@I.ir_module
class Module:
    @R.function
    def main(x0: R.Tensor((), dtype="float32"), x1: R.Tensor((1,), dtype="bool")) -> R.Tensor(dtype="float32", ndim=1):
        R.func_attr({"num_input": 2})
        num_nonzero = T.int64()
        with R.dataflow():
            lv: R.Tensor((1, num_nonzero), dtype="int64") = R.match_cast(R.nonzero(x1), R.Tensor((1, num_nonzero), dtype="int64"))
            lv1: R.Tensor((1,), dtype="float32") = R.reshape(x0, R.shape([1]))
            lv2: R.Tensor((num_nonzero,), dtype="int64") = R.reshape(lv, R.shape([num_nonzero]))
            gv: R.Tensor((num_nonzero,), dtype="float32") = R.take(lv1, lv2, axis=0, mode="fast")
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 3, 'num-cores': 1})
    passes = [
        *convert_layout('OHWI'),
    ]
    with target, tvm.transform.PassContext(config={'tirx.disable_assert': False, 'relax.FuseOps.max_depth': 256}):
        for each in passes:
            module = each(module)
        return lambda inputs: []


atexit.unregister(os._exit)
inputs = {
    "x0": np.array(1, "float32"),
    "x1": np.array([1], "bool"),
}

try:
    build()(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
