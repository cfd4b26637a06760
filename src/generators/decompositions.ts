// Operators spelled out in simpler ones, as exporters write them and as compilers recognize them.
import type { Params, Value } from "../ops/draft.js";
import { range, sizeOf } from "../tensor/shape.js";
import type { Builder } from "./builder.js";

/** A vector that runs along the channels of `x`. */
export const perChannel = (b: Builder, vector: Value, x: Value): Value =>
  x.shape.length > 2 ? b.op("Reshape", [vector], { shape: [-1, ...x.shape.slice(2).map(() => 1)] }) : vector;

export function standardized(b: Builder, x: Value, axes: readonly number[], epsilon: number): Value {
  const centered = b.op("Sub", [x, b.op("ReduceMean", [x], { axes })]);
  const variance = b.op("ReduceMean", [b.op("Pow", [centered, 2])], { axes });
  return b.op("Div", [centered, b.op("Sqrt", [b.op("Add", [variance, epsilon])])]);
}

export const trailingAxes = (x: Value, axis: number): number[] =>
  range(x.shape.length)
    .slice(axis)
    .map((at) => at - x.shape.length);

export function layerNorm(
  b: Builder,
  x: Value,
  scale: Value,
  bias: Value | undefined,
  axis: number,
  epsilon: number,
): Value {
  const scaled = b.op("Mul", [standardized(b, x, trailingAxes(x, axis), epsilon), scale]);
  return bias ? b.op("Add", [scaled, bias]) : scaled;
}

export function rmsNorm(b: Builder, x: Value, scale: Value, axis: number, epsilon: number): Value {
  const meanSquare = b.op("ReduceMean", [b.op("Pow", [x, 2])], { axes: trailingAxes(x, axis) });
  return b.op("Mul", [b.op("Div", [x, b.op("Sqrt", [b.op("Add", [meanSquare, epsilon])])]), scale]);
}

export function batchNorm(b: Builder, x: Value, parameters: readonly Value[], epsilon: number): Value {
  const [scale, bias, mean, variance] = parameters.map((vector) => perChannel(b, vector, x));
  const normalized = b.op("Div", [b.op("Sub", [x, mean]), b.op("Sqrt", [b.op("Add", [variance, epsilon])])]);
  return b.op("Add", [b.op("Mul", [normalized, scale]), bias]);
}

export const gelu = (b: Builder, x: Value): Value =>
  b.op("Mul", [b.op("Mul", [x, b.op("Add", [b.op("Erf", [b.op("Div", [x, Math.SQRT2])]), 1])]), 0.5]);

export function tanhGelu(b: Builder, x: Value): Value {
  const inner = b.op("Mul", [b.op("Add", [x, b.op("Mul", [b.op("Pow", [x, 3]), 0.044715])]), Math.sqrt(2 / Math.PI)]);
  return b.op("Mul", [b.op("Mul", [x, 0.5]), b.op("Add", [b.op("Tanh", [inner]), 1])]);
}

export function softmax(b: Builder, x: Value, axes: readonly number[]): Value {
  const powers = b.op("Exp", [b.op("Sub", [x, b.op("ReduceMax", [x], { axes })])]);
  return b.op("Div", [powers, b.op("ReduceSum", [powers], { axes })]);
}

export function reduceMean(b: Builder, x: Value, params: Params): Value {
  const sums = b.op("ReduceSum", [x], params);
  return b.op("Div", [sums, sizeOf(x.shape) / sizeOf(sums.shape)]);
}
