// Products that a compiler merges, distributes or reorders, and what its layout and memory passes look through.
import type { Value } from "../../ops/draft.js";
import { range, type Shape } from "../../tensor/shape.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";
import { ACTIVATIONS, any, onAnything, onFloats, onRequest } from "./pattern.js";

/** For a product with `x` on the left: mostly a matrix, but also a vector or a batch of matrices. */
function rightShape(b: Sketch, x: Value, columns = b.dim()): Shape {
  const [rows, batch] = [x.shape.at(-1)!, x.shape.slice(0, -2)];
  if (b.rng.chance(0.65)) return [rows, columns];
  return b.rng.pick([[rows], [...b.narrowed(batch), rows, columns], [1, ...batch, rows, columns]]);
}

/** The order that swaps the last two axes. Now and then it swaps none, or is left for the default to reverse. */
function swap(b: Sketch, rank: number): number[] | undefined {
  const swapped = rank < 2 ? range(rank) : [...range(rank - 2), rank - 1, rank - 2];
  return b.rng.pick([swapped, swapped, swapped, range(rank), b.rng.permutation(rank), undefined]);
}

/** A value of `shape` that is the transpose of what `build` makes. */
function transposed(b: Sketch, shape: Shape, build: (shape: Shape) => Value): Value {
  const perm = swap(b, shape.length);
  const order = perm ?? range(shape.length).reverse();
  return b.op("Transpose", [build(shape.map((_, axis) => shape[order.indexOf(axis)]))], { perm });
}

const maybeTransposed = (b: Sketch, shape: Shape, build: (shape: Shape) => Value): Value =>
  b.rng.chance(0.4) ? transposed(b, shape, build) : build(shape);

export const productsOfOneOperand = onRequest(
  onAnything([1, 4], (b, x) => {
    const { rng } = b;
    const [first, hasBias, activation] = [rightShape(b, x), rng.chance(0.6), rng.maybe("Relu", "Relu", "Gelu")];
    // A model's weights are all inputs or all constants, and its layers' biases are written alike.
    const [isFed, keepsRank] = [rng.chance(0.6), rng.chance(0.4)];
    const weights = (shape: Shape): Value => (isFed ? b.fed(x.dtype, shape) : b.operand(x.dtype, shape));
    const biasShape = (shape: Shape): Shape =>
      keepsRank ? shape.map((dim) => rng.pick([1, dim, dim])) : rng.chance(0.6) ? shape.slice(-1) : b.narrowed(shape);
    const branch = (): Value => {
      const alike = first.length > 1 ? first.with(-1, b.dim()) : first;
      const shape = rng.chance(0.8) ? alike : rightShape(b, x);
      const product = b.op("MatMul", [x, maybeTransposed(b, shape, weights)]);
      const sum = hasBias ? b.op("Add", [product, weights(biasShape(product.shape))]) : product;
      return activation && rng.chance(0.8) ? any(b, activation, sum) : sum;
    };
    return range(rng.between(2, 3)).map(branch).at(-1)!;
  }),
);

export const productOfProducts = onRequest(
  onAnything([1, 4], (b, x) => {
    const operand = (shape: Shape): Value => b.operand(x.dtype, shape);
    const product = (shape: Shape): Value => {
      const inner = b.dim();
      const right = shape.length > 1 ? [inner, shape.at(-1)!] : [inner];
      return b.op("MatMul", [operand(shape.length > 1 ? shape.with(-1, inner) : [shape[0], inner]), operand(right)]);
    };
    if (b.rng.chance(0.5)) return b.op("MatMul", [x, maybeTransposed(b, rightShape(b, x), product)]);
    const first = b.op("MatMul", [x, operand(rightShape(b, x))]);
    need(first.shape.length > 0);
    const left = b.rng.chance(0.3) ? b.op("Transpose", [first], { perm: swap(b, first.shape.length) }) : first;
    return b.op("MatMul", [left, operand(rightShape(b, left))]);
  }),
);

/** Weights with an update added, as a low-rank adapter has them. */
export const productOfSum = onRequest(
  onAnything([1, 4], (b, x) => {
    const sum = (shape: Shape): Value =>
      b.op("Add", b.rng.shuffled([b.operand(x.dtype, shape), b.fed(x.dtype, b.narrowed(shape))]));
    return b.op("MatMul", [x, maybeTransposed(b, rightShape(b, x), sum)]);
  }),
);

/** Weights that are picked from a table: by column, or one matrix for each of a batch. */
export const productOfGathered = onRequest(
  onAnything([1, 3], (b, x) => {
    const [entries, byBatch] = [b.rng.between(2, 4), x.shape.length === 3 && b.rng.chance(0.6)];
    const shape = byBatch ? [entries, x.shape[2], b.dim()] : rightShape(b, x, entries);
    const axis = byBatch ? 0 : shape.length - 1;
    const count = shape.length === 1 ? shape[0] : byBatch ? b.rng.pick([x.shape[0], 1, b.dim()]) : b.dim();
    const indices = range(count).map(() => b.spelled(b.rng.below(shape[axis]), shape[axis]));
    const table = b.fed(x.dtype, shape);
    return b.op("MatMul", [x, b.op("Gather", [table, b.given("int64", [count], indices)], { axis })]);
  }),
);

export const productWithTransposed = onRequest(
  onAnything([1, 4], (b, x) =>
    b.op("MatMul", [x, transposed(b, rightShape(b, x), (shape) => b.operand(x.dtype, shape))]),
  ),
);

export const concatOfTransposes = onRequest(
  onAnything([1, 4], (b, x) => {
    const perm = b.rng.chance(0.8) ? b.rng.permutation(x.shape.length) : undefined;
    const parts = [x, ...range(b.rng.between(1, 2)).map(() => b.operand(x.dtype, x.shape))];
    const moved = parts.map((part) => b.op("Transpose", [part], { perm }));
    return b.op("Concat", moved, { axis: b.axis(x.shape.length) });
  }),
);

export const twoTransposes = onRequest(onAnything([2, 4], (b, x) => any(b, "Transpose", any(b, "Transpose", x))));

const AFTER_CONVOLUTIONS =
  `Add Sub Mul Div Max Pow Where PRelu Concat Split Slice Pad Tile Transpose Squeeze Unsqueeze Reshape Gather GatherElements
  ScatterElements ScatterND ReduceSum ReduceMax ReduceMean ArgMax CumSum Softmax LogSoftmax MaxPool AveragePool Resize
  GlobalAveragePool BatchNormalization InstanceNormalization LayerNormalization GroupNormalization Conv Cast Clip`.split(
    /\s+/,
  );

/** A convolution's new layout is carried through the operators after it. */
export const afterConvolution = onRequest(
  onFloats([3, 5], (b, x) => {
    const result = any(b, AFTER_CONVOLUTIONS, any(b, "Conv", x));
    return b.rng.chance(0.5) ? any(b, AFTER_CONVOLUTIONS, result) : result;
  }),
);

/** A value that is read again, itself or through a view, after an operator that could overwrite it. */
export const readAfterElementwise = onRequest(
  onFloats([1, 4], (b, x) => {
    const value = any(b, ACTIVATIONS, x);
    const view = b.rng.chance(0.7)
      ? any(b, ["Reshape", "Flatten", "Unsqueeze", "Transpose", "Identity"], value)
      : value;
    const [written, kept] = b.rng.shuffled([value, view]);
    any(b, ["Add", "Sub", "Mul", "Div", "Relu"], written);
    return any(b, ["Add", "Mul", "Neg", "ReduceSum"], kept);
  }),
);
