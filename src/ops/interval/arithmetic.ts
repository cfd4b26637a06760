import { plane } from "../../tensor/arrays.js";
import { isFloat } from "../../tensor/dtype.js";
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
import { allowance, innerUnit, precisionOf } from "../allowance.js";
import { defined } from "../operator.js";
import { integerwise, limitsOf } from "./integer.js";
import { aligned } from "./layout.js";
import { isRepresentable, scalar, store, storeWidened } from "./rounding.js";
import { add, FRACTIONAL, isWholeAt, massAt, paidRoundings, reachOf } from "./sum.js";

export function negate(x: Envelope): Envelope {
  if (!isFloat(x.dtype))
    return integerwise(
      x,
      scalar(x.dtype, 0),
      (a) => -a,
      (a) => -a,
    );
  const [lo, hi] = [plane(x.lo.length), plane(x.lo.length)];
  for (let i = 0; i < lo.length; i++) {
    lo[i] = -x.hi[i];
    hi[i] = -x.lo[i];
  }
  return { ...x, lo, hi };
}

export const subtract = (a: Envelope, b: Envelope): Envelope =>
  isFloat(a.dtype)
    ? add(a, negate(b))
    : integerwise(
        a,
        b,
        (x, y) => x - y,
        (x, y) => x - y,
      );

const spansZero = (x: Envelope, i: number): boolean => x.lo[i] <= 0 && x.hi[i] >= 0;
const unbounded = (x: Envelope, i: number): boolean => x.lo[i] === -Infinity || x.hi[i] === Infinity;
export const isPowerOfTwo = (value: number): boolean => Number.isInteger(Math.log2(Math.abs(value)));

/** A product or a quotient. A factor may be distributed over the sum in `a`, so the result is that sum still. */
function scaled(a: Envelope, b: Envelope, divides: boolean): Envelope {
  const { dtype } = a;
  const out: OpenEnvelope = blank(dtype, a.shape);
  const precision = precisionOf(dtype);
  const roundings = (divides ? allowance.quotient : allowance.product).relative;
  if (a.mass) [out.mass, out.terms] = [plane(out.lo.length), (a.terms ?? 0) + 2];
  for (let i = 0; i < out.lo.length; i++) {
    const [alo, ahi, blo, bhi] = [a.lo[i], a.hi[i], b.lo[i], b.hi[i]];
    if (alo > ahi || blo > bhi) {
      setNaN(out, i);
      continue;
    }
    const p = divides ? alo / blo : alo * blo;
    const q = divides ? alo / bhi : alo * bhi;
    const r = divides ? ahi / blo : ahi * blo;
    const s = divides ? ahi / bhi : ahi * bhi;
    const lo = Math.min(p, q, r, s);
    const hi = Math.max(p, q, r, s);
    if (Number.isNaN(p) && alo === ahi && blo === bhi) {
      // Zero times an infinity may be skipped, as in a HardSwish or a Gemm. 0/0 and a quotient of infinities can't.
      if (divides) setNaN(out, i);
      else markMaybeNaN(out, i);
      continue;
    }
    // The sign of a zero divisor is open, and a huge one's reciprocal may be flushed.
    if (Number.isNaN(lo) || (divides && spansZero(b, i))) {
      setAnything(out, i);
      continue;
    }
    const zeroTimesInfinity =
      !divides && ((spansZero(a, i) && unbounded(b, i)) || (spansZero(b, i) && unbounded(a, i)));
    if (zeroTimesInfinity || mayBeNaN(a, i) || mayBeNaN(b, i)) markMaybeNaN(out, i);
    let exact = alo === ahi && blo === bhi && isRepresentable(dtype, lo) && (!divides || isPowerOfTwo(blo));
    if (dtype === "float64") exact &&= isRepresentable(dtype, alo) && isRepresentable(dtype, blo);
    let error = 0;
    if (out.mass) {
      const mass = massAt(a, i) * (divides ? 1 / Math.min(Math.abs(blo), Math.abs(bhi)) : magnitudeAt(b, i));
      exact &&=
        isWholeAt(a, i) && isPowerOfTwo(blo) ? true : isWholeAt(a, i) && isWholeAt(b, i) && mass <= precision.integers;
      if (mass < Infinity) {
        out.mass[i] = exact && !divides && isWholeAt(b, i) ? mass : mass * FRACTIONAL;
        error = (out.terms! - paidRoundings(a, i)) * precision.unit * reachOf(mass, Math.max(-lo, hi));
      } else if (unbounded(b, i)) {
        // Spread over terms of both signs, an infinite factor makes NaN.
        markMaybeNaN(out, i);
      }
    }
    if (exact) store(out, i, lo, hi, precision);
    else storeWidened(out, i, lo, hi, precision, roundings, error);
    if (divides && magnitudeAt(b, i) * precision.normal > 1) {
      out.lo[i] = Math.min(out.lo[i], 0);
      out.hi[i] = Math.max(out.hi[i], 0);
    }
  }
  return out;
}

