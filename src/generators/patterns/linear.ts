// What fuses into a matrix product, a convolution or a pool.
import { drawConvolution } from "../../ops/convolution.js";
import { node, type Value } from "../../ops/draft.js";
import { range } from "../../tensor/shape.js";
import type { Sketch } from "../sketch.js";
import {
  ACTIVATIONS,
  any,
  batchNormOf,
  channelConstant,
  lastAxisConstant,
  matrixFor,
  onAnything,
  onFloats,
} from "./pattern.js";

const product = (b: Sketch, x: Value): Value => b.op("MatMul", [x, matrixFor(b, x)]);

function withBias(b: Sketch, x: Value): Value {
  return b.op("Add", [x, b.rng.chance(0.6) ? lastAxisConstant(b, x) : b.partner(x)]);
}

/** Mostly a swap of the last two axes, or the first axis moved behind the batch. */
function transposedForProduct(b: Sketch, x: Value): Value {
  const rank = x.shape.length;
  const batch = range(rank).slice(1, -1);
  return b.op("Transpose", [x], {
    perm: b.rng.pick([
      [...range(rank - 2), rank - 1, rank - 2],
      [...range(rank - 2), rank - 1, rank - 2],
      [...batch, 0, rank - 1],
      [...batch, rank - 1, 0],
    ]),
  });
}

export const matMulBias = onAnything([1, 4], (b, x) => withBias(b, product(b, x)));
export const matMulBiasActivation = onFloats([2, 3], (b, x) => any(b, ACTIVATIONS, withBias(b, product(b, x))));
export const gemmActivation = onFloats([2, 2], (b, x) => any(b, ACTIVATIONS, any(b, "Gemm", x)));
export const matMulChain = onAnything([1, 3], (b, x) => product(b, product(b, x)));
export const parallelMatMuls = onFloats([2, 3], (b, x) =>
  b.op("Concat", [withBias(b, product(b, x)), withBias(b, product(b, x))], { axis: -1 }),
);

export const gemmSum = onFloats([2, 2], (b, x) => {
  const result = b.op("Gemm", [x, matrixFor(b, x)], { alpha: b.rng.maybe(2), beta: b.rng.maybe(0.5) });
  return b.op("Sum", b.rng.shuffled([result, b.partner(result)]));
});

export const transposedGemm = onFloats([2, 2], (b, x) => {
  const result = any(b, "Gemm", b.rng.chance(0.7) ? transposedForProduct(b, x) : x);
  return b.rng.chance(0.5) ? transposedForProduct(b, result) : result;
});

export const transposedMatMul = onFloats([2, 4], (b, x) => {
  const moved = transposedForProduct(b, x);
  const result = b.rng.chance(0.5)
    ? any(b, "MatMul", moved)
    : b.op("MatMul", [b.operand(x.dtype, [...moved.shape.slice(0, -2), b.dim(), moved.shape.at(-2)!]), moved]);
  return b.rng.chance(0.4) ? withBias(b, result) : result;
});

export const scaledMatMul = onAnything([1, 4], (b, x) => {
  const scaled = (value: Value, chance: number): Value =>
    b.rng.chance(chance) ? b.op(b.rng.pick(["Mul", "Div"]), [value, b.rng.pick([2, 3, 4])]) : value;
  return scaled(b.op("MatMul", [scaled(x, 0.5), scaled(b.fed(x.dtype, [x.shape.at(-1)!, b.dim()]), 0.3)]), 0.6);
});

export const matMulBatchNorm = onFloats([2, 2], (b, x) => batchNormOf(b, product(b, x)));

export const attention = onFloats([3, 4], (b, x) => {
  const rank = x.shape.length;
  const keys = b.op("Transpose", [b.operand(x.dtype, x.shape)], { perm: [...range(rank - 2), rank - 1, rank - 2] });
  const scores = b.op("Div", [b.op("MatMul", [x, keys]), 8]);
  return b.op("MatMul", [
    b.op("Softmax", [b.rng.chance(0.5) ? withBias(b, scores) : scores], { axis: -1 }),
    b.operand(x.dtype, x.shape),
  ]);
});

const convOf = (b: Sketch, x: Value): Value => any(b, b.rng.chance(0.9) ? "Conv" : "ConvTranspose", x);

export const convActivation = onFloats([3, 5], (b, x) => any(b, ACTIVATIONS, convOf(b, x)));
export const convBatchNorm = onFloats([3, 5], (b, x) => batchNormOf(b, convOf(b, x)));

export const convPerChannel = onFloats([3, 5], (b, x) => {
  const result = convOf(b, x);
  return b.op(b.rng.pick(["Add", "Mul"]), [result, channelConstant(b, result)]);
});

export const scaledConv = onFloats([4, 4], (b, x) => convOf(b, b.op("Mul", [x, channelConstant(b, x)])));

export const convResidual = onFloats([3, 5], (b, x) => {
  const { params, shape } = drawConvolution(b, x);
  const result = b.add("Conv", node([x, b.weights(x.dtype, shape), b.weights(x.dtype, [shape[0]])], params), true)[0];
  const sum = b.op("Add", b.rng.shuffled([result, b.fed(x.dtype, result.shape)]));
  return b.rng.chance(0.7) ? any(b, ACTIVATIONS, sum) : sum;
});

/** Channel counts that blocked layouts take, and an operator that may stay in that layout. */
export const blockedConv = onFloats([4, 4], (b, { dtype }) => {
  const { rng } = b;
  const [channels, kernel] = [rng.pick([3, 8, 16]), rng.pick([1, 1, 2])];
  const x = b.fed(dtype, [1, channels, rng.between(2, 3), rng.between(2, 4)]);
  const depthwise = channels > 3 && rng.chance(0.3);
  const weights = b.weights(dtype, [depthwise ? channels : 16, depthwise ? 1 : channels, kernel, kernel]);
  const result = b.op("Conv", [x, weights], { group: depthwise ? channels : undefined });
  return any(
    b,
    [
      "MaxPool",
      "AveragePool",
      "GlobalAveragePool",
      "GlobalMaxPool",
      "Resize",
      "BatchNormalization",
      "Add",
      "Mul",
      "Concat",
      "Transpose",
      "Relu",
    ],
    result,
  );
});

export const pointwiseConv = onFloats([4, 4], (b, x) =>
  b.op("Conv", [x, b.weights(x.dtype, [b.rng.between(2, 6), x.shape[1], 1, 1])]),
);

export const padThenWindow = onAnything([3, 4], (b, x) => {
  const side = (): number[] => x.shape.map((_, axis) => (axis < 2 ? 0 : b.rng.below(2)));
  return any(b, ["Conv", "MaxPool", "AveragePool"], b.op("Pad", [x], { pads: [...side(), ...side()] }));
});
