// Views that only add, drop or split sides, and that optimizers move through a Transpose or a product.
import type { Value } from "../../ops/draft.js";
import { range, type Shape, sizeOf } from "../../tensor/shape.js";
import type { Sketch } from "../sketch.js";
import { any, lastAxisConstant, matrixFor, onAnything, onFloats, onRequest, type Pattern } from "./pattern.js";

const withOne = (b: Sketch, shape: Shape): Shape => shape.toSpliced(b.rng.between(0, shape.length), 0, 1);

const shuffledAxes = (b: Sketch, x: Value): Value =>
  b.op("Transpose", [x], { perm: b.rng.chance(0.85) ? b.rng.permutation(x.shape.length) : undefined });

/** `view` gets a value that has a side of 4 and one of 1. */
const betweenTransposes = (view: Pattern["build"]): Pattern =>
  onRequest(
    onAnything([2, 3], (b, { dtype, shape }) =>
      shuffledAxes(b, view(b, shuffledAxes(b, b.fed(dtype, withOne(b, shape.with(0, 4)))))),
    ),
  );

export const splitBetweenTransposes = betweenTransposes((b, x) =>
  b.op("Reshape", [x], { shape: x.shape.toSpliced(x.shape.indexOf(4), 1, 2, 2) }),
);
export const viewBetweenTransposes = betweenTransposes((b, x) =>
  b.op("Reshape", [x], { shape: withOne(b, x.shape.toSpliced(x.shape.indexOf(1), 1)) }),
);
export const unsqueezeBetweenTransposes = betweenTransposes((b, x) =>
  b.op("Unsqueeze", [x], { axes: [b.axis(x.shape.length + 1)] }),
);
export const squeezeBetweenTransposes = betweenTransposes((b, x) =>
  b.op("Squeeze", [x], { axes: b.rng.chance(0.7) ? [b.spelled(x.shape.indexOf(1), x.shape.length)] : undefined }),
);

/** It moves only a side of 1, as attention with one head or one token does. */
export const transposeOfOne = onRequest(
  onAnything([1, 3], (b, x) => {
    const [rank, from] = [x.shape.length, b.rng.between(0, x.shape.length)];
    const perm = range(rank + 1)
      .toSpliced(from, 1)
      .toSpliced((from + b.rng.between(1, rank)) % (rank + 1), 0, from);
    const shape = x.shape.toSpliced(from, 0, 1);
    return b.rng.chance(0.5)
      ? b.op("Transpose", [b.op("Reshape", [x], { shape })], { perm })
      : any(b, "Reshape", b.op("Transpose", [b.fed(x.dtype, shape)], { perm }));
  }),
);

const asRows = (b: Sketch, x: Value): Value =>
  b.op("Reshape", [x], { shape: [sizeOf(x.shape.slice(0, -1)), x.shape.at(-1)!] });

/** `torch.matmul` as `mm` on a view of the left operand. */
export const reshapedMatMul = onRequest(
  onFloats([3, 4], (b, x) => {
    const matrix = matrixFor(b, x);
    const product = b.op("MatMul", [asRows(b, x), matrix]);
    return b.op("Reshape", [product], { shape: x.shape.with(-1, matrix.shape[1]) });
  }),
);

/** `torch.matmul` as `bmm` on views of both operands, of which one may be a vector. */
export const reshapedBatchMatMul = onRequest(
  onFloats([4, 4], (b, { dtype, shape: [first, second, m, k] }) => {
    const [n, batch] = [b.dim(), [first, second]];
    const [left, right, result] = b.rng.pick([
      [
        [...batch, m, k],
        [...batch, k, n],
        [...batch, m, n],
      ],
      [
        [...batch, m, k],
        [...batch, k, n],
        [...batch, m, n],
      ],
      [[m, k], [k], [m]],
      [[k], [k, n], [n]],
    ]);
    const stacked = (shape: Shape, matrix: Shape): Value =>
      b.op("Reshape", [b.fed(dtype, shape)], { shape: [sizeOf(shape.slice(0, -2)), ...matrix] });
    const operands = [stacked(left, [left.at(-2) ?? 1, k]), stacked(right, [k, right.length > 1 ? n : 1])];
    return b.op("Reshape", [b.op("MatMul", operands)], { shape: result });
  }),
);

/** `torch.addmm` on the flattened tokens. */
export const reshapedGemm = onRequest(
  onFloats([3, 4], (b, x) => {
    const matrix = matrixFor(b, x);
    const product = b.op("Gemm", [asRows(b, x), matrix, lastAxisConstant(b, matrix)], { alpha: 1, beta: 1 });
    return b.op("Reshape", [product], { shape: x.shape.with(-1, matrix.shape[1]) });
  }),
);
