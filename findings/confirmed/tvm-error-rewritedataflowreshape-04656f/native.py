# error-rewritedataflowreshape-04656f: exits 1 while the bug is there, and 0 once it is fixed.
# It exits 125, which git bisect skips, if the backend can't be loaded.
# pip install numpy apache-tvm==0.27.0.post1
import atexit
import os
import sys

atexit.register(os._exit, 125)  # until all is loaded
import numpy as np

import tvm
from tvm import relax




# from typing import TypeVar
from tvm.script import ir as I
from tvm.script import tirx as T
from tvm.tirx.layout import Axis
from tvm.script import relax as R

batch = TypeVar("batch")
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def conv1d(lv: T.Buffer((T.int64(2), T.int64(1), T.int64(1)), "float32"), lv1: T.Buffer((T.int64(2), batch, T.int64(1)), "float32"), conv1d_nwc: T.Buffer((T.int64(2), "T.int64(2) - batch", T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 4, "tirx.noalias": True})
        # with T.sblock("root"):
        pad_temp = T.sblock_alloc_buffer((T.int64(2), T.int64(1), T.int64(1)))
        for i0, i1, i2 in T.grid(T.int64(2), T.int64(1), T.int64(1)):
            with T.sblock("pad_temp"):
                v_i0, v_i1, v_i2 = T.axis.remap("SSS", [i0, i1, i2])
                T.reads(lv[v_i0, v_i1, v_i2])
                T.writes(pad_temp[v_i0, v_i1, v_i2])
                pad_temp[v_i0, v_i1, v_i2] = lv[v_i0, v_i1, v_i2]
        for nn, yy, ff, ry, rc in T.grid(T.int64(2), T.int64(2) - batch, T.int64(2), batch, T.int64(1)):
            with T.sblock("conv1d_nwc"):
                v_nn, v_yy, v_ff, v_ry, v_rc = T.axis.remap("SSSRR", [nn, yy, ff, ry, rc])
                T.reads(pad_temp[v_nn, v_yy + v_ry, v_rc], lv1[v_ff, v_ry, v_rc])
                T.writes(conv1d_nwc[v_nn, v_yy, v_ff])
                with T.init():
                    conv1d_nwc[v_nn, v_yy, v_ff] = T.float32(0.0)
                conv1d_nwc[v_nn, v_yy, v_ff] = conv1d_nwc[v_nn, v_yy, v_ff] + pad_temp[v_nn, v_yy + v_ry, v_rc] * lv1[v_ff, v_ry, v_rc]

    @T.prim_func(private=True, s_tir=True)
    def transpose(x2: T.Buffer((T.int64(2), T.int64(1), T.int64(1)), "float32"), T_transpose: T.Buffer((T.int64(2), T.int64(1), T.int64(1)), "float32")):
        T.func_attr({"op_pattern": 2, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(1), T.int64(1)):
            with T.sblock("T_transpose"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(x2[v_ax0, v_ax2, v_ax1])
                T.writes(T_transpose[v_ax0, v_ax1, v_ax2])
                T_transpose[v_ax0, v_ax1, v_ax2] = x2[v_ax0, v_ax2, v_ax1]

    @T.prim_func(private=True, s_tir=True)
    def transpose1(x0: T.Buffer((T.int64(2), T.int64(1), batch), "float32"), T_transpose: T.Buffer((T.int64(2), batch, T.int64(1)), "float32")):
        T.func_attr({"op_pattern": 2, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), batch, T.int64(1)):
            with T.sblock("T_transpose"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(x0[v_ax0, v_ax2, v_ax1])
                T.writes(T_transpose[v_ax0, v_ax1, v_ax2])
                T_transpose[v_ax0, v_ax1, v_ax2] = x0[v_ax0, v_ax2, v_ax1]

    @T.prim_func(private=True, s_tir=True)
    def transpose2(lv: T.Buffer((T.int64(2), "T.int64(2) - batch", T.int64(2)), "float32"), batch: T.int64, T_transpose: T.Buffer((T.int64(2), T.int64(2), T.int64(2) - batch), "float32")):
        T.func_attr({"op_pattern": 2, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(2), T.int64(2) - batch):
            with T.sblock("T_transpose"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv[v_ax0, v_ax2, v_ax1])
                T.writes(T_transpose[v_ax0, v_ax1, v_ax2])
                T_transpose[v_ax0, v_ax1, v_ax2] = lv[v_ax0, v_ax2, v_ax1]

    @R.function
    def main(x0: R.Tensor((2, 1, batch), dtype="float32"), x1: R.Tensor((), dtype="float32"), x2: R.Tensor((2, 1, 1), dtype="float32")) -> R.Tuple(R.Tensor((2, 2, "2 - batch"), dtype="float32"), R.Tensor((), dtype="float32")):
        R.func_attr({"num_input": 3})
        cls = Module
        with R.dataflow():
            lv = R.call_tir(cls.transpose, (x2,), out_ty=R.Tensor((2, 1, 1), dtype="float32"))
            lv1 = R.call_tir(cls.transpose1, (x0,), out_ty=R.Tensor((2, batch, 1), dtype="float32"))
            lv_1 = R.call_tir(cls.conv1d, (lv, lv1), out_ty=R.Tensor((2, 2 - batch, 2), dtype="float32"))
            lv2 = R.call_tir(cls.transpose2, (lv_1, batch), out_ty=R.Tensor((2, 2, 2 - batch), dtype="float32"))
            gv: R.Tuple(R.Tensor((2, 2, 2 - batch), dtype="float32"), R.Tensor((), dtype="float32")) = lv2, x1
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 3, 'num-cores': 1})
    passes = [
        relax.transform.RewriteDataflowReshape(),
    ]
    with target, tvm.transform.PassContext(config={'tirx.disable_assert': False, 'relax.FuseOps.max_depth': 256}):
        for each in passes:
            module = each(module)
        return lambda inputs: []


atexit.unregister(os._exit)
inputs = {
    "x0": np.array([1, 1], "float32").reshape(2, 1, 1),
    "x1": np.array(1, "float32"),
    "x2": np.array([1, 2], "float32").reshape(2, 1, 1),
}

try:
    build()(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
