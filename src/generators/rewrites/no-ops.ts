// Nodes that change nothing. Compilers remove them, and must then rejoin what is left.
import { sliced } from "../../ops/parts.js";
import { isUnsigned, TYPES } from "../../tensor/dtype.js";
import { isBounded } from "../../tensor/envelope.js";
import { range } from "../../tensor/shape.js";
import { need } from "../builder.js";
import { anyAxis, around, needFloat, type Rewrite } from "./rewrite.js";

export const identity = around("always", (b, x) => b.op("Identity", [x]));
export const dropout = around("floats", (b, x) => b.op("Dropout", [x]));
export const castToItself = around("always", (b, x) => b.op("Cast", [x], { to: TYPES[x.dtype].code }));
export const expandToItself = around("always", (b, x) =>
  b.op("Expand", [x], { shape: x.shape.map((dim) => b.rng.pick([1, dim])) }),
);
export const sliceOfEverything = around("rank 1 or more", (b, x) =>
  sliced(b, x, anyAxis(b, x), 0, b.rng.pick([2 ** 31 - 1, 2 ** 63])),
);
export const padOfNothing = around(
  "rank 1 or more",
  (b, x) => (anyAxis(b, x), b.op("Pad", [x], { pads: [...x.shape, ...x.shape].map(() => 0) })),
);
export const concatOfOne = around("rank 1 or more", (b, x) => b.op("Concat", [x], { axis: anyAxis(b, x) }));

const neutral = (number: number, commuting: string, other: string): Rewrite =>
  around("numbers", (b, x) => {
    const operand = b.constant(
      x.dtype,
      x.shape.slice(b.rng.between(0, x.shape.length)).map(() => 1),
      [number],
    );
    return b.rng.chance(0.3) ? b.op(other, [x, operand]) : b.op(commuting, b.rng.shuffled([x, operand]));
  });

export const addZero = neutral(0, "Add", "Sub");
export const multiplyByOne = neutral(1, "Mul", "Div");

export const negateTwice = around("signed numbers or bools", (b, x) => {
  need(!isUnsigned(x.dtype));
  const op = x.dtype === "bool" ? "Not" : "Neg";
  return b.op(op, [b.op(op, [x])]);
});

export const extremeOfItself = around("no NaN", (b, x) =>
  x.envelope.nan ? undefined : b.op(b.rng.pick(["Max", "Min"]), [x, x]),
);

export const reduceUnitAxis = around("finite values", (b, x) => {
  need(isBounded(x.envelope));
  const axes = [b.rng.between(0, x.shape.length)];
  return b.op(b.rng.pick(["ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd"]), [b.op("Unsqueeze", [x], { axes })], {
    axes,
    keepdims: 0,
  });
});

export const unitPool = around("finite values, rank 3 or more", (b, x) => {
  need(isBounded(x.envelope));
  return b.op(b.rng.pick(["MaxPool", "AveragePool"]), [x], { kernel_shape: x.shape.slice(2).map(() => 1) });
});

export const wideClip = around("floats below 1000", (b, x) => {
  needFloat(x);
  return isBounded(x.envelope, 999) ? b.op("Clip", [x], { min: -1000, max: 1000 }) : undefined;
});

export const identityMatrix: Rewrite = {
  ...around("finite values, rank 1 or more", (b, x) => {
    const size = x.shape.at(-1) ?? 0;
    need(size > 0 && size < 20 && isBounded(x.envelope));
    return b.op("MatMul", [
      x,
      b.constant(
        x.dtype,
        [size, size],
        range(size * size).map((at) => Number(at % (size + 1) === 0)),
      ),
    ]);
  }),
  preserves: "reals",
};
