// Operators spelled out in simpler ones, as exporters write them and as compilers recognize them. These
// operators keep a rule of their own, as their kernels also use formulas that the parts don't cover.
import { isFloat } from "../tensor/dtype.js";
import { range, sizeOf } from "../tensor/shape.js";
import type { Body, Composer } from "./composition.js";
import type { Params, Value } from "./draft.js";
import { type Call, defined } from "./operator.js";
import { summed, swapLastAxes } from "./parts.js";

/** A vector that runs along the channels of `x`. */
export const perChannel = (b: Composer, vector: Value, x: Value): Value =>
  x.shape.length > 2 ? b.op("Reshape", [vector], { shape: [-1, ...x.shape.slice(2).map(() => 1)] }) : vector;

function standardized(b: Composer, x: Value, axes: readonly number[], epsilon: number): Value {
  const centered = b.op("Sub", [x, b.op("ReduceMean", [x], { axes })]);
  const variance = b.op("ReduceMean", [b.op("Pow", [centered, 2])], { axes });
  return b.op("Div", [centered, b.op("Sqrt", [b.op("Add", [variance, epsilon])])]);
}

const trailingAxes = (x: Value, axis: number): number[] =>
  range(x.shape.length)
    .slice(axis)
    .map((at) => at - x.shape.length);

export function layerNorm(
  b: Composer,
  x: Value,
  scale: Value,
  bias: Value | undefined,
  axis: number,
  epsilon: number,
): Value {
  const scaled = b.op("Mul", [standardized(b, x, trailingAxes(x, axis), epsilon), scale]);
  return bias ? b.op("Add", [scaled, bias]) : scaled;
}

export function rmsNorm(b: Composer, x: Value, scale: Value, axis: number, epsilon: number): Value {
  const meanSquare = b.op("ReduceMean", [b.op("Pow", [x, 2])], { axes: trailingAxes(x, axis) });
  return b.op("Mul", [b.op("Div", [x, b.op("Sqrt", [b.op("Add", [meanSquare, epsilon])])]), scale]);
}

export function batchNorm(b: Composer, x: Value, parameters: readonly Value[], epsilon: number): Value {
  const [scale, bias, mean, variance] = parameters.map((vector) => perChannel(b, vector, x));
  const normalized = b.op("Div", [b.op("Sub", [x, mean]), b.op("Sqrt", [b.op("Add", [variance, epsilon])])]);
  return b.op("Add", [b.op("Mul", [normalized, scale]), bias]);
}

export const gelu = (b: Composer, x: Value): Value =>
  b.op("Mul", [b.op("Mul", [x, b.op("Add", [b.op("Erf", [b.op("Div", [x, Math.SQRT2])]), 1])]), 0.5]);

export function tanhGelu(b: Composer, x: Value): Value {
  const inner = b.op("Mul", [b.op("Add", [x, b.op("Mul", [b.op("Pow", [x, 3]), 0.044715])]), Math.sqrt(2 / Math.PI)]);
  return b.op("Mul", [b.op("Mul", [x, 0.5]), b.op("Add", [b.op("Tanh", [inner]), 1])]);
}

export function softmax(b: Composer, x: Value, axes: readonly number[]): Value {
  const powers = b.op("Exp", [b.op("Sub", [x, b.op("ReduceMax", [x], { axes })])]);
  return b.op("Div", [powers, b.op("ReduceSum", [powers], { axes })]);
}

export function reduceMean(b: Composer, x: Value, params: Params): Value {
  const sums = b.op("ReduceSum", [x], params);
  return b.op("Div", [sums, sizeOf(x.shape) / sizeOf(sums.shape)]);
}

export const layerNormBody: Body = (b, call, [x, scale, bias]) =>
  layerNorm(b, x, scale, bias, call.axis(), call.number("epsilon"));

export const rmsNormBody: Body = (b, call, [x, scale]) => rmsNorm(b, x, scale, call.axis(), call.number("epsilon"));

export const batchNormBody: Body = (b, call, [x, ...parameters]) => batchNorm(b, x, parameters, call.number("epsilon"));

export const instanceNormBody: Body = (b, call, [x, scale, bias]) => {
  const normalized = standardized(b, x, range(x.shape.length).slice(2), call.number("epsilon"));
  return b.op("Add", [b.op("Mul", [normalized, perChannel(b, scale, x)]), perChannel(b, bias, x)]);
};

export const geluBody: Body = (b, call, [x]) => (call.attribute("approximate") === "tanh" ? tanhGelu : gelu)(b, x);

const softmaxAxes = (call: Call): number[] =>
  call.signature.since < 13 ? range(call.x.shape.length).slice(call.axis()) : [call.number("axis")];

export const softmaxBody: Body = (b, call, [x]) => softmax(b, x, softmaxAxes(call));

export const logSoftmaxBody: Body = (b, call, [x]) =>
  b.op("Sub", [x, b.op("ReduceLogSumExp", [x], { axes: softmaxAxes(call) })]);

export const reduceMeanBody: Body = (b, call, [x]) => {
  defined(isFloat(x.dtype) && sizeOf(x.shape) > 0, "the mean of integers, or of nothing");
  return reduceMean(b, x, { ...call.node.attrs, axes: call.numbers("axes") });
};

export const globalPoolBody =
  (reduction: string): Body =>
  (b, _, [x]) =>
    b.op(reduction, [x], { axes: range(x.shape.length).slice(2) });

export const gemmBody: Body = (b, call, [left, right, bias]) => {
  const scaled = (x: Value, name: string): Value => (call.number(name) === 1 ? x : b.op("Mul", [x, call.number(name)]));
  const turned = (x: Value, name: string): Value => (call.flag(name) ? swapLastAxes(b, x) : x);
  return summed(
    b,
    scaled(b.op("MatMul", [turned(left, "transA"), turned(right, "transB")]), "alpha"),
    bias && scaled(bias, "beta"),
  );
};
