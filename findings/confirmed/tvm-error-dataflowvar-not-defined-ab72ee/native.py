# error-dataflowvar-not-defined-ab72ee: exits 1 while the bug is there, and 0 once it is fixed.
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


def type_of(expression: Any) -> Any:
    """Releases before 0.26 call it struct info."""
    return expression.struct_info if hasattr(expression, "struct_info") else expression.ty


def tensor_types(of: Any) -> list[Any]:
    """Each tensor's element type and shape, with None for what isn't known."""
    if hasattr(of, "fields"):
        return [each for field in of.fields for each in tensor_types(field)]
    if not hasattr(of, "dtype") or getattr(of, "ndim", -1) < 0:
        return [None]
    sides = getattr(of.shape, "values", [None] * of.ndim)
    return [(str(of.dtype), [side.value if type(side).__name__ == "IntImm" else None for side in sides])]


def conflict(first: Any, second: Any) -> bool:
    if isinstance(first, (list, tuple)) and isinstance(second, (list, tuple)):
        return len(first) != len(second) or any(map(conflict, first, second))
    return first is not None and second is not None and bool(first != second)


def check(before: Any, after: Any) -> None:
    """A pass must leave the IR well formed, and the types of its outputs as they were."""
    # Older releases answer False, and newer ones raise.
    if relax.analysis.well_formed(after) is False:
        raise ValueError("the IR is no longer well formed")
    old, new = (tensor_types(type_of(module["main"].body)) for module in (before, after))
    if new != [None] and old != [None] and conflict(old, new):
        raise TypeError(f"the outputs' types have changed from {old} to {new}")


from tvm.script import ir as I
from tvm.script import tirx as T
from tvm.tirx.layout import Axis
from tvm.script import relax as R

@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def strided_slice(x1: T.Buffer((T.int64(1), T.int64(1)), "float32"), T_strided_slice_with_axes: T.Buffer((T.int64(1), T.int64(0)), "float32")):
        T.func_attr({"tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1 in T.grid(T.int64(1), T.int64(0)):
            with T.sblock("T_strided_slice_with_axes"):
                v_ax0, v_ax1 = T.axis.remap("SS", [ax0, ax1])
                T.reads(x1[v_ax0, v_ax1])
                T.writes(T_strided_slice_with_axes[v_ax0, v_ax1])
                T_strided_slice_with_axes[v_ax0, v_ax1] = x1[v_ax0, v_ax1]

    @T.prim_func(private=True, s_tir=True)
    def strided_slice1(lv: T.Buffer((T.int64(1), T.int64(0)), "float32"), T_strided_slice_with_axes: T.Buffer((T.int64(0), T.int64(0)), "float32")):
        T.func_attr({"tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1 in T.grid(T.int64(0), T.int64(0)):
            with T.sblock("T_strided_slice_with_axes"):
                v_ax0, v_ax1 = T.axis.remap("SS", [ax0, ax1])
                T.reads(lv[v_ax0, v_ax1])
                T.writes(T_strided_slice_with_axes[v_ax0, v_ax1])
                T_strided_slice_with_axes[v_ax0, v_ax1] = lv[v_ax0, v_ax1]

    @R.function
    def main(x0: R.Tensor((), dtype="float32"), x1: R.Tensor((1, 1), dtype="float32")) -> R.Tuple(R.Tensor((0, 0), dtype="float32"), R.Tensor((), dtype="float32")):
        R.func_attr({"num_input": 2})
        cls = Module
        with R.dataflow():
            lv = R.call_tir(cls.strided_slice, (x1,), out_ty=R.Tensor((1, 0), dtype="float32"))
            lv1 = R.call_tir(cls.strided_slice1, (lv,), out_ty=R.Tensor((0, 0), dtype="float32"))
            gv: R.Tuple(R.Tensor((0, 0), dtype="float32"), R.Tensor((), dtype="float32")) = lv1, x0
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 0, 'num-cores': 1})
    passes = [
        relax.transform.RewriteDataflowReshape(),
    ]
    with target, tvm.transform.PassContext(config={'tirx.disable_assert': True, 'relax.FuseOps.max_depth': 256}):
        for each in passes:
            before, module = module.clone(), each(module)
            check(before, module)
        return lambda inputs: []


atexit.unregister(os._exit)
inputs = {
    "x0": np.array(1, "float32"),
    "x1": np.array([1], "float32").reshape(1, 1),
}

try:
    build()(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
