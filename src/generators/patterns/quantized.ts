// Operators between DequantizeLinear and QuantizeLinear, which become integer kernels.
import { drawConvolution } from "../../ops/convolution.js";
import { node, type Params, type Value } from "../../ops/draft.js";
import {
  ANY_BYTE,
  calibratedGrid,
  drawGrid,
  drawQuantizedWeights,
  drawScale,
  drawWeights,
  drawZeroPoint,
  type Grid,
  onSomeGrid,
  probabilityGrid,
  type Quantized,
  spanOf,
  weightTypeFor,
} from "../../ops/grids.js";
import { cast } from "../../ops/parts.js";
import type { DType } from "../../tensor/dtype.js";
import { range, type Shape } from "../../tensor/shape.js";
import type { Sketch } from "../sketch.js";
import { any, lastAxisConstant, onFloats, type Pattern } from "./pattern.js";

/** Its operand is the graph's, or bytes of that shape from the whole range. */
const onBytes = (ranks: Pattern["ranks"], build: Pattern["build"]): Pattern => ({
  ranks,
  dtypes: ["int8", "uint8"],
  build: (b, x) => build(b, b.nodes.length === 0 && b.rng.chance(0.8) ? b.fed(x.dtype, x.shape, ANY_BYTE) : x),
});
const onFloat32 = (ranks: Pattern["ranks"], build: Pattern["build"]): Pattern => ({
  ranks,
  dtypes: ["float32"],
  build,
});

const dequantized = (b: Sketch, x: Value, on: Grid = drawGrid(b, x.dtype)): Value =>
  b.op("DequantizeLinear", [x, ...on]);

const quantized = (b: Sketch, x: Value, on: Grid): Value => b.op("QuantizeLinear", [x, ...on]);

/** On the grid that a quantizer would choose for `x`. */
const calibrated = (b: Sketch, x: Value, dtype: DType): Value =>
  quantized(b, x, b.rng.chance(0.85) ? calibratedGrid(b, dtype, spanOf(x)) : drawGrid(b, dtype));

const byteType = (b: Sketch): DType => b.dtype(["int8", "uint8"]);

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

/** A symmetric grid may leave its zero point out. */
export const dequantizeThenMove = onBytes([1, 4], (b, x) => {
  const [values, scale, zero] = onSomeGrid(b, b.rng.chance(0.3) ? drawWeights(b, x.dtype, x.shape) : x);
  return any(b, MOVING, b.op("DequantizeLinear", [values, scale, b.rng.chance(0.6) ? zero : undefined]));
});

export const moveThenQuantize = onFloat32([1, 4], (b, x) => calibrated(b, any(b, MOVING, x), byteType(b)));

/** A grid that ends where the activation does makes the activation needless. */
export const clampThenQuantize = onFloat32([1, 4], (b, x) => calibrated(b, any(b, ["Relu", "Clip"], x), byteType(b)));

/** Quantizers leave the grid as it is where values only move, or are picked from. */
export const quantizedMove = onBytes([1, 4], (b, x) => {
  const on = drawGrid(b, x.dtype);
  const ops = [...MOVING, "Resize", "Pad", "DepthToSpace", "Abs", "Relu", "ReduceMax", "ReduceMin", "TopK"];
  return quantized(b, any(b, ops, dequantized(b, x, on)), b.rng.chance(0.75) ? on : drawGrid(b, x.dtype));
});

export const quantizedUnary = onBytes([1, 4], (b, x) =>
  calibrated(b, any(b, ["LeakyRelu", "AveragePool", "GlobalAveragePool", "ReduceMean"], dequantized(b, x)), x.dtype),
);

export const quantizedProbability = onBytes([1, 4], (b, x) => {
  const result = any(b, ["Softmax", "Softmax", "Sigmoid"], dequantized(b, x));
  return b.rng.chance(0.8) ? quantized(b, result, probabilityGrid(b, x.dtype)) : calibrated(b, result, x.dtype);
});

export const quantizedBinary = onBytes([1, 4], (b, x) => {
  const op = b.rng.pick(["Add", "Mul", "Concat"]);
  const other = op === "Concat" ? b.operand(x.dtype, x.shape, ANY_BYTE) : b.partner(x, ANY_BYTE);
  const operands = [x, other].map((operand) => dequantized(b, operand));
  return calibrated(b, b.op(op, operands, op === "Concat" ? { axis: b.axis(x.shape.length) } : {}), x.dtype);
});

/** A masked fill, whose number a quantizer leaves as a float. */
export const quantizedWhere = onBytes([1, 4], (b, x) => {
  const other = b.rng.chance(0.6) ? b.rng.pick([0, -3.5, 2, -10000]) : dequantized(b, b.partner(x, ANY_BYTE));
  const choices = b.rng.shuffled([dequantized(b, x), other]);
  return calibrated(b, b.op("Where", [b.fed("bool", x.shape), ...choices]), x.dtype);
});