export function multiply(left: Envelope, right: Envelope): Envelope {
  if (left === right && isFloat(left.dtype)) return square(left);
  if (!isFloat(left.dtype))
    return integerwise(
      left,
      right,
      (x, y) => x * y,
      (x, y) => x * y,
    );
  const [a, b] = aligned(left, right);
  return (b.terms ?? 0) > (a.terms ?? 0) ? scaled(b, a, false) : scaled(a, b, false);
}

/** A difference's square may be expanded, as in the one-pass variance E[x²] - E[x]². */
export function square(x: Envelope): Envelope {
  if (!isFloat(x.dtype)) return multiply(x, x);
  const out = blank(x.dtype, x.shape);
  const precision = precisionOf(x.dtype);
  const innerMax = Math.max(precision.max, precisionOf("float32").max);
  const expansion = x.mass ? ((x.terms ?? 0) + 2) * innerUnit(x.dtype) : 0;
  for (let i = 0; i < out.lo.length; i++) {
    const lo = spansZero(x, i) ? 0 : Math.min(x.lo[i] ** 2, x.hi[i] ** 2);
    const hi = magnitudeAt(x, i) ** 2;
    const error = expansion && hi < Infinity ? expansion * massAt(x, i) ** 2 : 0;
    if (x.lo[i] > x.hi[i]) setNaN(out, i);
    else if (isWholeAt(x, i) && massAt(x, i) ** 2 <= precision.integers) store(out, i, lo, hi, precision);
    else storeWidened(out, i, lo, hi, precision, allowance.product.relative, error);
    if (out.lo[i] < 0) out.lo[i] = 0;
    // The expanded terms may overflow, and then cancel.
    if (mayBeNaN(x, i) || (expansion && massAt(x, i) ** 2 > innerMax)) markMaybeNaN(out, i);
  }
  return out;
}

/** Rules out the two integer divisions that trap. */
export function requireDivisible(dividend: Envelope, divisor: Envelope): void {
  const [a, b] = aligned(dividend, divisor);
  const least = Number(limitsOf(a.dtype)[0]);
  for (let i = 0; i < divisor.lo.length; i++) defined(!spansZero(divisor, i), "integer division by zero");
  for (let i = 0; i < a.lo.length; i++) {
    defined(!(a.lo[i] === least && b.lo[i] <= -1 && b.hi[i] >= -1), "the least integer divided by -1");
  }
}

export function divide(left: Envelope, right: Envelope): Envelope {
  if (isFloat(left.dtype)) return scaled(...(aligned(left, right) as [Envelope, Envelope]), true);
  requireDivisible(left, right);
  return integerwise(
    left,
    right,
    (x, y) => x / y,
    (x, y) => Math.trunc(x / y),
  );
}

export const times = (x: Envelope, factor: number): Envelope =>
  factor === 1 ? x : multiply(x, scalar(x.dtype, factor));
export const plus = (x: Envelope, term: number): Envelope => add(x, scalar(x.dtype, term));
export const over = (x: Envelope, divisor: number): Envelope => divide(x, scalar(x.dtype, divisor));
