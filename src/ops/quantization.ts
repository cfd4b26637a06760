import { plane } from "../tensor/arrays.js";
import { type DType, TYPES } from "../tensor/dtype.js";
import {
  anything,
  blank,
  type Envelope,
  envelopeFrom,
  exactly,
  isBounded,
  mayBeNaN,
  reshaped,
  retyped,
  setAnything,
} from "../tensor/envelope.js";
import { range, type Shape } from "../tensor/shape.js";
import { convolve, drawConvolution, withBias } from "./convolution.js";
import { type Draft, node, type Value } from "./draft.js";
import { divide, multiply, negate, over, subtract } from "./interval/arithmetic.js";
import { converted } from "./interval/convert.js";
import { roundHalfToEven } from "./interval/curve.js";
import { aligned, along, selectedAlong } from "./interval/layout.js";
import { maximum } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { add } from "./interval/sum.js";
import { matMul, rightShape } from "./linear.js";
import { type Call, demand, type Family, isScalar, type Operator } from "./operator.js";
import { maxRows } from "./reduction.js";

/** A scale or a zero point, for the tensor, for each index of an axis, or for each block. */
function spread(call: Call, parameter: Envelope): Envelope {
  const { shape } = call.x;
  const block = call.number("block_size", 0);
  if (isScalar(parameter) && block === 0) return reshaped(parameter, []);
  demand(call.signature.since >= 13, "the scale must be a scalar");
  const axis = call.axis();
  if (block === 0) {
    demand(parameter.shape.length === 1 && parameter.shape[0] === shape[axis], "the scale needs one element an index");
    return along(parameter, axis, shape.length);
  }
  demand(
    parameter.shape.join() === shape.with(axis, Math.ceil(shape[axis] / block)).join(),
    "the scale needs one element a block",
  );
  return selectedAlong(
    parameter,
    axis,
    range(shape[axis]).map((at) => Math.floor(at / block)),
  );
}

function saturated(steps: Envelope, zero: Envelope): Envelope {
  const [least, most] = TYPES[zero.dtype].range;
  const [x, shift] = aligned(steps, zero);
  const out = blank(zero.dtype, x.shape);
  for (let i = 0; i < out.lo.length; i++) {
    out.lo[i] = Math.min(Math.max(roundHalfToEven(x.lo[i]) + shift.lo[i], least), most);
    out.hi[i] = Math.min(Math.max(roundHalfToEven(x.hi[i]) + shift.hi[i], least), most);
    if (mayBeNaN(x, i)) setAnything(out, i);
  }
  return out;
}

/** Narrow integers less their zero point, as int32. These are often a model's weights, so it takes one pass. */
function centered(quantized: Envelope, zeroPoint?: Envelope): Envelope {
  if (!zeroPoint) return converted(quantized, "int32");
  const [x, zero] = aligned(quantized, zeroPoint);
  const difference = (from: Float64Array, taken: Float64Array): Float64Array => {
    const to = plane(from.length);
    for (let i = 0; i < to.length; i++) to[i] = from[i] - taken[i];
    return to;
  };
  const lo = difference(x.lo, zero.hi);
  return envelopeFrom("int32", x.shape, lo, x.lo === x.hi && zero.lo === zero.hi ? lo : difference(x.hi, zero.lo));
}

const SCALES = [0.5, 0.125, 0.0625, 1, 0.05, 0.1];

export const drawScale = (draft: Draft, dtype: DType = "float32", shape: Shape = []): Value =>
  draft.constant(
    dtype,
    shape,
    range(shape[0] ?? 1).map(() => draft.rng.pick(SCALES)),
  );

export const drawZeroPoint = (draft: Draft, dtype: DType, shape: Shape = []): Value =>
  draft.constant(
    dtype,
    shape,
    range(shape[0] ?? 1).map(() =>
      dtype === "int32" ? 0 : draft.rng.pick(dtype[0] === "u" ? [0, 3, 128] : [0, -3, 10]),
    ),
  );

function drawGranularity(draft: Draft, x: Value): { axis?: number; shape: Shape } {
  if (draft.opset < 13 || x.shape.length === 0 || draft.rng.chance(0.7)) return { shape: [] };
  const axis = draft.axis(x.shape.length);
  return { axis, shape: [x.shape.at(axis)!] };
}

export const QuantizeLinear: Operator = {
  rigid: ["y_scale", "y_zero_point"],
  evaluate(call) {
    const [x, scale] = call.inputs;
    const zero = call.operand("y_zero_point");
    demand(!zero || zero.lo.length === scale.lo.length, "the scale and the zero point differ in shape");
    const dtype = call.dtype("precision", scale.dtype === "int32" ? "float32" : scale.dtype);
    const steps = divide(converted(x, dtype), converted(spread(call, scale), dtype));
    return saturated(steps, zero ? spread(call, zero) : scalar(call.dtype("output_dtype", "uint8"), 0));
  },
  draw(draft, x) {
    if (x.dtype === "int32") return undefined;
    const { axis, shape } = drawGranularity(draft, x);
    const dtype = draft.dtype(draft.opset >= 21 ? ["int8", "uint8", "int16", "uint16"] : ["int8", "uint8"]);
    return node(
      [x, drawScale(draft, x.dtype, shape), draft.rng.chance(0.8) ? drawZeroPoint(draft, dtype, shape) : undefined],
      { axis },
    );
  },
};

