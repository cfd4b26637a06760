import type { Value } from "../../ops/draft.js";
import { isBounded } from "../../tensor/envelope.js";
import { need } from "../builder.js";
import { reducedAxes } from "./layout.js";
import { algebraic, exact, needFloat, type Site } from "./rewrite.js";

const MIRRORS: Readonly<Record<string, string>> = {
  Less: "Greater",
  Greater: "Less",
  LessOrEqual: "GreaterOrEqual",
  GreaterOrEqual: "LessOrEqual",
};

export const commute = exact(
  ["Add", "Mul", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr", "BitwiseXor"],
  "always",
  (_, site, operands) => site.rebuilt(operands.toReversed()),
);

export const mirrorComparison = exact(Object.keys(MIRRORS), "always", (b, site, operands) =>
  b.op(MIRRORS[site.node.op], operands.toReversed()),
);

export const deMorgan = exact(["And", "Or"], "always", (b, site, operands) =>
  b.op("Not", [
    b.op(
      site.node.op === "And" ? "Or" : "And",
      operands.map((operand) => b.op("Not", [operand])),
    ),
  ]),
);

export const invertCondition = exact(["Where"], "always", (b, _, [condition, x, y]) =>
  b.op("Where", [b.op("Not", [condition]), y, x]),
);

/** The two finite operands of the operand that `ops` computed, that operator, and the site's other operand. */
function nested(site: Site, ops: readonly string[]): [Value, Value, string, Value] {
  const position = site.operands.findIndex((_, at) => ops.includes(site.at(at).producer?.op ?? ""));
  need(position >= 0 && site.operands.length === 2);
  const { operands, node } = site.at(position);
  need(operands.length === 2 && operands.every(({ envelope }) => isBounded(envelope, 1e30)));
  return [operands[0], operands[1], node.op, site.operands[1 - position]];
}

export const reassociate = {
  ...algebraic(["Add", "Mul", "Max", "Min"], "an operand from the same operator", (b, site) => {
    const [x, y, op, z] = nested(site, [site.node.op]);
    return b.op(op, [x, b.op(op, [y, z])]);
  }),
  pattern: "constantChain",
};

export const distribute = {
  ...algebraic(["Mul"], "an operand that is a sum or a difference", (b, site) => {
    const [x, y, op, z] = nested(site, ["Add", "Sub"]);
    return b.op(op, [b.op("Mul", [x, z]), b.op("Mul", [y, z])]);
  }),
  pattern: "scaledSum",
};

export const subtractAsAdd = algebraic(["Sub"], "signed types", (b, _, [x, y]) => b.op("Add", [x, b.op("Neg", [y])]));
export const divideAsMultiply = algebraic(["Div"], "floats", (b, _, [x, y]) =>
  b.op("Mul", [x, b.op("Reciprocal", [y])]),
);

export const minAsMax = algebraic(["Min", "Max"], "signed types", (b, site, operands) =>
  b.op("Neg", [
    b.op(
      site.node.op === "Min" ? "Max" : "Min",
      operands.map((operand) => b.op("Neg", [operand])),
    ),
  ]),
);

export const sumAsAdds = algebraic(["Sum"], "two or more operands", (b, _, operands) =>
  operands.length > 1 ? operands.reduce((x, y) => b.op("Add", [x, y])) : undefined,
);
export const addAsSum = algebraic(["Add"], "floats", (b, _, operands) => b.op("Sum", operands));
export const squareAsPower = algebraic(["Mul"], "one value on both sides", (b, _, [x, y]) =>
  x.name === y.name ? b.op("Pow", [x, 2]) : undefined,
);
export const absAsMax = algebraic(["Abs"], "signed types", (b, _, [x]) => b.op("Max", [x, b.op("Neg", [x])]));
export const reluAsMax = algebraic(["Relu"], "always", (b, _, [x]) =>
  b.rng.chance(0.5) ? b.op("Max", [x, 0]) : b.op("Clip", [x], { min: 0 }),
);

export const clipAsMinMax = algebraic(
  ["Clip"],
  "both bounds given",
  (b, _, [x, least, most]) => least && most && b.op("Min", [b.op("Max", [x, least]), most]),
);

export const leakyReluAsWhere = algebraic(["LeakyRelu"], "always", (b, site, [x]) =>
  b.op("Where", [b.op("Less", [x, 0]), b.op("Mul", [x, site.call.number("alpha")]), x]),
);

export const sigmoidAsTanh = algebraic(["Sigmoid"], "always", (b, _, [x]) =>
  b.op("Add", [b.op("Mul", [b.op("Tanh", [b.op("Mul", [x, 0.5])]), 0.5]), 0.5]),
);

export const scaleThroughMatMul = algebraic(["MatMul"], "floats", (b, _, [left, right]) => {
  needFloat(left);
  return b.op("Div", [
    b.op("MatMul", b.rng.chance(0.5) ? [b.op("Mul", [left, 2]), right] : [left, b.op("Mul", [2, right])]),
    2,
  ]);
});

export const reduceInStages = algebraic(
  ["ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"],
  "two or more axes",
  (_, site, [x]) => {
    const axes = reducedAxes(site);
    need(axes.length > 1);
    return site.rebuilt([site.rebuilt([x], { axes: axes.slice(0, 1), keepdims: 1 })], { axes });
  },
);
