"""The passes that TVM's stock pipelines leave out, each with what it needs. Scripts hold these functions too."""

from __future__ import annotations

import importlib
import inspect
import sys
import types
import zlib
from typing import Any, Callable, NamedTuple

import tvm
from tvm import relax

from .tvm_steps import tensor_types, type_of


def module_pass(function: Callable[[Any], Any]) -> Any:
    return tvm.transform.module_pass(lambda module, _: function(module.clone()), opt_level=0, name=function.__name__)


def convert_layout(kernel_layout: str) -> list[Any]:
    layouts = {
        f"relax.nn.conv{len(sides)}d": [f"N{sides}C", kernel_layout.replace("HW", sides)]
        for sides in ["W", "HW", "DHW"]
    }
    return [relax.transform.ConvertLayout(layouts)]


def chain_layout_transforms(module: Any) -> Any:
    """ONNX has no layout_transform, so two permute_dims in a row are written as two of those."""
    x = relax.dpl.wildcard()
    inner = relax.dpl.is_op("relax.permute_dims")(x)
    outer = relax.dpl.is_op("relax.permute_dims")(inner)

    def transformed(value: Any, call: Any) -> Any:
        rank = type_of(call).ndim
        axes = range(rank)[::-1] if call.attrs.axes is None else [int(axis) for axis in call.attrs.axes]
        index_map = relax.op.manipulate.IndexMap.from_func(lambda *i: [i[axis] for axis in axes], ndim=rank)
        # It asks for the type of its operand, which a new call lacks.
        made = relax.op.layout_transform(call, index_map)
        return relax.Call(made.op, [value], made.attrs)

    def rewritten(call: Any, found: Any) -> Any:
        return transformed(transformed(found[x], found[inner]), call) if type_of(call).ndim > 0 else call

    module["main"] = relax.dpl.rewrite_call(outer, rewritten, module["main"])
    return module


def optimize_layout_transform() -> list[Any]:
    return [module_pass(chain_layout_transforms), relax.transform.OptimizeLayoutTransform()]


def mark_weights(module: Any) -> Any:
    """All inputs but the first count as weights."""
    module["main"] = module["main"].with_attr("num_input", 1)
    return module


def lift_transform_params() -> list[Any]:
    return [module_pass(mark_weights), relax.transform.LiftTransformParams()]


def outline(module: Any) -> Any:
    """Moves the graph into a private function that takes a tuple, and has a parameter and a result too many."""
    main, builder = module["main"], relax.BlockBuilder(module)
    packed = relax.Var("packed", type_of(builder.normalize(relax.Tuple(list(main.params)))))
    spare = relax.Var("spare", type_of(main.params[0]))
    with builder.function("outlined", [packed, spare], private=True):
        for at, parameter in enumerate(main.params):
            builder.emit_normalized(relax.VarBinding(parameter, builder.normalize(relax.TupleGetItem(packed, at))))
        outlined = builder.emit_func_output([builder.emit(main.body), builder.emit(packed[0])])
    parameters = [relax.Var(f"input{at}", type_of(parameter)) for at, parameter in enumerate(main.params)]
    call = builder.normalize(relax.Call(outlined, [relax.Tuple(parameters), parameters[0]]))
    body = builder.normalize(relax.SeqExpr([], relax.TupleGetItem(call, 0)))
    module = builder.get()
    module["main"] = relax.Function(parameters, body, attrs=main.attrs)
    return relax.transform.Normalize()(module)


def on_outlined(name: str) -> list[Any]:
    return [module_pass(outline), getattr(relax.transform, name)()]


def topological_sort(binding_order: str) -> list[Any]:
    return [relax.transform.TopologicalSort(*binding_order.split("/"))]


def scheduling(name: str) -> Any:
    """The package for schedules has moved between releases."""
    return importlib.import_module(f"tvm.s_tir.{name}" if hasattr(tvm, "s_tir") else f"tvm.{name}")


def dlight() -> list[Any]:
    rules = scheduling("dlight")
    known = [getattr(rules.cpu, name)() for name in ("GEMV", "Reduction") if hasattr(rules.cpu, name)]
    return [rules.ApplyDefaultSchedule(*known)]


def sample_schedules(module: Any) -> Any:
    """Gives each kernel one schedule of its design space, as tuning would try it. The kernel's shapes are the seed."""
    tuning = scheduling("meta_schedule")
    # The rules for LLVM use no tensor intrinsics, and loading those of every GPU takes a minute.
    intrinsics = tuning.__name__.replace("meta_schedule", "tensor_intrin")
    sys.modules.setdefault(intrinsics, types.ModuleType(intrinsics))
    for variable, kernel in module.functions_items():
        if isinstance(kernel, relax.Function) or "tirx.is_scheduled" in kernel.attrs:
            continue
        context = tuning.TuneContext(
            kernel,
            target=tvm.target.Target.current(),
            space_generator=tuning.space_generator.PostOrderApply(None, "llvm", "llvm", {}),
            search_strategy="replay-trace",
            rand_state=1 + zlib.crc32(str(type_of(kernel)).encode()) // 4,
            num_threads=1,
        )
        context.pre_tuning(max_trials=1, num_trials_per_iter=1)
        for sample in context.generate_measure_candidates() or []:
            module[variable] = sample.sch.mod["main"].without_attr("global_symbol").with_attrs(dict(kernel.attrs))
    return module


