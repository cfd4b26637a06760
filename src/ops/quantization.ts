import { signatureOf } from "../graph/signature.js";
import { plane } from "../tensor/arrays.js";
import { type DType, isFloat8, TYPES } from "../tensor/dtype.js";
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
import { range, sameShape, type Shape, sizeOf } from "../tensor/shape.js";
import { allowance, precisionOf } from "./allowance.js";
import { drawSaturate } from "./casting.js";
import { convolve, drawConvolution, withBias } from "./convolution.js";
import { type Draft, node, type Params, type Value } from "./draft.js";
import {
  ANY_BYTE,
  calibratedGrid,
  drawQuantizedWeights,
  drawScale,
  drawWeights,
  drawZeroPoint,
  onSomeGrid,
  productSpan,
  weightTypeFor,
} from "./grids.js";
import { divide, multiply, negate, over, subtract } from "./interval/arithmetic.js";
import { converted } from "./interval/convert.js";
import { roundHalfToEven } from "./interval/curve.js";
import { toFloat8 } from "./interval/float8.js";
import { aligned, along, selectedAlong } from "./interval/layout.js";
import { loosened } from "./interval/leeway.js";
import { maximum } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { add } from "./interval/sum.js";
import { matMul, rightShape } from "./linear.js";
import { type Call, defined, demand, type Family, isScalar, NoResult, type Operator } from "./operator.js";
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

/** The spec keeps some types' zero points only for the formula's sake. Backends ignore or refuse any but 0. */
function requireFormalZero(zero: Envelope | undefined, isFormal = isFloat8): void {
  if (zero && isFormal(zero.dtype))
    defined(
      zero.lo.every((lo, i) => lo === 0 && zero.hi[i] === 0),
      `a zero point of ${zero.dtype} is not 0`,
    );
}

/** In steps: what float32 loses where a value is counted from the low end of its grid. */
function shiftError({ profile }: Call, grid: DType, mayBeFused = false): number {
  if (!(mayBeFused || profile?.shiftsBeforeRounding) || isFloat8(grid) || grid === "int32") return 0;
  return allowance.requantize.floor * precisionOf("float32").unit * 2 ** TYPES[grid].bits;
}

function saturated(call: Call, steps: Envelope, zero: Envelope, saturatesFloat8 = true): Envelope {
  requireFormalZero(zero);
  if (isFloat8(zero.dtype)) return toFloat8(steps, zero.dtype, saturatesFloat8);
  const [least, most] = TYPES[zero.dtype].range;
  const error = shiftError(call, zero.dtype, call.x.isDequantized);
  const [x, shift] = aligned(steps, zero);
  const out = blank(zero.dtype, x.shape);
  for (let i = 0; i < out.lo.length; i++) {
    out.lo[i] = Math.min(Math.max(roundHalfToEven(x.lo[i] - error) + shift.lo[i], least), most);
    out.hi[i] = Math.min(Math.max(roundHalfToEven(x.hi[i] + error) + shift.hi[i], least), most);
    if (mayBeNaN(x, i)) setAnything(out, i);
  }
  return out;
}

