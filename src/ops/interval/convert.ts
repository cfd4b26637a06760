import { type DType, isFloat, TYPES } from "../../tensor/dtype.js";
import {
  blank,
  type Envelope,
  integerAt,
  isExactAt,
  markMaybeNaN,
  mayBeNaN,
  retyped,
  setAnything,
  setInteger,
  setNaN,
} from "../../tensor/envelope.js";
import { allowance, precisionOf } from "../allowance.js";
import { storedSmall, storeIntegers, wrapped } from "./integer.js";
import { isRepresentable, store, storeWidened } from "./rounding.js";

export function converted(x: Envelope, dtype: DType): Envelope {
  if (x.dtype === dtype) return x;
  const [fromFloat, toFloat] = [isFloat(x.dtype), isFloat(dtype)];
  const [range, own] = [TYPES[dtype].range, TYPES[x.dtype].range];
  const [least, most] = range;
  const keepsAll = fromFloat ? dtype === "float64" : !toFloat && least <= own[0] && own[1] <= most;
  if (keepsAll) return retyped(x, dtype);
  const out = blank(dtype, x.shape);
  const precision = precisionOf(dtype);
  const fits = dtype === "float64" ? Number.isSafeInteger : (value: number) => isRepresentable(dtype, value);
  for (let i = 0; i < out.lo.length; i++) {
    const lo = x.lo[i];
    const hi = x.hi[i];
    if (dtype === "bool") {
      out.lo[i] = lo <= 0 && hi >= 0 ? 0 : 1;
      out.hi[i] = lo === 0 && isExactAt(x, i) ? 0 : 1;
    } else if (toFloat) {
      if (lo > hi) setNaN(out, i);
      else if (fits(lo) && fits(hi) && !x.rest?.[i]) store(out, i, lo, hi, precision);
      else storeWidened(out, i, lo, hi, precision, allowance.rounded.relative);
      if (mayBeNaN(x, i)) markMaybeNaN(out, i);
    } else if (fromFloat) {
      if (mayBeNaN(x, i) || !Number.isFinite(hi - lo)) setAnything(out, i);
      else if (!storedSmall(out, i, Math.trunc(lo), Math.trunc(hi), range))
        storeIntegers(out, i, BigInt(Math.trunc(lo)), BigInt(Math.trunc(hi)));
    } else if (lo >= least && hi <= most && (lo < hi || Number.isSafeInteger(lo))) {
      out.lo[i] = lo;
      out.hi[i] = hi;
    } else if (lo === hi) {
      // Between integer types, the spec discards the high bits.
      setInteger(out, i, wrapped(dtype, integerAt(x, i)));
    } else setAnything(out, i);
  }
  return out;
}

/**
 * Applies a float function to integers.
 * The spec leaves open the float type, and whether the result is truncated, floored or rounded to nearest.
 */
export function throughFloats(x: Envelope, rule: (x: Envelope) => Envelope): Envelope {
  if (isFloat(x.dtype)) return rule(x);
  const result = rule(converted(x, "float32"));
  return converted(
    { ...result, lo: result.lo.map(Math.floor), hi: result.hi.map((hi) => (hi < 0 ? Math.ceil(hi) : Math.round(hi))) },
    x.dtype,
  );
}
