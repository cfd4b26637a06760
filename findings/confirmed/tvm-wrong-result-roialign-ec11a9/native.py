# wrong-result-roialign-ec11a9: exits 1 while the bug is there, and 0 once it is fixed.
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
  \"root_index\": 29,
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
      \"type\": \"ffi.Array\",
      \"data\": [
        4
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 5,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 6,
        \"values\": 5
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 7,
        \"dtype\": 2,
        \"vdevice\": 1,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAQAAAABAAQACAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 8,
        \"value\": 9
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
      \"type\": \"int\",
      \"data\": 4
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 12
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        11,
        13
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 14,
        \"ndim\": 2
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 15,
        \"values\": 14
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
        \"shape\": 16,
        \"dtype\": 17,
        \"vdevice\": 1,
        \"ndim\": 2
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAgAAAAIgAQACAAAAAAAAAAQAAAAAAAAAIAAAAAAAAAAAAIA\\/AACAPwAAYEEAAKBAAACAPwAAgD8AAMBAAACAQA==\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 18,
        \"value\": 19
      }
    },
    {
      \"type\": \"ir.IntImm\",
      \"data\": {
        \"span\": 1,
        \"ty\": 2,
        \"value\": 12
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        21
      ]
    },
    {
      \"type\": \"relax.ShapeType\",
      \"data\": {
        \"span\": 1,
        \"values\": 22,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"relax.expr.ShapeExpr\",
      \"data\": {
        \"span\": 1,
        \"ty\": 23,
        \"values\": 22
      }
    },
    {
      \"type\": \"relax.TensorType\",
      \"data\": {
        \"span\": 1,
        \"shape\": 24,
        \"dtype\": 17,
        \"vdevice\": 1,
        \"ndim\": 1
      }
    },
    {
      \"type\": \"ffi.Tensor\",
      \"data\": \"P6G0lvBAXt0AAAAAAAAAAAEAAAAAAAAAAQAAAAIgAQAEAAAAAAAAABAAAAAAAAAAAAAAvwAAAL8AAAC\\/AAAAvw==\"
    },
    {
      \"type\": \"ir.GenericConst\",
      \"data\": {
        \"span\": 1,
        \"ty\": 25,
        \"value\": 26
      }
    },
    {
      \"type\": \"ffi.Array\",
      \"data\": [
        10,
        20,
        27
      ]
    },
    {
      \"type\": \"ffi.Map\",
      \"data\": [
        0,
        28
      ]
    }
  ],
  \"metadata\": {
    \"tvm_version\": \"0.27.0.post1\"
  }
}""")
from tvm.script import ir as I
from tvm.script import relax as R

@I.ir_module
class Module:
    @R.function
    def main(x0: R.Tensor((1, 1, 1, 2), dtype="float32")) -> R.Tensor((2, 1, 1, 1), dtype="float32"):
        R.func_attr({"num_input": 1})
        with R.dataflow():
            lv: R.Tensor((2, 1), dtype="int64") = R.expand_dims(metadata["ir.GenericConst"][0], axis=[1])
            lv1: R.Tensor((2, 1), dtype="float32") = R.astype(lv, dtype="float32")
            lv2: R.Tensor((2, 4), dtype="float32") = R.add(metadata["ir.GenericConst"][1], metadata["ir.GenericConst"][2])
            lv3: R.Tensor((2, 5), dtype="float32") = R.concat((lv1, lv2), axis=1)
            gv: R.Tensor((2, 1, 1, 1), dtype="float32") = R.vision.roi_align(x0, lv3, pooled_size=[1, 1], spatial_scale=0.5, sample_ratio=0, aligned=True, layout="NCHW", mode="avg")
            R.output(gv)
        return gv


def build():
    module = Module
    target = tvm.target.Target({'kind': 'llvm', 'opt-level': 0, 'num-cores': 1})
    passes = [
        relax.transform.DecomposeOpsForInference(),
        relax.backend.DispatchSampling(),
        relax.backend.DispatchSortScan(),
        relax.transform.LegalizeOps(),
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
    "x0": np.array([1, 2], "float32").reshape(1, 1, 1, 2),
}

actual = build()(inputs)[0]
print("actual:", actual)
# Elements, each with the least and the greatest value that any legal rounding gives.
for index, least, most in [(0, 0.247420568, 0.247477391), (1, 0.569424216, 0.569464673)]:
    value = actual.reshape(-1)[index].item()
    if not (least <= value <= most or (least != least and value != value)):
        sys.exit(f"wrong result: element {index} is {value}, but must be from {least} to {most}")
print("ok")
