import { plane } from "./arrays.js";
import { type DType, isFloat, isWideInteger, TYPES } from "./dtype.js";
import { checkedSize, type Shape, sameShape, sizeOf } from "./shape.js";
import { numbersOf, type Scalar, type Tensor, tensorOf, type TensorType } from "./tensor.js";

/**
 * For each element, an interval that holds every legal result. An absent plane is all zeros.
 * An element that must be NaN has `nan` set and the empty interval from +Infinity down to -Infinity.
 */
export interface Envelope extends TensorType {
  readonly lo: Float64Array;
  readonly hi: Float64Array;
  /** 1 where the element may be NaN. */
  readonly nan?: Float64Array;
  /** What `lo` lacks of an exact 64-bit integer beyond 2^53. */
  readonly rest?: Float64Array;
  /** Where the element is a sum that a compiler may merge into a later one: the sum of its terms' magnitudes. */
  readonly mass?: Float64Array;
  /** How many roundings `lo` and `hi` already allow for, each at the scale of `mass`. */
  readonly terms?: number;
  /** It is computed from dequantized values, so a compiler may compute it in a quantized kernel. */
  readonly isDequantized?: true;
  /** What a container holds. */
  readonly items?: readonly Envelope[];
  /** For a large stored tensor: `picked`, without bounding the other elements. */
  readonly pick?: (shape: Shape, indices: ArrayLike<number>) => Envelope;
}

const OPTIONAL_PLANES = ["nan", "rest", "mass"] as const;

/** An envelope that is being filled in. */
export type OpenEnvelope = { -readonly [Key in keyof Envelope]: Envelope[Key] };

/** Every envelope has the same keys in the same order, which keeps the loops over them monomorphic. */
export function envelopeFrom(dtype: DType, shape: Shape, lo: Float64Array, hi: Float64Array): OpenEnvelope {
  return { dtype, shape, lo, hi, nan: undefined, rest: undefined, mass: undefined, terms: undefined };
}

/** All zeros, to be filled in. */
export const blank = (dtype: DType, shape: Shape): OpenEnvelope =>
  envelopeFrom(dtype, shape, plane(checkedSize(shape)), plane(sizeOf(shape)));

export function markMaybeNaN(envelope: OpenEnvelope, index: number): void {
  (envelope.nan ??= plane(envelope.lo.length))[index] = 1;
}

export function setNaN(envelope: OpenEnvelope, index: number): void {
  envelope.lo[index] = Infinity;
  envelope.hi[index] = -Infinity;
  markMaybeNaN(envelope, index);
}

export function setAnything(envelope: OpenEnvelope, index: number): void {
  const { range, kind } = TYPES[envelope.dtype];
  envelope.lo[index] = range[0];
  envelope.hi[index] = range[1];
  if (kind === "float") markMaybeNaN(envelope, index);
  if (envelope.rest) envelope.rest[index] = 0;
}

export function setInteger(envelope: OpenEnvelope, index: number, value: bigint): void {
  const rounded = (envelope.lo[index] = envelope.hi[index] = Number(value));
  if (Number.isSafeInteger(rounded)) return;
  (envelope.rest ??= plane(envelope.lo.length))[index] = Number(value - BigInt(rounded));
}

/** The value of an exact integer element. */
export const integerAt = ({ lo, rest }: Envelope, index: number): bigint =>
  rest ? BigInt(lo[index]) + BigInt(rest[index]) : BigInt(lo[index]);

export const mayBeNaN = ({ nan }: Envelope, index: number): boolean => nan !== undefined && nan[index] !== 0;

export const isExactAt = (envelope: Envelope, index: number): boolean =>
  envelope.lo[index] === envelope.hi[index] && !mayBeNaN(envelope, index);

export function isExact(envelope: Envelope): boolean {
  for (let i = 0; i < envelope.lo.length; i++) if (!isExactAt(envelope, i)) return false;
  return true;
}

