// A sum may be added up in any order, and merged with the sums that feed it. So its error is bounded by the count of
// all their roundings times its reach: the greatest magnitude of any partial sum.
import { plane } from "../../tensor/arrays.js";
import { isFloat } from "../../tensor/dtype.js";
import {
  anything,
  blank,
  type Envelope,
  magnitudeAt,
  markMaybeNaN,
  mayBeNaN,
  type OpenEnvelope,
  setAnything,
  setNaN,
} from "../../tensor/envelope.js";
import type { Shape } from "../../tensor/shape.js";
import { type Precision, precisionOf } from "../allowance.js";
import { endsAt, sumIntegers } from "./integer.js";
import { aligned } from "./layout.js";
import { isRepresentable, store, storeWidened } from "./rounding.js";

/** A whole-number mass promises that every term is one. Any other mass is multiplied by this, to make sure it isn't. */
export const FRACTIONAL = 1 + 2 ** -30;

export const massAt = (x: Envelope, index: number): number =>
  Math.max(x.mass ? x.mass[index] : 0, magnitudeAt(x, index));

export const isWholeAt = (x: Envelope, index: number): boolean =>
  x.lo[index] === x.hi[index] && Number.isInteger(x.lo[index]) && (!x.mass || Number.isInteger(x.mass[index]));

/** `x` as terms whose sum gets its allowance even if they are small integers. */
export const neverExact = (x: Envelope): Envelope => ({
  ...x,
  mass: plane(x.lo.length).fill(Number.MIN_VALUE),
  terms: 0,
});

/** Terms of one sign add up to at most this. */
export const reachOf = (mass: number, magnitude: number): number => (mass + magnitude) / 2;

/** A sum of two terms has one order only, and allows for a rounding of its result rather than of its reach. */
export const paidRoundings = ({ terms = 0 }: Envelope): number => (terms > 1 ? terms : 0);

/** One sum at a time, on its way into an element of `out`. */
class Accumulator {
  lo = 0;
  hi = 0;
  mass = 0;
  /** The error, in roundings, that the terms' own bounds already allow for. */
  paid = 0;
  whole = true;
  nan = false;
  readonly #precision: Precision;
  readonly #growth: number;

  constructor(
    readonly out: OpenEnvelope,
    readonly roundings: number,
  ) {
    this.#precision = precisionOf(out.dtype);
    this.#growth = Math.expm1(roundings * this.#precision.unit);
    out.mass = plane(out.lo.length);
    out.terms = roundings;
  }

  add(x: Envelope, index: number): void {
    const mass = massAt(x, index);
    this.lo += x.lo[index];
    this.hi += x.hi[index];
    if (mass < Infinity) {
      this.mass += mass;
      if (x.mass && x.mass[index] > 0) this.paid += paidRoundings(x) * reachOf(mass, magnitudeAt(x, index));
    } else if (x.lo[index] < x.hi[index]) {
      // Its finite end still takes part in roundings.
      this.mass += Math.abs(x.lo[index] > -Infinity ? x.lo[index] : x.hi[index] < Infinity ? x.hi[index] : 0);
    }
    this.whole &&= isWholeAt(x, index);
    this.nan ||= mayBeNaN(x, index);
  }

  finish(index: number): void {
    this.#settle(index);
    if (this.nan) markMaybeNaN(this.out, index);
    this.lo = this.hi = this.mass = this.paid = 0;
    this.whole = true;
    this.nan = false;
  }

  #settle(index: number): void {
    const { out, lo, hi, mass, roundings } = this;
    const precision = this.#precision;
    if (lo === Infinity && hi === -Infinity) return setNaN(out, index);
    if (Number.isNaN(lo + 0) || Number.isNaN(hi + 0)) return setAnything(out, index);
    // One term may be -Infinity while another is +Infinity.
    if (lo === -Infinity && hi === Infinity) this.nan = true;
    const reach = Math.min(mass, reachOf(mass, Math.max(-lo, hi)));
    const exact = this.whole && reach <= precision.integers;
    out.mass![index] = exact ? mass : mass * FRACTIONAL;
    if (exact || (roundings <= 1 && lo === hi && out.dtype !== "float64" && isRepresentable(out.dtype, lo))) {
      return store(out, index, lo, hi, precision);
    }
    if (roundings <= 1) return storeWidened(out, index, lo, hi, precision, roundings);
    const flushed = Math.min(roundings * precision.normal, reach);
    const error = Math.max(this.#growth * reach - this.paid * precision.unit, precision.unit * reach) + flushed;
    if (!(error < Infinity)) return setAnything(out, index);
    const overflowsUp = Math.min(mass, (mass + hi) / 2) + error > precision.max;
    const overflowsDown = Math.min(mass, (mass - lo) / 2) + error > precision.max;
    store(out, index, overflowsDown ? -Infinity : lo - error, overflowsUp ? Infinity : hi + error, precision);
    if (out.lo[index] === -Infinity && out.hi[index] === Infinity) this.nan = true;
  }
}

