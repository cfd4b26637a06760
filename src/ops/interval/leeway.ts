// Room that is given to whole tensors.
import { copyOf, type Envelope, setAnything } from "../../tensor/envelope.js";
import { precisionOf } from "../allowance.js";
import { store } from "./rounding.js";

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