/** Narrow integers less their zero point, as int32. These are often a model's weights, so it takes one pass. */
function centered(quantized: Envelope, zeroPoint?: Envelope): Envelope {
  requireFormalZero(zeroPoint);
  if (isFloat8(quantized.dtype)) return converted(quantized, "float32");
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

/** One grid for the tensor, for each index of an axis, or for each block along one. */
function drawGranularity({ rng, opset }: Draft, x: Value, axis: number): { params: Params; shape: Shape } {
  if (opset < 13 || x.shape.length === 0 || rng.chance(0.65)) return { params: {}, shape: [] };
  const length = x.shape.at(axis)!;
  if (opset < 21 || length < 2 || rng.chance(0.5)) return { params: { axis }, shape: [length] };
  const block_size = rng.between(2, length);
  return { params: { axis, block_size }, shape: x.shape.with(axis, Math.ceil(length / block_size)) };
}

export const QuantizeLinear: Operator = {
  rigid: ["y_scale", "y_zero_point"],
  evaluate(call) {
    const [x, scale] = call.inputs;
    const zero = call.operand("y_zero_point");
    demand(!zero || zero.lo.length === scale.lo.length, "the scale and the zero point differ in shape");
    demand(!zero || call.dtype("output_dtype", zero.dtype) === zero.dtype, "output_dtype is not the zero point's type");
    const dtype = call.dtype("precision", scale.dtype === "int32" ? "float32" : scale.dtype);
    const steps = divide(converted(x, dtype), converted(spread(call, scale), dtype));
    return saturated(
      call,
      steps,
      zero ? spread(call, zero) : scalar(call.dtype("output_dtype", "uint8"), 0),
      call.number("saturate", 1) !== 0,
    );
  },
  draw(draft, x) {
    if (x.dtype === "int32") return undefined;
    const { params, shape } = drawGranularity(draft, x, draft.axis(x.shape.length));
    const signature = signatureOf("QuantizeLinear", draft.opset);
    if (!signature) return undefined;
    const dtype = draft.dtype(signature.outputs[0].dtypes);
    const zero = draft.rng.chance(0.8) ? drawZeroPoint(draft, dtype, shape) : undefined;
    const output_dtype = draft.opset >= 21 && !zero ? TYPES[dtype].code : undefined;
    return node([x, drawScale(draft, x.dtype, shape), zero], {
      ...params,
      output_dtype,
      ...drawSaturate(draft, dtype),
    });
  },
};

export const DequantizeLinear: Operator = {
  rigid: ["x_scale", "x_zero_point"],
  dequantizes: true,
  evaluate(call) {
    const [x, scale] = call.inputs;
    const zero = call.operand("x_zero_point");
    demand(!zero || zero.lo.length === scale.lo.length, "the scale and the zero point differ in shape");
    requireFormalZero(zero, (type) => isFloat8(type) || type === "int32");
    const dtype = call.dtype("output_dtype", scale.dtype);
    // The output's type is that of the product alone. float32 holds the integers that have a zero point.
    const shifted = zero
      ? converted(subtract(converted(x, "float32"), converted(spread(call, zero), "float32")), dtype)
      : converted(x, dtype);
    const error = shiftError(call, x.dtype);
    return multiply(error > 0 ? loosened(shifted, () => error) : shifted, converted(spread(call, scale), dtype));
  },
  draw(draft, x) {
    const { params, shape } = drawGranularity(draft, x, draft.axis(x.shape.length));
    const dtype = draft.opset >= 19 ? draft.dtype(["float32", "float16", "bfloat16"]) : "float32";
    return node(
      [x, drawScale(draft, dtype, shape), draft.rng.chance(0.6) ? drawZeroPoint(draft, x.dtype, shape) : undefined],
      params,
    );
  },
};

export const DynamicQuantizeLinear: Operator = {
  evaluate(call) {
    const { x } = call;
    const row = reshaped(retyped(x, x.dtype), [1, x.lo.length]);
    const [below, above] = [negate(row), row].map((side) => reshaped(maximum(maxRows(side), scalar(x.dtype, 0)), []));
    const extent = add(above, below);
    const scale = extent.hi[0] === 0 ? scalar(x.dtype, 1) : retyped(over(extent, 255), x.dtype);
    if (!isBounded(x) || scale.lo[0] <= 0)
      return [anything("uint8", x.shape), anything(x.dtype, []), anything("uint8", [])];
    const zero = saturated(call, divide(below, scale), exactly("uint8", [], [0]));
    return [saturated(call, divide(x, scale), zero), scale, zero];
  },
  draw: (_, x) => node([x], {}, 3),
};

function perTensor(parameter: Envelope): Envelope {
  demand(parameter.lo.length === 1, "a scale or a zero point must have one element");
  defined(parameter.shape.length < 2, "a scale or a zero point for a whole tensor has several axes");
  return reshaped(parameter, []);
}

/** For all of `operand`, or a vector along its `axis`. */
function perIndex(parameter: Envelope, operand: Envelope, axis: number): Envelope {
  if (parameter.lo.length === 1) return perTensor(parameter);
  demand(sameShape(parameter.shape, [operand.shape[axis]]), "a scale or a zero point needs one element an index");
  return along(parameter, axis, operand.shape.length);
}

/** For a matrix that is summed along `inner`: one parameter, or one for each of its other side, perhaps in each batch. */
function perLine(parameter: Envelope, matrix: Envelope, inner: -1 | -2): Envelope {
  const { shape } = matrix;
  if ((parameter.lo.length === 1 && parameter.shape.length < 2) || shape.length < 2) return perTensor(parameter);
  if (parameter.shape.length === 1 && shape.length === 2) return perIndex(parameter, matrix, -1 - inner);
  demand(sameShape(parameter.shape, shape.with(inner, 1)), "a scale or a zero point needs one element a row or column");
  return parameter;
}

function requantized(
  call: Call,
  sums: Envelope,
  left: Envelope,
  right: Envelope,
  scale: Envelope,
  zero: Envelope,
): Envelope {
  const real = converted(multiply(converted(sums, "float32"), converted(multiply(left, right), "float32")), "float32");
  return saturated(call, divide(real, converted(perTensor(scale), "float32")), perTensor(zero));
}

export const INTEGER_PRODUCTS: Family = { plainest: ["MatMulInteger"] };

export const MatMulInteger: Operator = {
  family: INTEGER_PRODUCTS,
  rigid: ["a_zero_point", "b_zero_point"],
  takes: { ranks: [1, 5], span: ANY_BYTE },
  evaluate(call) {
    const [left, right] = [call.operand("a_zero_point"), call.operand("b_zero_point")];
    const [a, b] = call.inputs;
    return matMul(centered(a, left && perLine(left, a, -1)), centered(b, right && perLine(right, b, -2)));
  },
  draw(draft, x) {
    const right = drawWeights(draft, weightTypeFor(draft, x), rightShape(draft, x));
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
  takes: { ranks: [1, 5], span: ANY_BYTE },
  evaluate(call) {
    const [a, aScale, aZero, b, bScale, bZero, scale, zero] = call.inputs;
    if (isFloat8(a.dtype) !== isFloat8(b.dtype)) throw new NoResult("no-envelope", "float8 times an integer");
    const sums = matMul(centered(a, perLine(aZero, a, -1)), centered(b, perLine(bZero, b, -2)));
    // A product with a vector lacks that vector's side.
    const [left, right] = [perLine(aScale, a, -1), perLine(bScale, b, -2)];
    const rows = b.shape.length === 1 ? reshaped(left, left.shape.slice(0, -1)) : left;
    const columns =
      a.shape.length === 1 && right.shape.length > 1 ? reshaped(right, right.shape.toSpliced(-2, 1)) : right;
    return requantized(call, sums, rows, columns, scale, zero);
  },
  draw: (draft, x) => node(drawQuantizedProduct(draft, x, rightShape(draft, x), -1, x.shape.at(-1)!)),
};

/** The operands of a quantized product, whose results run along `axis` of the weights and are sums of `terms`. */
function drawQuantizedProduct(draft: Draft, x: Value, shape: Shape, axis: number, terms: number): Value[] {
  const left = onSomeGrid(draft, x);
  const perResult = (axis === 0 || shape.length === 2) && draft.rng.chance(0.3);
  const right = drawQuantizedWeights(draft, weightTypeFor(draft, x), shape, axis, perResult);
  return [...left, ...right, ...calibratedGrid(draft, x.dtype, productSpan(left, right, terms))];
}

export const ConvInteger: Operator = {
  rigid: ["x_zero_point", "w_zero_point"],
  takes: { ranks: [3, 5], span: ANY_BYTE },
  evaluate(call) {
    const [weights, left, right] = [call.inputs[1], call.operand("x_zero_point"), call.operand("w_zero_point")];
    return convolve(
      call,
      centered(call.x, left && perTensor(left)),
      centered(weights, right && perIndex(right, weights, 0)),
    );
  },
  draw(draft, x) {
    const { params, shape } = drawConvolution(draft, x);
    return node(
      [
        x,
        drawWeights(draft, x.dtype, shape, 0),
        ...[0, 1].map(() => (draft.rng.chance(0.6) ? drawZeroPoint(draft, x.dtype) : undefined)),
      ],
      params,
    );
  },
};

export const QLinearConv: Operator = {
  rigid: ["x_scale", "x_zero_point", "w_scale", "w_zero_point", "y_scale", "y_zero_point"],
  takes: { ranks: [3, 5], span: ANY_BYTE },
  evaluate(call) {
    const [x, xScale, xZero, weights, wScale, wZero, scale, zero] = call.inputs;
    const sums = convolve(call, centered(x, perTensor(xZero)), centered(weights, perIndex(wZero, weights, 0)));
    return requantized(
      call,
      withBias(sums, call.operand("B")),
      perTensor(xScale),
      along(perIndex(wScale, weights, 0), 1, x.shape.length),
      scale,
      zero,
    );
  },
  draw(draft, x) {
    const { params, shape } = drawConvolution(draft, x);
    const bias = draft.rng.chance(0.5) ? draft.weights("int32", [shape[0]], [-5000, 5000]) : undefined;
    return node([...drawQuantizedProduct(draft, x, shape, 0, sizeOf(shape.slice(1))), bias], params);
  },
};