/** The elementwise sum of operands that broadcast. */
export function add(...operands: Envelope[]): Envelope {
  if (operands.length === 1) return operands[0];
  const terms = aligned(...operands);
  const out = blank(terms[0].dtype, terms[0].shape);
  if (!isFloat(out.dtype)) return sumIntegers(out, terms.length, (i, k) => endsAt(terms[k], i));
  const sum = new Accumulator(
    out,
    terms.reduce((count, term) => count + 1 + (term.terms ?? 0), -1),
  );
  for (let i = 0; i < out.lo.length; i++) {
    for (let k = 0; k < terms.length; k++) sum.add(terms[k], i);
    sum.finish(i);
  }
  return out;
}

/** The sum of each row of a matrix. */
export function sumRows(rows: Envelope): Envelope {
  const [count, length] = rows.shape;
  const out = blank(rows.dtype, [count]);
  if (!isFloat(out.dtype)) return sumIntegers(out, length, (i, k) => endsAt(rows, i * length + k));
  const sum = new Accumulator(out, Math.max(0, length * (1 + (rows.terms ?? 0)) - 1));
  for (let i = 0; i < count; i++) {
    for (let k = 0; k < length; k++) sum.add(rows, i * length + k);
    sum.finish(i);
  }
  return out;
}

/** The sums of each row's first 1, 2, 3... elements. */
export function runningSums(rows: Envelope): Envelope {
  const length = rows.shape[1];
  const out = blank(rows.dtype, rows.shape);
  if (!isFloat(out.dtype)) {
    return sumIntegers(out, length, (i, k) => (k <= i % length ? endsAt(rows, i - (i % length) + k) : [0n]));
  }
  const sum = new Accumulator(out, Math.max(0, length * (1 + (rows.terms ?? 0)) - 1));
  for (let i = 0; i < out.lo.length; i++) {
    sum.add(rows, i);
    const { lo, hi, mass, paid, whole, nan } = sum;
    sum.finish(i);
    if ((i + 1) % length !== 0) Object.assign(sum, { lo, hi, mass, paid, whole, nan });
  }
  return out;
}

/** One side of a dot product: term k of result i is element `starts[i] + offsets[k]` of `of`. */
export interface Factor {
  readonly of: Envelope;
  readonly starts: Int32Array;
  readonly offsets: Int32Array;
}

function centered({ lo, hi, nan }: Envelope): { middle: Float64Array; radius?: Float64Array; whole: boolean } {
  let exact = true;
  let whole = true;
  for (let i = 0; i < lo.length && exact; i++) {
    exact = lo[i] === hi[i] && !(nan && nan[i] !== 0);
    whole &&= Number.isInteger(lo[i]);
  }
  if (exact) return { middle: lo, whole };
  const middle = plane(lo.length);
  const radius = plane(lo.length);
  for (let i = 0; i < lo.length; i++) {
    middle[i] = nan && nan[i] !== 0 ? NaN : lo[i] / 2 + hi[i] / 2;
    radius[i] = hi[i] / 2 - lo[i] / 2;
  }
  return { middle, radius, whole: false };
}

/** Sums of products. A result that an infinity or a NaN feeds is open, as kernels may skip zeros and padding. */
export function dot(shape: Shape, a: Factor, b: Factor): Envelope {
  const out = blank(a.of.dtype, shape);
  const { offsets: leftOffsets } = a;
  const { offsets: rightOffsets } = b;
  const length = leftOffsets.length;
  if (!isFloat(out.dtype)) {
    return sumIntegers(out, length, (i, k) => {
      const left = endsAt(a.of, a.starts[i] + leftOffsets[k]);
      const right = endsAt(b.of, b.starts[i] + rightOffsets[k]);
      return left.length + right.length === 2 ? [left[0] * right[0]] : left.flatMap((x) => right.map((y) => x * y));
    });
  }
  const { middle: left, radius: leftRadius, whole: leftWhole } = centered(a.of);
  // Deep in a model that is the rule, and there is no need to multiply it all out.
  if (length > 0 && !left.some(Number.isFinite)) return anything(out.dtype, shape);
  const { middle: right, radius: rightRadius, whole: rightWhole } = centered(b.of);
  // The products' roundings add up to at most two of the reach.
  const sum = new Accumulator(out, length + 1);
  for (let i = 0; i < out.lo.length; i++) {
    const leftStart = a.starts[i];
    const rightStart = b.starts[i];
    let [total, mass, radius] = [0, 0, 0];
    for (let k = 0; k < length; k++) {
      const p = leftStart + leftOffsets[k];
      const q = rightStart + rightOffsets[k];
      const product = left[p] * right[q];
      total += product;
      mass += Math.abs(product);
      if (leftRadius) radius += leftRadius[p] * (Math.abs(right[q]) + (rightRadius ? rightRadius[q] : 0));
      if (rightRadius) radius += rightRadius[q] * Math.abs(left[p]);
    }
    const finite = mass + radius < Infinity;
    sum.lo = finite ? total - radius : NaN;
    sum.hi = total + radius;
    sum.mass = mass + radius;
    sum.whole = leftWhole && rightWhole;
    sum.finish(i);
  }
  return out;
}
