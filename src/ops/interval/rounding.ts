import { type DType, isFloat, type Precision, TYPES } from "../../tensor/dtype.js";
import { copyOf, type Envelope, exactly, type OpenEnvelope } from "../../tensor/envelope.js";
import type { Shape } from "../../tensor/shape.js";
import { precisionOf } from "../allowance.js";

/** Stores bounds that allow for overflow and for flushing to zero. */
export function store(out: OpenEnvelope, index: number, lo: number, hi: number, { max, normal }: Precision): void {
  out.lo[index] = lo < -max ? -Infinity : lo > 0 && lo < normal ? 0 : lo;
  out.hi[index] = hi > max ? Infinity : hi < 0 && hi > -normal ? 0 : hi;
}

/** Stores bounds widened by `roundings` of their own size and by an absolute error. */
export function storeWidened(
  out: OpenEnvelope,
  index: number,
  lo: number,
  hi: number,
  precision: Precision,
  roundings: number,
  absolute = 0,
): void {
  const relative = roundings * precision.unit;
  // Below the normal range a rounding's error stops shrinking.
  const least = relative * precision.normal;
  const below = !Number.isFinite(lo) ? lo : lo - absolute - (lo === 0 ? 0 : Math.max(Math.abs(lo) * relative, least));
  const above = !Number.isFinite(hi) ? hi : hi + absolute + (hi === 0 ? 0 : Math.max(Math.abs(hi) * relative, least));
  store(out, index, below, above, precision);
}

/** Whether no rounding changes the number. For float64 it must be short, as our own arithmetic may have rounded it. */
export const isRepresentable = (dtype: DType, value: number): boolean =>
  Math.fround(value) === value && (TYPES[dtype].round?.(value) ?? value) === value;

/** A stored tensor as a kernel may read it: with its subnormals flushed or not. */
export function flushable(stored: Envelope): Envelope {
  if (!isFloat(stored.dtype)) return stored;
  const precision = precisionOf(stored.dtype);
  let result: OpenEnvelope | undefined;
  for (let i = 0; i < stored.lo.length; i++) {
    const value = stored.lo[i];
    if (value !== 0 && Math.abs(value) < precision.normal)
      store((result ??= copyOf(stored)), i, value, value, precision);
  }
  return result ?? stored;
}

/** `x`, or `x` rounded to a narrower float type. It keeps its own type. */
export function roundedOrNot(x: Envelope, dtype: DType): Envelope {
  const out = copyOf(x);
  const [precision, round] = [precisionOf(dtype), TYPES[dtype].round!];
  for (let i = 0; i < out.lo.length; i++) {
    store(out, i, Math.min(x.lo[i], round(x.lo[i])), Math.max(x.hi[i], round(x.hi[i])), precision);
  }
  return out;
}

/** Float attributes or constants of the spec, which a kernel may round to the operand's type or to float32. */
export function literal(dtype: DType, shape: Shape, values: ArrayLike<number>): Envelope {
  const [exact, precision] = [exactly(dtype, shape, values), precisionOf(dtype)];
  let out: OpenEnvelope | undefined;
  for (let i = 0; i < values.length && isFloat(dtype); i++) {
    const value = values[i];
    if (!Number.isFinite(value) || isRepresentable(dtype, value)) continue;
    const [single, own] = [Math.fround(value), TYPES[dtype].round!(value)];
    store((out ??= copyOf(exact)), i, Math.min(value, single, own), Math.max(value, single, own), precision);
  }
  return out ?? exact;
}

export const scalar = (dtype: DType, value: number): Envelope => literal(dtype, [], [value]);
