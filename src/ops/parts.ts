// The small steps that bodies and rewrites share.
import { type DType, TYPES } from "../tensor/dtype.js";
import { copyOf, type Envelope, mayBeNaN } from "../tensor/envelope.js";
import { checkedSize, range, sameShape, type Shape, sizeOf } from "../tensor/shape.js";
import type { Composer } from "./composition.js";
import type { Params, Value } from "./draft.js";
import { loosened } from "./interval/leeway.js";
import { type Call, InvalidNode, NoResult } from "./operator.js";

/** Parts broadcast where the operator that they make up doesn't, so a body checks its operands itself. */
export function demandShape(operand: Value | undefined, shape: Shape, name: string): void {
  if (operand && !sameShape(operand.shape, shape))
    throw new InvalidNode(`${name} must have the shape [${shape.join()}]`);
}

export const isWithin = ({ envelope: { lo, hi } }: Value, least: number, most: number): boolean =>
  lo.every((value, i) => value >= least && hi[i] <= most);

const MOST_TABLE_ELEMENTS = 2 ** 23;

/** The size of a table that a body needs and a kernel doesn't, so that a valid model is never refused over it. */
export function affordable(shape: Shape): number {
  if (sizeOf(shape) > MOST_TABLE_ELEMENTS) throw new NoResult("no-envelope", "at this size");
  return checkedSize(shape);
}

/** `x`, give or take an error of the fused kernel's at each element. */
export const within = (b: Composer, x: Value, errorAt: (index: number) => number): Value =>
  b.allowing(x, (own) => loosened(own, errorAt));

export const reshapedTo = (b: Composer, x: Value, shape: Shape): Value =>
  b.op("Reshape", [x], { shape, allowzero: shape.includes(0) ? 1 : undefined });

export const sliced = (b: Composer, x: Value, axis: number, start: number, end: number): Value =>
  b.op("Slice", [x], { starts: [start], ends: [end], axes: [axis] });

export const permuted = (b: Composer, x: Value, perm: readonly number[]): Value => b.op("Transpose", [x], { perm });

export const swapLastAxes = (b: Composer, x: Value): Value =>
  permuted(b, x, [...range(x.shape.length - 2), x.shape.length - 1, x.shape.length - 2]);

export const cast = (b: Composer, x: Value, dtype: DType): Value =>
  x.dtype === dtype ? x : b.op("Cast", [x], { to: TYPES[dtype].code });

/** In float32 at least. */
export const widened = (b: Composer, x: Value): Value => (x.dtype === "float64" ? x : cast(b, x, "float32"));

export const indices = (b: Composer, values: readonly number[]): Value => b.constant("int64", [values.length], values);

/** 0, 1, 2... in a tensor of `shape`. */
export const counting = (b: Composer, shape: Shape): Value => b.constant("int64", shape, range(checkedSize(shape)));

export const filled = (b: Composer, dtype: DType, shape: Shape, value: number): Value =>
  b.constant(dtype, shape, Array<number>(checkedSize(shape)).fill(value));

/** The slice at `index`, without its axis. */
export const sliceAt = (b: Composer, x: Value, axis: number, index: number): Value =>
  b.op("Gather", [x, b.constant("int64", [], [index])], { axis });

export const concatenated = (b: Composer, parts: readonly Value[], axis: number): Value =>
  parts.length === 1 ? parts[0] : b.op("Concat", parts, { axis });

/** Joins `parts` along a new axis. */
export const stacked = (b: Composer, parts: readonly Value[], axis: number): Value =>
  concatenated(
    b,
    parts.map((part) => b.op("Unsqueeze", [part], { axes: [axis] })),
    axis,
  );

/** The sum of those terms that are there. */
export const summed = (b: Composer, ...terms: (Value | undefined)[]): Value =>
  terms.filter((term) => term !== undefined).reduce((sum, term) => b.op("Add", [sum, term]));

export const WINDOW_ATTRIBUTES = ["auto_pad", "kernel_shape", "pads", "strides"];

/** These attributes of a node, to be handed on to a part. */
export const attributesOf = (call: Call, ...names: string[]): Params =>
  Object.fromEntries(names.map((name) => [name, call.node.attrs[name]]));

/** `x`, where a fused kernel may give anything for some elements. */
export const openWhere = (b: Composer, x: Value, isOpen: (index: number) => boolean): Value =>
  x.envelope.lo.some((_, i) => isOpen(i)) ? within(b, x, (i) => (isOpen(i) ? Infinity : 0)) : x;

/** Where `x` may be NaN, a fused kernel may have any number instead. */
export const swallowingNaN = (b: Composer, x: Value): Value => openWhere(b, x, (i) => mayBeNaN(x.envelope, i));

/** `x`, where each element that may be NaN may be zero instead. */
function skippingNaN(x: Envelope): Envelope {
  const out = copyOf(x);
  for (let i = 0; i < out.lo.length; i++)
    if (mayBeNaN(x, i)) [out.lo[i], out.hi[i]] = [Math.min(x.lo[i], 0), Math.max(x.hi[i], 0)];
  out.nan = undefined;
  return out;
}

/** A matrix product of which a kernel may leave out terms. One with a NaN then gives NaN, or the sum of the others. */
export function sparseProduct(b: Composer, left: Value, right: Value): Value {
  const whole = b.op("MatMul", [left, right]);
  return b.allowing(whole, (own) => {
    if (!own.nan || !(left.envelope.nan ?? right.envelope.nan)) return own;
    const others = b.op("MatMul", [b.allowing(left, skippingNaN), b.allowing(right, skippingNaN)]).envelope;
    return { ...others, nan: own.nan.map((flag, i) => flag || Number(mayBeNaN(others, i))) };
  });
}