export const DequantizeLinear: Operator = {
  rigid: ["x_scale", "x_zero_point"],
  evaluate(call) {
    const [x, scale] = call.inputs;
    const zero = call.operand("x_zero_point");
    demand(!zero || zero.lo.length === scale.lo.length, "the scale and the zero point differ in shape");
    const dtype = call.dtype("output_dtype", scale.dtype);
    const shifted = zero ? subtract(converted(x, dtype), converted(spread(call, zero), dtype)) : converted(x, dtype);
    return multiply(shifted, converted(spread(call, scale), dtype));
  },
  draw(draft, x) {
    const { axis, shape } = drawGranularity(draft, x);
    const dtype = draft.opset >= 19 ? draft.dtype(["float32", "float16"]) : "float32";
    return node(
      [x, drawScale(draft, dtype, shape), draft.rng.chance(0.6) ? drawZeroPoint(draft, x.dtype, shape) : undefined],
      { axis },
    );
  },
};

export const DynamicQuantizeLinear: Operator = {
  evaluate({ x }) {
    const row = reshaped(retyped(x, x.dtype), [1, x.lo.length]);
    const [below, above] = [negate(row), row].map((side) => reshaped(maximum(maxRows(side), scalar(x.dtype, 0)), []));
    const scale = retyped(over(add(above, below), 255), x.dtype);
    if (!isBounded(x) || scale.lo[0] <= 0)
      return [anything("uint8", x.shape), anything(x.dtype, []), anything("uint8", [])];
    const zero = saturated(divide(below, scale), exactly("uint8", [], [0]));
    return [saturated(divide(x, scale), zero), scale, zero];
  },
  draw: (_, x) => node([x], {}, 3),
};

/** A vector of parameters for the rows of a left matrix. */
const perRow = (parameter: Envelope): Envelope =>
  parameter.shape.length === 1 && parameter.lo.length > 1 ? along(parameter, 0, 2) : perTensor(parameter);
const perTensor = (parameter: Envelope): Envelope => (parameter.lo.length === 1 ? reshaped(parameter, []) : parameter);
const perFilter = (parameter: Envelope, weights: Envelope): Envelope => along(parameter, 0, weights.shape.length);

function requantized(sums: Envelope, left: Envelope, right: Envelope, scale: Envelope, zero: Envelope): Envelope {
  const real = converted(multiply(converted(sums, "float32"), converted(multiply(left, right), "float32")), "float32");
  return saturated(divide(real, converted(perTensor(scale), "float32")), perTensor(zero));
}

/** Small enough that the 16-bit pair sums of the x86 instructions for 8-bit products can't saturate. */
const drawWeights = (draft: Draft, dtype: DType, shape: Shape): Value =>
  draft.weights(dtype, shape, dtype === "uint8" ? [0, 9] : [-9, 9]);

const INTEGER_PRODUCTS: Family = { plainest: ["MatMulInteger"] };

export const MatMulInteger: Operator = {
  family: INTEGER_PRODUCTS,
  rigid: ["a_zero_point", "b_zero_point"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const [left, right] = [call.operand("a_zero_point"), call.operand("b_zero_point")];
    return matMul(centered(call.x, left && perRow(left)), centered(call.inputs[1], right && perTensor(right)));
  },
  draw(draft, x) {
    const right = drawWeights(draft, draft.rng.pick(["int8", x.dtype]), rightShape(draft, x));
    return node([
      x,
      right,
      ...[x, right].map(({ dtype }) => (draft.rng.chance(0.6) ? drawZeroPoint(draft, dtype) : undefined)),
    ]);
  },
};

export const QLinearMatMul: Operator = {
  family: INTEGER_PRODUCTS,
  rigid: ["a_scale", "a_zero_point", "b_scale", "b_zero_point", "y_scale", "y_zero_point"],
  takes: { ranks: [1, 5] },
  evaluate({ inputs: [a, aScale, aZero, b, bScale, bZero, scale, zero] }) {
    const sums = matMul(centered(a, perRow(aZero)), centered(b, perTensor(bZero)));
    return requantized(sums, perRow(aScale), perTensor(bScale), scale, zero);
  },
  draw: (draft, x) => node(quantizedOperands(draft, x, drawWeights(draft, x.dtype, rightShape(draft, x)))),
};

function quantizedOperands(draft: Draft, x: Value, weights: Value): Value[] {
  const parameters = ({ dtype }: Value): Value[] => [drawScale(draft), drawZeroPoint(draft, dtype)];
  return [x, ...parameters(x), weights, ...parameters(weights), ...parameters(x)];
}

export const ConvInteger: Operator = {
  rigid: ["x_zero_point", "w_zero_point"],
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const [weights, left, right] = [call.inputs[1], call.operand("x_zero_point"), call.operand("w_zero_point")];
    return convolve(
      call,
      centered(call.x, left && perTensor(left)),
      centered(weights, right && perFilter(right, weights)),
    );
  },
  draw(draft, x) {
    const { params, shape } = drawConvolution(draft, x);
    return node(
      [
        x,
        drawWeights(draft, x.dtype, shape),
        ...[0, 1].map(() => (draft.rng.chance(0.6) ? drawZeroPoint(draft, x.dtype) : undefined)),
      ],
      params,
    );
  },
};

export const QLinearConv: Operator = {
  rigid: ["x_scale", "x_zero_point", "w_scale", "w_zero_point", "y_scale", "y_zero_point"],
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const [x, xScale, xZero, weights, wScale, wZero, scale, zero] = call.inputs;
    const sums = convolve(call, centered(x, perTensor(xZero)), centered(weights, perFilter(wZero, weights)));
    return requantized(
      withBias(sums, call.operand("B")),
      perTensor(xScale),
      along(wScale, 1, x.shape.length),
      scale,
      zero,
    );
  },
  draw(draft, x) {
    const { params, shape } = drawConvolution(draft, x);
    const bias = draft.rng.chance(0.5) ? draft.weights("int32", [shape[0]], [-9, 9]) : undefined;
    return node([...quantizedOperands(draft, x, drawWeights(draft, x.dtype, shape)), bias], params);
  },
};
