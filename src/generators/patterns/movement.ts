// Layout changes that cancel, merge or move through other operators, and shapes computed at run time.
import type { Value } from "../../ops/draft.js";
import { inversePermutation, range } from "../../tensor/shape.js";
import { need } from "../builder.js";
import { any, onAnything, scalarIndex } from "./pattern.js";

const LAYOUT_AWARE =
  `ReduceSum ReduceMax ReduceMean ReduceMin ReduceProd ReduceL2 ArgMax ArgMin Softmax LogSoftmax Hardmax Concat Split Pad Slice
  Tile Squeeze Unsqueeze Shape Reshape Resize Gather Add Mul Where PRelu Max Cast Clip QuantizeLinear DequantizeLinear MaxPool Transpose Expand`.split(
    /\s+/,
  );
const RESHAPING = ["Reshape", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand"];

export const transposeSandwich = onAnything([2, 5], (b, x) => {
  const perm = b.rng.permutation(x.shape.length);
  const middle = any(b, LAYOUT_AWARE, b.op("Transpose", [x], { perm }));
  return middle.shape.length === perm.length
    ? b.op("Transpose", [middle], { perm: inversePermutation(perm) })
    : any(b, "Transpose", middle);
});

export const reshapeChain = onAnything([0, 4], (b, x) => any(b, RESHAPING, any(b, RESHAPING, x)));
export const reshapeAroundTranspose = onAnything([1, 4], (b, x) =>
  any(b, RESHAPING, any(b, "Transpose", any(b, RESHAPING, x))),
);
/** How attention takes its heads apart. */
export const headSplit = onAnything([1, 4], (b, x) =>
  any(b, ["Split", "Split", "Gather", "Slice"], any(b, "Transpose", any(b, "Reshape", x))),
);
export const sliceChain = onAnything([1, 4], (b, x) => any(b, "Slice", any(b, ["Slice", "Concat", "Pad", "Tile"], x)));
export const concatChain = onAnything([1, 4], (b, x) => any(b, ["Concat", "Split", "Gather"], any(b, "Concat", x)));
export const reductionChain = onAnything([1, 4], (b, x) =>
  any(b, ["ReduceSum", "ReduceMax", "ReduceMean"], any(b, ["ReduceSum", "ReduceMax", "Expand", "Mul"], x)),
);
export const shapeAfterCast = onAnything([1, 4], (b, x) => any(b, ["Shape", "Size"], any(b, ["Cast", "Transpose"], x)));
export const broadcastThenAdd = onAnything([0, 3], (b, x) => any(b, ["Add", "Mul", "Where"], any(b, "Expand", x)));

export const reshapeFromShape = onAnything([2, 4], (b, x) => {
  const source = b.rng.chance(0.7) ? x : b.fed(x.dtype, x.shape);
  const dims = range(b.rng.between(1, 2)).map((axis) =>
    b.op("Unsqueeze", [b.op("Gather", [b.op("Shape", [source]), scalarIndex(b, axis)])], { axes: [0] }),
  );
  return b.op("Reshape", [x, b.op("Concat", [...dims, b.constant("int64", [1], [-1])], { axis: 0 })]);
});

/** A shape operand that has itself been through a node. */
export const computedOperand = onAnything([1, 4], (b, x) => {
  const shape = b.rng.chance(0.5) ? b.op("Shape", [x]) : b.given("int64", [x.shape.length], x.shape);
  need(b.support.dynamicShapes || !b.inputs.has(shape.name));
  const detour = b.rng.pick([
    () => b.op("Reshape", [shape], { shape: [-1] }),
    () => b.op("Mul", [shape, 1]),
    () => b.op("Slice", [shape], { starts: [0], ends: [9] }),
  ]);
  const op = b.rng.pick(["Reshape", "Reshape", "Expand"]);
  return b.op(op, [op === "Reshape" && b.rng.chance(0.5) ? any(b, "Flatten", x) : x, detour()]);
});

export const gathersOfEveryIndex = onAnything([2, 4], (b, x) => {
  const axis = b.axis(x.shape.length);
  const size = x.shape.at(axis)!;
  need(size > 1 && size < 5);
  const part = (at: number): Value =>
    b.rng.chance(0.8)
      ? b.op("Gather", [x, scalarIndex(b, b.spelled(at, size))], { axis })
      : b.op("Slice", [x], { starts: [at], ends: [at + 1], axes: [axis] });
  return range(size).map(part).at(-1)!;
});

export const gatherOfRange = onAnything([1, 4], (b, x) => {
  const axis = b.axis(x.shape.length);
  const size = x.shape.at(axis)!;
  const start = b.rng.between(-size, size - 1);
  const bounds = [start, b.rng.between(start + 1, size), b.rng.between(1, 2)];
  const limit = b.support.dynamicShapes
    ? b.input({ dtype: "int64", shape: [], data: BigInt64Array.of(BigInt(bounds[1])) })
    : scalarIndex(b, bounds[1]);
  return b.op("Gather", [x, b.op("Range", [scalarIndex(b, start), limit, scalarIndex(b, bounds[2])])], { axis });
});

export const stridedSlicesToDepth = onAnything([4, 4], (b, { dtype, shape: [n, c] }) => {
  const x = b.fed(dtype, [n, c, 2 * b.rng.between(1, 2), 4]);
  const phases = [
    [0, 0],
    [0, 1],
    [1, 0],
    [1, 1],
  ];
  const parts = (b.rng.chance(0.5) ? phases : b.rng.shuffled(phases)).map((starts) =>
    b.op("Slice", [x], { starts, ends: [2 ** 63, 2 ** 63], axes: [2, 3], steps: [2, 2] }),
  );
  return b.op("Concat", parts, { axis: 1 });
});
