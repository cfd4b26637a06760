// A sum may be added up in any order, and merged with the sums that feed it. So its error is bounded by the count of
// all their roundings times its reach: the greatest magnitude of any partial sum.
import { plane } from "../../tensor/arrays.js";
import { isFloat, type Precision } from "../../tensor/dtype.js";
import {
  blank,
  type Envelope,
  magnitudeAt,
  markMaybeNaN,
  mayBeNaN,
  type OpenEnvelope,
  setAnything,
  setNaN,
} from "../../tensor/envelope.js";
import { precisionOf } from "../allowance.js";
import { IntegerSum } from "./integer.js";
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

/**
 * The roundings of its reach that an element's bounds allow for. An exact sum allows for none, and neither does a sum
 * of two terms: it has one order only, and allows for a rounding of its result.
 */
export const paidRoundings = ({ terms = 0, lo, hi }: Envelope, index: number): number =>
  terms > 1 && lo[index] < hi[index] ? terms : 0;

/** One sum at a time, on its way into an element of `out`. */
export class FloatSum {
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
      if (x.mass && x.mass[index] > 0) this.paid += paidRoundings(x, index) * reachOf(mass, magnitudeAt(x, index));
    } else if (x.lo[index] < x.hi[index]) {
      // Its finite end still takes part in roundings.
      this.mass += Math.abs(x.lo[index] > -Infinity ? x.lo[index] : x.hi[index] < Infinity ? x.hi[index] : 0);
    }
    this.whole &&= isWholeAt(x, index);
    this.nan ||= mayBeNaN(x, index);
  }

  /** Stores the sum so far. */
  store(index: number): void {
    this.#settle(index);
    if (this.nan) markMaybeNaN(this.out, index);
  }

  clear(): void {
    this.lo = this.hi = this.mass = this.paid = 0;
    this.whole = true;
    this.nan = false;
  }

  #settle(index: number): void {
    const { out, lo, hi, mass, roundings } = this;
    const precision = this.#precision;
    // A bound is NaN where infinities of both signs meet. If both are, they meet whatever the terms' values.
    if (!(lo < Infinity) && !(hi > -Infinity)) return setNaN(out, index);
    if (Number.isNaN(lo) || Number.isNaN(hi)) {
      out.lo[index] = out.hi[index] = Number.isNaN(lo) ? Infinity : -Infinity;
      return markMaybeNaN(out, index);
    }
    // One term may be -Infinity while another is +Infinity.
    if (lo === -Infinity && hi === Infinity) markMaybeNaN(out, index);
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
    if (out.lo[index] === -Infinity && out.hi[index] === Infinity) markMaybeNaN(out, index);
  }
}

const sumInto = (out: OpenEnvelope, roundings: number): FloatSum | IntegerSum =>
  isFloat(out.dtype) ? new FloatSum(out, roundings) : new IntegerSum(out);

/** The elementwise sum of operands that broadcast. */
export function add(...operands: Envelope[]): Envelope {
  if (operands.length === 1) return operands[0];
  const terms = aligned(...operands);
  const out = blank(terms[0].dtype, terms[0].shape);
  const sum = sumInto(
    out,
    terms.reduce((count, term) => count + 1 + (term.terms ?? 0), -1),
  );
  for (let i = 0; i < out.lo.length; i++) {
    for (let k = 0; k < terms.length; k++) sum.add(terms[k], i);
    sum.store(i);
    sum.clear();
  }
  return out;
}

function rowSums(rows: Envelope, running: boolean): Envelope {
  const [count, length] = rows.shape;
  const out = blank(rows.dtype, running ? rows.shape : [count]);
  const sum = sumInto(out, Math.max(0, length * (1 + (rows.terms ?? 0)) - 1));
  for (let row = 0; row < count; row++) {
    for (let i = row * length; i < (row + 1) * length; i++) {
      sum.add(rows, i);
      if (running) sum.store(i);
    }
    if (!running) sum.store(row);
    sum.clear();
  }
  return out;
}

/** The sum of each row of a matrix. */
export const sumRows = (rows: Envelope): Envelope => rowSums(rows, false);

/** The sums of each row's first 1, 2, 3... elements. */
export const runningSums = (rows: Envelope): Envelope => rowSums(rows, true);
