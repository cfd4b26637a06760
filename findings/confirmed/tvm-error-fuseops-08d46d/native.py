# error-fuseops-08d46d: exits 1 while the bug is there, and 0 once it is fixed.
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


metadata = tvm.ir.load_json("""{
  \"root_index\": 67,
  \"nodes\": [
    {
      \"type\": \"ffi.String\",
      \"data\": \"ir.GenericConst\"
    },
    {
      \"type\": \"None\"
    },
    {
      \"type\": \"ir.PrimType\",
      \"data\": {
        \"span\": 1,
        \"dtype\": \"int64\"
      }
    },
    {
      \"type\": \"int\",
      \"data\": 2
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"int\",
      \"data\": 3
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 5
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 5
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        4,
        6,
        7
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 8,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 9,
        \"values\": 8
      }
    },
    {
      \"type\": \"ir.PrimType\",
      \"data\": {
        \"span\": 1,
        \"dtype\": \"float32\"
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 10,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAwAAAAIgAQACAAAAAAAAAAMAAAAAAAAAAwAAAAAAAABIAAAAAAAAAAAAgD8AAABAAABAQAAAgEAAAKBAAADAQAAA4EAAAABBAAAQQQAAgD8AAABAAABAQAAAgEAAAKBAAADAQAAA4EAAAABBAAAQQQ==\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 12,
        \"value\": 13
      }
    },
    {
      \"type\": \"int\",
      \"data\": 1
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        16,
        17,
        18
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 19,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 20,
        \"values\": 19
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 21,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAwAAAAIgAQABAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAAIAAAAAAAAAAAAgD8AAABA\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 22,
        \"value\": 23
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        25,
        26,
        27
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 28,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 29,
        \"values\": 28
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 30,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAwAAAAIgAQABAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAAIAAAAAAAAACoAgD8RBbU\\/\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 31,
        \"value\": 32
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        34,
        35,
        36
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 37,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 38,
        \"values\": 37
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 39,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAwAAAAIgAQABAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAAIAAAAAAAAAAAAgD8AAABA\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 40,
        \"value\": 41
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 15
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        43,
        44,
        45
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 46,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 47,
        \"values\": 46
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 48,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 3
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAwAAAAIgAQABAAAAAAAAAAIAAAAAAAAAAQAAAAAAAAAIAAAAAAAAAAAAgD8AAABA\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 49,
        \"value\": 50
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        52
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 53,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 54,
        \"values\": 53
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 55,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAQAAAAIgAQACAAAAAAAAAAgAAAAAAAAAAACAPwAAAEA=\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 56,
        \"value\": 57
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 3
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        59
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 60,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 61,
        \"values\": 60
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 62,
        \"dtype\": 11,
        \"vdevice\": 1,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAQAAAAIgAQACAAAAAAAAAAgAAAAAAAAAAACAPwAAAEA=\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 63,
        \"value\": 64
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        14,
        24,
        33,
        42,
        51,
        58,
        65
      ]
    },
    {
      \"type\": \"ffi.Map\",
      \"data\": [
        0,
        66
      ]
    }
  ],
  \"metadata\": {
    \"tvm_version\": \"0.27.0.post1\"
  }
}""")
from tvm.script import ir as I
from tvm.script import tirx as T
from tvm.tirx.layout import Axis
from tvm.script import relax as R

