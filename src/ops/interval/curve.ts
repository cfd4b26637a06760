import { isFloat, TYPES } from "../../tensor/dtype.js";
import { blank, type Envelope, markMaybeNaN, mayBeNaN, setAnything, setNaN } from "../../tensor/envelope.js";
import { type Allowance, allowance, innerUnit, precisionOf } from "../allowance.js";
import type { Span } from "../draft.js";
import { store, storeWidened } from "./rounding.js";

export type Unary = (x: Envelope) => Envelope;

interface Course {
  /** Outside it the result is NaN. */
  readonly domain?: Span;
  /** The arguments between `lo` and `hi` at which the function turns around. */
  readonly turns?: (lo: number, hi: number) => readonly number[];
  /** Whether it has a pole between `lo` and `hi`. */
  readonly breaks?: (lo: number, hi: number) => boolean;
}

const EVERYWHERE: Span = [-Infinity, Infinity];

/** A function of one float that is monotone between its turns. Without an allowance it is exact, but for being stored. */
export function curve(
  rule: (x: number) => number,
  allowed?: Allowance,
  { domain = EVERYWHERE, turns, breaks }: Course = {},
): Unary {
  const [start, end] = domain;
  return (x) => {
    const out = blank(x.dtype, x.shape);
    const precision = precisionOf(x.dtype);
    const rounded = TYPES[x.dtype].round ?? Number;
    const floor = (allowed?.floor ?? 0) * precision.unit;
    const drift = (allowed?.argument ?? 0) * innerUnit(x.dtype);
    for (let i = 0; i < out.lo.length; i++) {
      const from = Math.max(start, x.lo[i] * (x.lo[i] > 0 ? 1 - drift : 1 + drift));
      const to = Math.min(end, x.hi[i] * (x.hi[i] > 0 ? 1 + drift : 1 - drift));
      if (from > to) {
        setNaN(out, i);
        continue;
      }
      const first = rule(from);
      const last = from === to ? first : rule(to);
      let lo = Math.min(first, last);
      let hi = Math.max(first, last);
      // A periodic function has no value at an infinity, but a kernel must stay in its range there.
      const endless = Number.isNaN(lo);
      if ((endless && !turns) || breaks?.(from, to)) {
        setAnything(out, i);
        continue;
      }
      if (endless) [lo, hi] = [Infinity, -Infinity];
      for (const turn of (endless ? turns?.(-Infinity, Infinity) : turns?.(from, to)) ?? NONE) {
        [lo, hi] = [Math.min(lo, rule(turn)), Math.max(hi, rule(turn))];
      }
      if (allowed) storeWidened(out, i, lo, hi, precision, allowed.relative, floor);
      // From an operand that was kept wider, even a whole number may not fit the type.
      else store(out, i, Math.min(lo, rounded(lo)), Math.max(hi, rounded(hi)), precision);
      if (endless || x.lo[i] < start || x.hi[i] > end || mayBeNaN(x, i)) markMaybeNaN(out, i);
    }
    if (!isFloat(x.dtype))
      for (let i = 0; i < out.lo.length; i++) [out.lo[i], out.hi[i]] = [Math.floor(out.lo[i]), Math.ceil(out.hi[i])];
    return out;
  };
}

const NONE: readonly number[] = [];

export const turnAt =
  (turn: number) =>
  (lo: number, hi: number): readonly number[] =>
    lo < turn && turn < hi ? [turn] : NONE;

/** The first two of `phase` + kπ between the bounds. */
export const everyPi =
  (phase: number) =>
  (lo: number, hi: number): readonly number[] => {
    const first = phase + Math.ceil((lo - phase) / Math.PI) * Math.PI;
    if (hi - lo > 2 * Math.PI) return [phase, phase + Math.PI];
    return first > hi ? NONE : first + Math.PI > hi ? [first] : [first, first + Math.PI];
  };

function errorFunction(x: number): number {
  if (Math.abs(x) > 6) return Math.sign(x);
  // This series has positive terms only, so nothing cancels.
  let term = x;
  let sum = x;
  for (let n = 1; Math.abs(term) > Math.abs(sum) * 1e-17; n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

export function roundHalfToEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

const nonNegative: Course = { domain: [0, Infinity] };

export const exp = curve(Math.exp, allowance.exp);
export const log = curve(Math.log, allowance.log, nonNegative);
export const sqrt = curve(Math.sqrt, allowance.root, nonNegative);
export const tanh = curve(Math.tanh, allowance.sigmoid);
export const sigmoid = curve((x) => 1 / (1 + Math.exp(-x)), allowance.sigmoid);
export const erf = curve(errorFunction, allowance.erf);
export const round = curve(roundHalfToEven);
