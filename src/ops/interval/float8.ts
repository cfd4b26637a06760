import { type DType, TYPES } from "../../tensor/dtype.js";
import { blank, type Envelope, markMaybeNaN, mayBeNaN, setNaN } from "../../tensor/envelope.js";

/**
 * The spec gives this conversion as a table, so it takes effect as one to an integer does. Past the greatest number
 * lies that number if it `saturates`, and otherwise an infinity, or NaN in a type without one.
 */
export function toFloat8(x: Envelope, dtype: DType, saturates: boolean): Envelope {
  const out = blank(dtype, x.shape);
  const { round, precision, range } = TYPES[dtype];
  const { max } = precision!;
  const rounded = (value: number): number => {
    const nearest = round!(value);
    return Math.abs(nearest) <= max ? nearest : Math.sign(value) * (saturates ? max : Infinity);
  };
  for (let i = 0; i < out.lo.length; i++) {
    // A wider number may be rounded to float32 first.
    const lo = rounded(Math.min(x.lo[i], Math.fround(x.lo[i])));
    const hi = rounded(Math.max(x.hi[i], Math.fround(x.hi[i])));
    out.lo[i] = Math.max(lo, range[0]);
    out.hi[i] = Math.min(hi, range[1]);
    if (x.lo[i] > x.hi[i] || out.lo[i] > out.hi[i]) setNaN(out, i);
    else if (mayBeNaN(x, i) || lo < range[0] || hi > range[1]) markMaybeNaN(out, i);
  }
  return out;
}