/** An int32 bias has the product of the other two scales, unless it is shared with another layer or was left a float. */
function biasFor(b: Sketch, [, inputScale]: Quantized, [, weightScales]: Quantized, length: number): Value | undefined {
  const { rng } = b;
  if (rng.chance(0.15)) return undefined;
  const steps = range(length).map(() => rng.between(-5000, 5000));
  const factor = rng.pick([1, 1, 1, 2, 0.37]);
  const scales = Array.from(weightScales.envelope.lo, (scale) => factor * scale * inputScale.envelope.lo[0]);
  if (factor === 1 && rng.chance(0.5)) {
    const reals = steps.map((step, at) => step * scales[at % scales.length]);
    return b.constant("float32", [length], reals);
  }
  const zero = rng.chance(0.5) ? drawZeroPoint(b, "int32", weightScales.shape) : undefined;
  const operands = [b.constant("int32", [length], steps), b.constant("float32", weightScales.shape, scales), zero];
  return b.op("DequantizeLinear", operands, { axis: scales.length > 1 ? 0 : undefined });
}

/** Floats of `x`'s shape, quantized to its type. */
function quantizedInput(b: Sketch, x: Value): Quantized {
  const real = b.fed("float32", x.shape);
  const on = calibratedGrid(b, x.dtype, spanOf(real));
  return [quantized(b, real, on), ...on];
}

/** A product with weights whose results run along `axis`. Some fuse only where floats go in and come out. */
function quantizedLayer(b: Sketch, op: string, x: Value, shape: Shape, axis: number, params: Params = {}): Value {
  const { rng } = b;
  const hasFloatEnds = rng.chance(x.dtype === "int8" ? 0.8 : 0.2);
  const input = hasFloatEnds ? quantizedInput(b, x) : onSomeGrid(b, x);
  const perResult = b.opset >= 13 && rng.chance(0.4);
  const weights = drawQuantizedWeights(b, weightTypeFor(b, x), shape, axis, perResult);
  const operands = [
    b.op("DequantizeLinear", input),
    b.op("DequantizeLinear", weights, { axis: perResult ? axis : undefined }),
    op === "MatMul" ? undefined : biasFor(b, input, weights, shape[axis]),
  ];
  const sums = b.op(op, operands, params);
  const result = rng.chance(0.25) ? b.op("Relu", [sums]) : sums;
  if (op !== "Conv" && rng.chance(0.3)) return result;
  const on = calibratedGrid(b, x.dtype, spanOf(result));
  return hasFloatEnds ? dequantized(b, quantized(b, result, on), on) : quantized(b, result, on);
}

export const quantizedMatMul = onBytes([2, 4], (b, x) => quantizedLayer(b, "MatMul", x, [x.shape.at(-1)!, b.dim()], 1));

export const quantizedGemm = onBytes([2, 2], (b, x) =>
  b.rng.chance(0.5)
    ? quantizedLayer(b, "Gemm", x, [b.dim(), x.shape[1]], 0, { transB: 1 })
    : quantizedLayer(b, "Gemm", x, [x.shape[1], b.dim()], 1),
);

export const quantizedConv = onBytes([3, 5], (b, x) => {
  const { params, shape } = drawConvolution(b, x);
  return quantizedLayer(b, "Conv", x, shape, 0, params);
});

/** Only the weights are quantized, in blocks along the sum. */
export const blockedWeights: Pattern = {
  ranks: [0, 5],
  dtypes: ["float32", "float16"],
  build(b, { dtype }) {
    const { rng } = b;
    const block_size = rng.pick([16, 16, 32]);
    const [depth, width] = [block_size * rng.between(1, 2) + rng.pick([0, 0, 0, -1, 4]), b.dim()];
    const [stored, blocks] = [
      rng.pick<DType>(["int4", "uint4", "int8", "uint8"]),
      [Math.ceil(depth / block_size), width],
    ];
    const grid = [drawScale(b, dtype, blocks), rng.chance(0.5) ? drawZeroPoint(b, stored, blocks) : undefined];
    const weights = b.op("DequantizeLinear", [drawWeights(b, stored, [depth, width]), ...grid], {
      axis: 0,
      block_size,
    });
    const result = b.op("MatMul", [b.fed(dtype, [rng.between(1, 3), depth]), weights]);
    return rng.chance(0.6) ? b.op("Add", [result, lastAxisConstant(b, result)]) : result;
  },
};

export const packedWeightsBias = onFloats([1, 4], (b, x) => {
  const result = any(b, "com.microsoft.MatMulNBits", x);
  return b.op("Add", b.rng.shuffled([result, lastAxisConstant(b, result)]));
});

export const quantizeAndBack = onFloat32([0, 4], (b, x) => {
  const on = calibratedGrid(b, byteType(b), spanOf(x));
  const once = dequantized(b, quantized(b, x, on), on);
  return b.rng.chance(0.7) ? dequantized(b, quantized(b, once, on), on) : any(b, ["Add", "Relu", "Transpose"], once);
});

export const dequantizeAndBack = onBytes([0, 4], (b, x) => {
  const on = drawGrid(b, x.dtype);
  return quantized(b, dequantized(b, any(b, ["Transpose", "Flatten", "Identity"], x), on), on);
});

export const dynamicallyQuantizedMatMul = onFloat32([2, 3], (b, x) => {
  const [bytes, scale, zero] = b.add("DynamicQuantizeLinear", node([x], {}, 3));
  const shape = [x.shape.at(-1)!, b.dim()];
  const [weights, scales, zeros] = drawQuantizedWeights(b, byteType(b), shape, 1, b.rng.chance(0.3));
  const sums = b.op("MatMulInteger", [bytes, weights, zero, zeros]);
  const result = b.op("Mul", [cast(b, sums, "float32"), b.op("Mul", [scale, scales])]);
  return b.rng.chance(0.5) ? b.op("Add", [result, lastAxisConstant(b, result)]) : result;
});