/** Exactly these numbers, which need not be values of the type. */
export function exactly(dtype: DType, shape: Shape, values: ArrayLike<number>): Envelope {
  const numbers = values instanceof Float64Array ? values : Float64Array.from(values);
  const envelope = envelopeFrom(dtype, shape, numbers, numbers);
  for (let i = 0; i < numbers.length; i++) {
    if (!Number.isNaN(numbers[i])) continue;
    if (envelope.lo === envelope.hi) [envelope.lo, envelope.hi] = [numbers.slice(), numbers.slice()];
    setNaN(envelope, i);
  }
  return envelope;
}

/** Exactly this tensor. `lo` and `hi` may be one array. */
export function envelopeOf(tensor: Tensor): Envelope {
  const envelope: OpenEnvelope = exactly(tensor.dtype, tensor.shape, numbersOf(tensor));
  if (isWideInteger(tensor.dtype)) {
    for (let i = 0; i < envelope.lo.length; i++) {
      if (!Number.isSafeInteger(envelope.lo[i])) setInteger(envelope, i, tensor.data[i] as bigint);
    }
  }
  return envelope;
}

export function anything(dtype: DType, shape: Shape): Envelope {
  const envelope = blank(dtype, shape);
  for (let i = 0; i < envelope.lo.length; i++) setAnything(envelope, i);
  return envelope;
}

/** The middle of an element's interval, or its finite end. */
export function middleAt(envelope: Envelope, index: number): Scalar {
  const lo = envelope.lo[index];
  const hi = envelope.hi[index];
  if (lo > hi) return NaN;
  if (lo === hi) return isWideInteger(envelope.dtype) ? integerAt(envelope, index) : lo;
  const middle = lo > -Infinity ? (hi < Infinity ? lo / 2 + hi / 2 : lo) : hi < Infinity ? hi : 0;
  return isFloat(envelope.dtype) ? middle : Math.trunc(middle);
}

/** One plausible value of each element, rounded to the type. */
export function middleOf(envelope: Envelope): Tensor {
  const size = envelope.lo.length;
  const middles: Record<number, Scalar> & ArrayLike<Scalar> = isWideInteger(envelope.dtype)
    ? Array<Scalar>(size)
    : plane(size);
  for (let i = 0; i < size; i++) middles[i] = middleAt(envelope, i);
  return tensorOf(envelope.dtype, envelope.shape, middles);
}

/** The same elements under another shape. */
export const reshaped = (envelope: Envelope, shape: Shape): Envelope =>
  sameShape(envelope.shape, shape) ? envelope : { ...envelope, shape };

function withPlanes(source: Envelope, shape: Shape, move: (from: Float64Array) => Float64Array): Envelope {
  const lo = move(source.lo);
  const result = envelopeFrom(source.dtype, shape, lo, source.hi === source.lo ? lo : move(source.hi));
  for (const name of OPTIONAL_PLANES) if (source[name]) result[name] = move(source[name]);
  result.terms = source.terms;
  return result;
}

/** Element i of the result is element `indices[i]` of `source`, or zero where that is negative. */
export function picked(source: Envelope, shape: Shape, indices: ArrayLike<number>): Envelope {
  if (source.pick) return source.pick(shape, indices);
  const pick = (from: Float64Array): Float64Array => {
    const to = plane(indices.length);
    for (let i = 0; i < to.length; i++) if (indices[i] >= 0) to[i] = from[indices[i]];
    return to;
  };
  return withPlanes(source, shape, pick);
}

/** The only element of `source`, all over `shape`. */
export function repeated(source: Envelope, shape: Shape): Envelope {
  const fill = (from: Float64Array): Float64Array => plane(checkedSize(shape)).fill(from[0]);
  return withPlanes(source, shape, fill);
}

/** The elements of all `parts`, one after another, as a vector. */
export function joined(parts: readonly Envelope[]): Envelope {
  const size = parts.reduce((sum, part) => sum + part.lo.length, 0);
  const result = blank(parts[0].dtype, [size]);
  let at = 0;
  for (const part of parts) {
    result.lo.set(part.lo, at);
    result.hi.set(part.hi, at);
    for (const name of OPTIONAL_PLANES) if (part[name]) (result[name] ??= plane(size)).set(part[name], at);
    if (part.mass) result.terms = Math.max(result.terms ?? 0, part.terms ?? 0);
    at += part.lo.length;
  }
  return result;
}

