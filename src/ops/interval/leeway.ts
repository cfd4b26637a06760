// Room that is given to whole tensors.
import { type DType, isFloat, TYPES } from "../../tensor/dtype.js";
import { copyOf, type Envelope, exactly, type OpenEnvelope, setAnything } from "../../tensor/envelope.js";
import type { Shape } from "../../tensor/shape.js";
import { precisionOf } from "../allowance.js";
import { isRepresentable, store } from "./rounding.js";

/** Constants of the spec, which a kernel may round to the operand's type or to float32. */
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

/** `x` widened by an error an element. */
export function loosened(x: Envelope, errorAt: (index: number) => number): Envelope {
  const out = copyOf(x);
  const precision = precisionOf(x.dtype);
  for (let i = 0; i < out.lo.length; i++) {
    const error = errorAt(i);
    if (!(error < Infinity)) setAnything(out, i);
    else if (x.lo[i] <= x.hi[i]) store(out, i, x.lo[i] - error, x.hi[i] + error, precision);
  }
  return out;
}
