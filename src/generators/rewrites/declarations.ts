// Rewrites that change what the compiler knows about a value, or what else it must do with it.
import { indices, reshapedTo } from "../../ops/parts.js";
import { isFloat } from "../../tensor/dtype.js";
import { elementCount, need } from "../builder.js";
import { mayBeSymbolic } from "../../edits/symbolic-sides.js";
import { anyAxis, around, type Rewrite } from "./rewrite.js";
import type { Value } from "../../ops/draft.js";

const declaration = (when: string, apply: Rewrite["apply"]): Rewrite => ({ preserves: "bits", when, apply });

export const constantAsInput = declaration(
  "a constant; one that holds a shape only where shapes may be dynamic",
  (b, { around: graph, value }) => {
    const tensor = graph.constantOf(value.name);
    need(
      tensor && tensor.data.length > 0 && (b.support.dynamicShapes || (isFloat(value.dtype) && value.shape.length > 1)),
    );
    return b.input(tensor);
  },
);

export const inputAsConstant = declaration("an input", (b, { around: graph, value }) => {
  const tensor = graph.inputOf(value.name);
  return tensor && b.stored(tensor);
});

export const constantAsNode = declaration("a constant", (b, { around: graph, value }) => {
  const tensor = graph.constantOf(value.name);
  return tensor && b.op("Constant", [], { value: tensor });
});

export const symbolicDimension = declaration("an input of rank 1 or more", (b, { around: graph, value }) => {
  need(graph.inputOf(value.name) && b.support.dynamicShapes);
  const axis = anyAxis(b, value);
  return mayBeSymbolic(graph.nodes, axis, value.shape.length) ? { symbolicAxis: axis } : undefined;
});

export const exposeIntermediate = declaration("a node's result", (b, { producer, value }) =>
  producer && b.support.dtypes.includes(value.dtype) ? { expose: value } : undefined,
);

export const deadBranch = declaration("always", (b, { value }) => ({
  keep: b.op(value.dtype === "bool" ? "Xor" : b.rng.pick(["Add", "Mul", "Max"]), [value, b.filler(value)]),
}));

export const runtimeShape = around("rank 1 or more, not empty", (b, x) => {
  need(x.shape.length > 0 && elementCount(x) > 0);
  const shape = b.op("Shape", [x]);
  const dim = (axis: number): Value =>
    b.rng.chance(0.5)
      ? indices(b, [x.shape[axis]])
      : b.op("Unsqueeze", [b.op("Gather", [shape, b.constant("int64", [], [axis])])], { axes: [0] });
  return b.op("Reshape", [
    reshapedTo(b, x, [-1]),
    b.rng.chance(0.5)
      ? shape
      : b.op(
          "Concat",
          x.shape.map((_, axis) => dim(axis)),
          { axis: 0 },
        ),
  ]);
});

export const duplicateSubgraph = declaration("a node's only result", (b, site) => {
  const copy = site.copied(b.rng.between(1, 2));
  need(copy !== site.value);
  const mask = b.filler({ ...copy, dtype: "bool" });
  return b.op("Where", [mask, site.value, copy]);
});