@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def add(lv2: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), T_add: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(1), T.int64(2), T.int64(1)):
            with T.sblock("T_add"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv2[v_ax0, v_ax1, v_ax2])
                T.writes(T_add[v_ax0, v_ax1, v_ax2])
                T_add[v_ax0, v_ax1, v_ax2] = lv2[v_ax0, v_ax1, v_ax2] + T.float32(9.9999997473787516e-06)

    @T.prim_func(private=True, s_tir=True)
    def add1(lv7: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32"), lv8: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), T_add: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(2), T.int64(2)):
            with T.sblock("T_add"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv7[v_ax0, v_ax1, v_ax2], lv8[T.int64(0), v_ax1, T.int64(0)])
                T.writes(T_add[v_ax0, v_ax1, v_ax2])
                T_add[v_ax0, v_ax1, v_ax2] = lv7[v_ax0, v_ax1, v_ax2] + lv8[T.int64(0), v_ax1, T.int64(0)]

    @T.prim_func(private=True, s_tir=True)
    def conv1d(x0: T.Buffer((T.int64(2), T.int64(3), T.int64(4)), "float32"), B: T.Buffer((T.int64(2), T.int64(3), T.int64(3)), "float32"), conv1d_ncw: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 4, "tirx.noalias": True})
        # with T.sblock("root"):
        pad_temp = T.sblock_alloc_buffer((T.int64(2), T.int64(3), T.int64(4)))
        for i0, i1, i2 in T.grid(T.int64(2), T.int64(3), T.int64(4)):
            with T.sblock("pad_temp"):
                v_i0, v_i1, v_i2 = T.axis.remap("SSS", [i0, i1, i2])
                T.reads(x0[v_i0, v_i1, v_i2])
                T.writes(pad_temp[v_i0, v_i1, v_i2])
                pad_temp[v_i0, v_i1, v_i2] = x0[v_i0, v_i1, v_i2]
        for nn, ff, yy, rc, ry in T.grid(T.int64(2), T.int64(2), T.int64(2), T.int64(3), T.int64(3)):
            with T.sblock("conv1d_ncw"):
                v_nn, v_ff, v_yy, v_rc, v_ry = T.axis.remap("SSSRR", [nn, ff, yy, rc, ry])
                T.reads(pad_temp[v_nn, v_rc, v_yy + v_ry], B[v_ff, v_rc, v_ry])
                T.writes(conv1d_ncw[v_nn, v_ff, v_yy])
                with T.init():
                    conv1d_ncw[v_nn, v_ff, v_yy] = T.float32(0.0)
                conv1d_ncw[v_nn, v_ff, v_yy] = conv1d_ncw[v_nn, v_ff, v_yy] + pad_temp[v_nn, v_rc, v_yy + v_ry] * B[v_ff, v_rc, v_ry]

    @T.prim_func(private=True, s_tir=True)
    def divide(lv1: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32"), lv4: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), T_divide: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(2), T.int64(2)):
            with T.sblock("T_divide"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv1[v_ax0, v_ax1, v_ax2], lv4[T.int64(0), v_ax1, T.int64(0)])
                T.writes(T_divide[v_ax0, v_ax1, v_ax2])
                T_divide[v_ax0, v_ax1, v_ax2] = lv1[v_ax0, v_ax1, v_ax2] / lv4[T.int64(0), v_ax1, T.int64(0)]

    @T.prim_func(private=True, s_tir=True)
    def expand_dims(A: T.Buffer((T.int64(2),), "float32"), expand_dims: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32")):
        T.func_attr({"op_pattern": 1, "tirx.noalias": True})
        # with T.sblock("root"):
        for i0, i1, i2 in T.grid(T.int64(1), T.int64(2), T.int64(1)):
            with T.sblock("expand_dims"):
                v_i0, v_i1, v_i2 = T.axis.remap("SSS", [i0, i1, i2])
                T.reads(A[v_i1])
                T.writes(expand_dims[v_i0, v_i1, v_i2])
                expand_dims[v_i0, v_i1, v_i2] = A[v_i1]

    @T.prim_func(private=True, s_tir=True)
    def multiply(lv5: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32"), lv6: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), T_multiply: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(2), T.int64(2)):
            with T.sblock("T_multiply"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv5[v_ax0, v_ax1, v_ax2], lv6[T.int64(0), v_ax1, T.int64(0)])
                T.writes(T_multiply[v_ax0, v_ax1, v_ax2])
                T_multiply[v_ax0, v_ax1, v_ax2] = lv5[v_ax0, v_ax1, v_ax2] * lv6[T.int64(0), v_ax1, T.int64(0)]

    @T.prim_func(private=True, s_tir=True)
    def subtract(lv: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32"), lv_1: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), T_subtract: T.Buffer((T.int64(2), T.int64(2), T.int64(2)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for ax0, ax1, ax2 in T.grid(T.int64(2), T.int64(2), T.int64(2)):
            with T.sblock("T_subtract"):
                v_ax0, v_ax1, v_ax2 = T.axis.remap("SSS", [ax0, ax1, ax2])
                T.reads(lv[v_ax0, v_ax1, v_ax2], lv_1[T.int64(0), v_ax1, T.int64(0)])
                T.writes(T_subtract[v_ax0, v_ax1, v_ax2])
                T_subtract[v_ax0, v_ax1, v_ax2] = lv[v_ax0, v_ax1, v_ax2] - lv_1[T.int64(0), v_ax1, T.int64(0)]

    @T.prim_func(private=True, s_tir=True)
    def tir_sqrt(lv3: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32"), compute: T.Buffer((T.int64(1), T.int64(2), T.int64(1)), "float32")):
        T.func_attr({"op_pattern": 0, "tirx.noalias": True})
        # with T.sblock("root"):
        for i0, i1, i2 in T.grid(T.int64(1), T.int64(2), T.int64(1)):
            with T.sblock("compute"):
                v_i0, v_i1, v_i2 = T.axis.remap("SSS", [i0, i1, i2])
                T.reads(lv3[v_i0, v_i1, v_i2])
                T.writes(compute[v_i0, v_i1, v_i2])
                compute[v_i0, v_i1, v_i2] = T.sqrt(lv3[v_i0, v_i1, v_i2])

    @R.function
    def main(x0: R.Tensor((2, 3, 4), dtype="float32")) -> R.Tensor((2, 2, 2), dtype="float32"):
        R.func_attr({"num_input": 1})
        cls = Module
        with R.dataflow():
            lv = R.call_tir(cls.conv1d, (x0, metadata["ir.GenericConst"][0]), out_ty=R.Tensor((2, 2, 2), dtype="float32"))
            lv1 = R.call_tir(cls.subtract, (lv, metadata["ir.GenericConst"][1]), out_ty=R.Tensor((2, 2, 2), dtype="float32"))
            lv5 = R.call_tir(cls.divide, (lv1, metadata["ir.GenericConst"][2]), out_ty=R.Tensor((2, 2, 2), dtype="float32"))
            lv7 = R.call_tir(cls.multiply, (lv5, metadata["ir.GenericConst"][3]), out_ty=R.Tensor((2, 2, 2), dtype="float32"))
            lv9 = R.call_tir(cls.add1, (lv7, metadata["ir.GenericConst"][4]), out_ty=R.Tensor((2, 2, 2), dtype="float32"))
            lv1_1: R.Tuple(R.Tensor((2, 2, 2), dtype="float32"), R.Tensor((2,), dtype="float32"), R.Tensor((2,), dtype="float32")) = lv9, metadata["ir.GenericConst"][5], metadata["ir.GenericConst"][6]
            lv2: R.Tensor((2, 2, 2), dtype="float32") = lv1_1[0]
            gv: R.Tensor((2, 2, 2), dtype="float32") = lv2
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 3, 'num-cores': 1, 'mcpu': 'haswell'})
    passes = [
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
        return runner(module, target, 1, 'bytecode', 'pooled')


atexit.unregister(os._exit)
inputs = {
    "x0": np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6], "float32").reshape(2, 3, 4),
}

try:
    build()(inputs)
except Exception as error:
    sys.exit(f"error on a valid model: {error}")
print("ok")
