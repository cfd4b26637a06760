// Operators between DequantizeLinear and QuantizeLinear, which become integer kernels.
import { node, type Value } from "../../ops/draft.js";
import { drawScale, drawZeroPoint } from "../../ops/quantization.js";
import { type DType, TYPES } from "../../tensor/dtype.js";
import type { Shape } from "../../tensor/shape.js";
import type { Sketch } from "../sketch.js";
import { any, lastAxisConstant, type Pattern } from "./pattern.js";

const onBytes = (ranks: Pattern["ranks"], build: Pattern["build"]): Pattern => ({
  ranks,
  dtypes: ["int8", "uint8"],
  build,
});
const onFloat32 = (ranks: Pattern["ranks"], build: Pattern["build"]): Pattern => ({
  ranks,
  dtypes: ["float32"],
  build,
});

const grid = (b: Sketch, dtype: DType): Value[] => [drawScale(b), drawZeroPoint(b, dtype)];
const dequantized = (b: Sketch, x: Value, on = grid(b, x.dtype)): Value => b.op("DequantizeLinear", [x, ...on]);
const quantized = (b: Sketch, x: Value, on: readonly Value[]): Value => b.op("QuantizeLinear", [x, ...on]);
const smallWeights = (b: Sketch, dtype: DType, shape: Shape): Value =>
  b.stored(b.tensor(dtype, shape, dtype === "uint8" ? [0, 9] : [-9, 9]));

const MOVING = [
  "Reshape",
  "Transpose",
  "Squeeze",
  "Unsqueeze",
  "Slice",
  "Gather",
  "MaxPool",
  "Flatten",
  "Expand",
  "Tile",
  "Split",
];

export const dequantizeThenMove = onBytes([1, 4], (b, x) =>
  any(b, MOVING, dequantized(b, b.rng.chance(0.3) ? smallWeights(b, x.dtype, x.shape) : x)),
);
export const moveThenQuantize = onFloat32([1, 4], (b, x) =>
  quantized(b, any(b, [...MOVING, "Relu", "Clip", "Clip", "Relu"], x), grid(b, b.dtype(["int8", "uint8"]))),
);

export const quantizedUnary = onBytes([1, 4], (b, x) => {
  const on = grid(b, x.dtype);
  const result = any(
    b,
    [...MOVING, "Sigmoid", "LeakyRelu", "AveragePool", "GlobalAveragePool", "Relu", "Abs", "ReduceMax"],
    dequantized(b, x, on),
  );
  return quantized(b, result, b.rng.chance(0.5) ? on : grid(b, x.dtype));
});

export const quantizedBinary = onBytes([1, 4], (b, x) => {
  const operands = [x, b.operand(x.dtype, x.shape)].map((operand) => dequantized(b, operand));
  const op = b.rng.pick(["Add", "Mul", "Concat", "Where"]);
  const result = b.op(
    op,
    op === "Where" ? [b.fed("bool", x.shape), ...operands] : operands,
    op === "Concat" ? { axis: 0 } : {},
  );
  return quantized(b, result, grid(b, x.dtype));
});

export const quantizedProduct = onBytes([2, 4], (b, x) => {
  const convolves = x.shape.length > 2 && b.rng.chance(0.6);
  const weights = smallWeights(
    b,
    b.rng.pick(["int8", x.dtype]),
    convolves ? [2, x.shape[1], ...x.shape.slice(2).map(() => 1)] : [x.shape.at(-1)!, b.dim()],
  );
  const result = b.op(convolves ? "Conv" : x.shape.length === 2 && b.rng.chance(0.5) ? "Gemm" : "MatMul", [
    dequantized(b, x),
    dequantized(b, weights),
  ]);
  return b.rng.chance(0.7) ? quantized(b, result, grid(b, x.dtype)) : result;
});

export const quantizeAndBack = onFloat32([0, 4], (b, x) => {
  const on = grid(b, b.dtype(["int8", "uint8"]));
  const once = dequantized(b, quantized(b, x, on), on);
  return b.rng.chance(0.5) ? dequantized(b, quantized(b, once, on), on) : any(b, ["Add", "Relu", "Transpose"], once);
});

export const dynamicallyQuantizedMatMul = onFloat32([2, 3], (b, x) => {
  const [bytes, scale, zero] = b.add("DynamicQuantizeLinear", node([x], {}, 3));
  const weights = smallWeights(b, b.rng.pick(["int8", "uint8"]), [x.shape.at(-1)!, b.dim()]);
  const sums = b.op("MatMulInteger", [bytes, weights, zero, drawZeroPoint(b, weights.dtype)]);
  const result = b.op("Mul", [b.op("Cast", [sums], { to: TYPES.float32.code }), b.op("Mul", [scale, drawScale(b)])]);
  return b.rng.chance(0.5) ? b.op("Add", [result, lastAxisConstant(b, result)]) : result;
});