/** Grows element `index` of `target` to hold element `from` of `source`. */
export function include(target: OpenEnvelope, index: number, source: Envelope, from: number): void {
  const [own, other] = [target.rest?.[index] ?? 0, source.rest?.[from] ?? 0];
  const differ = own !== other || (own !== 0 && target.lo[index] !== source.lo[from]);
  target.lo[index] = Math.min(target.lo[index], source.lo[from]);
  target.hi[index] = Math.max(target.hi[index], source.hi[from]);
  if (mayBeNaN(source, from)) markMaybeNaN(target, index);
  // Doubles can't bound a range of integers that they don't hold.
  if (differ) setAnything(target, index);
}

/** Whether every legal value is a number of at most this magnitude. */
export function isBounded({ lo, hi, nan }: Envelope, limit = Number.MAX_VALUE): boolean {
  for (let i = 0; i < lo.length; i++) if (lo[i] < -limit || hi[i] > limit || (nan && nan[i] !== 0)) return false;
  return true;
}

export const magnitudeAt = ({ lo, hi }: Envelope, index: number): number => Math.max(-lo[index], hi[index], 0);

/** The same bounds as another type's, with nothing of a sum left to merge. */
export const retyped = (source: Envelope, dtype: DType): Envelope => ({
  ...source,
  dtype,
  mass: undefined,
  terms: undefined,
});

/** A copy that may be changed. */
export function copyOf(source: Envelope): OpenEnvelope {
  const copy = envelopeFrom(source.dtype, source.shape, source.lo.slice(), source.hi.slice());
  for (const name of OPTIONAL_PLANES) copy[name] = source[name]?.slice();
  copy.terms = source.terms;
  return copy;
}

/** The least envelope that holds both `a` and `b`, which have one shape. */
export function either(a: Envelope, b: Envelope): Envelope {
  const result = copyOf(a);
  for (let i = 0; i < result.lo.length; i++) include(result, i, b, i);
  return result;
}

export function holds(envelope: Envelope, index: number, value: Scalar): boolean {
  if (typeof value === "bigint" && isExactAt(envelope, index)) return value === integerAt(envelope, index);
  const number = Number(value);
  return Number.isNaN(number)
    ? mayBeNaN(envelope, index)
    : envelope.lo[index] <= number && number <= envelope.hi[index];
}

/** Whether some value of an element lies in both envelopes. */
export function meetAt(a: Envelope, b: Envelope, i: number): boolean {
  if (mayBeNaN(a, i) && mayBeNaN(b, i)) return true;
  if (Math.max(a.lo[i], b.lo[i]) > Math.min(a.hi[i], b.hi[i])) return false;
  return !((a.rest || b.rest) && isExactAt(a, i) && isExactAt(b, i) && integerAt(a, i) !== integerAt(b, i));
}

/** The first element at which no value lies in both envelopes, or -1. */
export function firstDisjoint(a: Envelope, b: Envelope): number {
  for (let i = 0; i < a.lo.length; i++) if (!meetAt(a, b, i)) return i;
  return -1;
}

export function sameEnvelope(a: Envelope, b: Envelope): boolean {
  if (a === b) return true;
  if (a.dtype !== b.dtype || !sameShape(a.shape, b.shape) || a.terms !== b.terms || a.items !== b.items) return false;
  return (
    a.isDequantized === b.isDequantized &&
    (["lo", "hi", ...OPTIONAL_PLANES] as const).every((name) => samePlane(a[name], b[name]))
  );
}

function samePlane(a?: Float64Array, b?: Float64Array): boolean {
  if (a === b) return true;
  const length = (a ?? b)?.length ?? 0;
  for (let i = 0; i < length; i++) if ((a ? a[i] : 0) !== (b ? b[i] : 0)) return false;
  return true;
}