def meta_schedule() -> list[Any]:
    return [module_pass(sample_schedules)]


def values_in(module: Any) -> list[Any]:
    """The types of the tensors that the graph takes, holds and computes."""
    found = [type_of(parameter) for parameter in module["main"].params]

    def visit(expression: Any) -> None:
        if isinstance(expression, relax.Call):
            found.extend(type_of(each) for each in [expression, *expression.args] if not isinstance(each, relax.Tuple))

    relax.analysis.post_order_visit(module["main"].body, visit)
    return [of for of in found if type(of).__name__.startswith(("Tensor", "Tuple"))]


def types_in(module: Any) -> list[Any]:
    return [each for of in values_in(module) for each in tensor_types(of)]


def has_ranks(module: Any) -> bool:
    return None not in types_in(module)


def is_static(module: Any) -> bool:
    return all(each is not None and None not in each[1] for each in types_in(module))


def is_float32(module: Any) -> bool:
    return all(each is not None and ("float" not in each[0] or each[0] == "float32") for each in types_in(module))


def has_weights(module: Any) -> bool:
    return len(module["main"].params) > 1 and is_static(module)


def can_be_outlined(module: Any) -> bool:
    return len(module["main"].params) > 0 and len(module.get_global_vars()) == 1 and is_static(module)


class Optional(NamedTuple):
    #: Low for a pass that changes most graphs, as each such case is compiled.
    chance: float
    #: Gives the pass, after those that prepare its way. It takes options, and `name`, by their names.
    #: Without it, the pass is that of `relax.transform`.
    passes: Callable[..., list[Any]] | None = None
    #: What the pass documents or asserts that it needs. A module without that goes by it.
    needs: Callable[[Any], bool] | None = None

    def arguments(self, name: str, options: dict[str, Any]) -> list[Any]:
        offered = {**options, "name": name}
        return [offered[key] for key in inspect.signature(self.passes).parameters] if self.passes else []


#: It looks for the batch_norm that DecomposeOpsForInference takes apart.
BEFORE_DECOMPOSING = {"FoldBatchnormToConv2D": Optional(0.7)}
#: In the order in which they may run. Those of one phase may run in any.
GRAPH_PHASES = [
    {
        "AdjustMatmulOrder": Optional(0.6),
        "CanonicalizeBindings": Optional(0.02),
        "CombineParallelMatmul": Optional(0.6),
        "ConvertLayout": Optional(0.3, convert_layout, has_ranks),
        "ConvertToDataflow": Optional(0.1),
        "DeadCodeElimination": Optional(0.05),
        "EliminateCommonSubexpr": Optional(0.05),
        "ExpandMatmulOfSum": Optional(0.6),
        "OptimizeLayoutTransform": Optional(0.3, optimize_layout_transform, is_static),
        "RemoveRedundantReshape": Optional(0.4),
        "ReorderPermuteDimsAfterConcat": Optional(0.6),
        "ReorderTakeAfterMatmul": Optional(0.6),
        "TopologicalSort": Optional(0.015, topological_sort),
    },
    # It is approximate by design, so it runs only when a user lists it.
    {"FastMathTransform": Optional(0, needs=is_float32)},
    {"ToMixedPrecision": Optional(0.08, needs=is_float32)},
    # These bring in functions and kernels, which the passes above don't look into.
    {"FuseTransposeMatmul": Optional(0.5)},
    {
        name: Optional(0.005, on_outlined, can_be_outlined)
        for name in ["ExpandTupleArguments", "InlinePrivateFunctions", "RemoveUnusedOutputs", "RemoveUnusedParameters"]
    },
    {"LiftTransformParams": Optional(0.03, lift_transform_params, has_weights)},
    {"DataflowUseInplaceCalls": Optional(0.06)},
]
PHASES = [BEFORE_DECOMPOSING, *GRAPH_PHASES]
#: An option picks one of these, for the kernels that the stock pipeline has made.
SCHEDULES = {"dlight": Optional(0, dlight), "MetaSchedule": Optional(0, meta_schedule, is_static)}
#: Those that this release has.
OPTIONAL = {
    name: entry
    for phase in [*PHASES, SCHEDULES]
    for name, entry in phase.items()
    if name in SCHEDULES or hasattr(relax.transform, name)
}
