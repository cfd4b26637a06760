// Shapes that an export with symbolic sides computes at run time, and that optimizers try to know beforehand.
import { node, type Value } from "../../ops/draft.js";
import { indices } from "../../ops/parts.js";
import { range, sizeOf } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import type { Sketch } from "../sketch.js";
import { any, onAnything, onRequest, opened, read, scalarIndex, since } from "./pattern.js";

const scalarSide = (b: Sketch, shape: Value, axis: number): Value =>
  b.op("Gather", [shape, scalarIndex(b, axis)], { axis: 0 });

const asVector = (b: Sketch, scalar: Value): Value => b.op("Unsqueeze", [scalar], { axes: [0] });

/** A vector of one number. */
function sideOf(b: Sketch, x: Value, axis: number): Value {
  if (b.opset >= 15 && b.rng.chance(0.5)) return b.op("Shape", [x], { start: axis, end: axis + 1 });
  return b.op("Gather", [b.op("Shape", [x]), indices(b, [axis])], { axis: 0 });
}

const shapeFrom = (b: Sketch, sides: readonly (Value | number)[]): Value =>
  b.op(
    "Concat",
    sides.map((side) => (typeof side === "number" ? indices(b, [side]) : side)),
    { axis: 0 },
  );

/** `x.view(x.size(0), 1, 12)` */
export const viewOfBatch = onRequest(
  onAnything([2, 4], (b, like) => {
    const x = opened(b, like);
    const batch = b.rng.chance(0.5) ? sideOf(b, x, 0) : asVector(b, scalarSide(b, b.op("Shape", [x]), 0));
    const rest = b.rng.pick([
      [1, sizeOf(x.shape.slice(1))],
      [...x.shape.slice(1).toReversed(), 1],
    ]);
    return b.successor(b.op("Reshape", [x, shapeFrom(b, [batch, ...rest])]));
  }),
);

/** `y.view(*x.shape)` */
export const viewAsOther = onRequest(
  onAnything([2, 3], (b, like) => {
    const x = opened(b, like, like.shape.length);
    const shape = b.op("Shape", [x]);
    const sides = x.shape.map((_, axis) => asVector(b, scalarSide(b, shape, axis)));
    return b.op("Reshape", [b.op("Flatten", [x], { axis: 0 }), shapeFrom(b, sides)]);
  }),
);

/** Heads taken apart and joined again, with zeros for the sides that stay. */
export const viewOfView = onRequest(
  onAnything([3, 3], (b, like) => {
    const x = opened(b, like, b.rng.between(1, 2));
    const heads = b.op("Reshape", [x], { shape: [0, 0, 1, x.shape[2]] });
    const shape = b.rng.pick([
      [0, 0, -1],
      [0, -1],
      [0, ...x.shape.slice(1)],
      [0, 0, x.shape[2]],
    ]);
    return b.successor(b.op("Reshape", [heads], { shape }));
  }),
);

/** `x.flatten(1)` before a classifier, and `x.numel()` */
export const flattenedBatch = onRequest(
  onAnything([2, 4], (b, like) => read(b, any(b, ["Flatten", "Flatten", "Size"], opened(b, like, b.rng.below(3))))),
);

/** A side that the program held as a number. */
export const sideAsScalar = onRequest(
  onAnything([2, 4], (b, like) => {
    const x = opened(b, like);
    const side = b.op("Reshape", [b.op("Squeeze", [sideOf(b, x, 0)])], { shape: [-1] });
    return read(b, b.op("Reshape", [x, shapeFrom(b, [side, -1])]));
  }),
);

/** The length of a cache with the new tokens. */
export const sumOfSides = onRequest(
  onAnything([2, 3], (b, like) => {
    const parts = range(2).map(() => (b.rng.chance(0.7) ? opened(b, like) : b.fed(like.dtype, like.shape)));
    const lengths = parts.map((part) => sideOf(b, part, 0));
    return b.op("Reshape", [b.op("Concat", parts, { axis: 0 }), shapeFrom(b, [b.op("Add", lengths), -1])]);
  }),
);

/** `y.expand(x.shape)`, where Abs turns PyTorch's -1 into ONNX's 1. */
export const expandAsOther = onRequest(
  onAnything([1, 3], (b, like) => {
    const x = opened(b, like);
    const y = b.rng.chance(0.4) ? b.op("Identity", [x]) : b.fed(x.dtype, b.narrowed(x.shape.with(0, 1)));
    const expanded = b.op("Expand", [y, b.op("Abs", [b.op("Shape", [x])])]);
    return b.op(b.rng.pick(["Add", "Mul", "Sub"]), b.rng.shuffled([x, expanded]));
  }),
);

export const gatheredSides = onRequest(
  onAnything([2, 4], (b, like) => {
    const x = opened(b, like);
    const [shape, order] = [b.op("Shape", [x]), b.rng.permutation(x.shape.length)];
    const parts = [order.slice(0, 1), order.slice(1)].map((axes) =>
      b.op("Gather", [shape, indices(b, axes)], { axis: 0 }),
    );
    return read(b, b.op("Reshape", [x, shapeFrom(b, parts)]));
  }),
);

/** `x[:] = y` */
export const scatterOfRange = onRequest(
  since(
    16,
    onAnything([1, 3], (b, like) => {
      const x = opened(b, like);
      const rows = scalarSide(b, b.op("Shape", [x], { start: 0 }), 0);
      const indices = b.op("Unsqueeze", [b.op("Range", [scalarIndex(b, 0), rows, scalarIndex(b, 1)])], { axes: [-1] });
      return read(b, b.add("ScatterND", node([x, indices, b.op("Add", [x, x])], { reduction: "none" }))[0]);
    }),
  ),
);

/** Only the declared shape of an output tells that the Expand does nothing. */
export const expandOfDeclared = onRequest(
  onAnything([1, 3], (b, x) => {
    const shape = x.shape.toReversed();
    const viewed = b.op("Reshape", [x, b.input(tensorOf("int64", [shape.length], shape))]);
    b.op("Expand", [viewed], { shape });
    return b.op("Identity", [viewed]);
  }),
);

/** The sides of attention's heads, read back after they were taken apart. */
export const sidesOfHeads = onRequest(
  since(
    15,
    onAnything([3, 3], (b, like) => {
      const x = opened(b, like, 2);
      const sides = range(2).map((axis) => b.op("Shape", [x], { start: axis, end: axis + 1 }));
      const heads = b.op("Reshape", [x, shapeFrom(b, [...sides, 1, x.shape[2]])], { allowzero: 1 });
      const [shape, start] = [b.op("Shape", [b.op("Transpose", [heads], { perm: [0, 2, 1, 3] })]), b.rng.below(3)];
      return b.op("Slice", [shape], { starts: [start], ends: [b.rng.between(start + 1, 4)] });
    }),
  ),
);
