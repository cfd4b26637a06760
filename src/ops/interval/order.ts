import { isFloat } from "../../tensor/dtype.js";
import {
  blank,
  type Envelope,
  include,
  joined,
  markMaybeNaN,
  mayBeNaN,
  type OpenEnvelope,
  picked,
  retyped,
} from "../../tensor/envelope.js";
import { negate } from "./arithmetic.js";
import { greater, integerwise, lesser } from "./integer.js";
import { aligned } from "./layout.js";
import { scalar } from "./rounding.js";

type Relation = (a: Envelope, i: number, b: Envelope, j: number) => boolean;

const restAt = ({ rest }: Envelope, index: number): number => (rest ? rest[index] : 0);

/** Whether a < b for all the numbers that they may be. */
export const surelyBelow: Relation = (a, i, b, j) =>
  a.hi[i] < b.lo[j] || (a.hi[i] === b.lo[j] && restAt(a, i) < restAt(b, j));

export const surelyAtMost: Relation = (a, i, b, j) =>
  a.hi[i] < b.lo[j] || (a.hi[i] === b.lo[j] && restAt(a, i) <= restAt(b, j));

/** A comparison from the cases in which it surely holds and surely fails. It fails for NaN. */
function comparison(holds: Relation, fails: Relation): (a: Envelope, b: Envelope) => Envelope {
  return (left, right) => {
    const [a, b] = aligned(left, right);
    const out = blank("bool", a.shape);
    for (let i = 0; i < out.lo.length; i++) {
      if (a.lo[i] > a.hi[i] || b.lo[i] > b.hi[i]) continue;
      out.lo[i] = holds(a, i, b, i) && !mayBeNaN(a, i) && !mayBeNaN(b, i) ? 1 : 0;
      out.hi[i] = fails(a, i, b, i) ? 0 : 1;
    }
    return out;
  };
}

export const less = comparison(surelyBelow, (a, i, b, j) => surelyAtMost(b, j, a, i));
export const lessOrEqual = comparison(surelyAtMost, (a, i, b, j) => surelyBelow(b, j, a, i));
export const equal = comparison(
  (a, i, b, j) => surelyAtMost(a, i, b, j) && surelyAtMost(b, j, a, i),
  (a, i, b, j) => surelyBelow(a, i, b, j) || surelyBelow(b, j, a, i),
);

export function where(condition: Envelope, whenTrue: Envelope, whenFalse: Envelope): Envelope {
  const [test, a, b] = aligned(condition, whenTrue, whenFalse);
  const size = test.lo.length;
  const both = joined([a, b]);
  const indices = new Int32Array(size);
  for (let i = 0; i < size; i++) indices[i] = test.hi[i] === 0 ? size + i : i;
  const out: OpenEnvelope = picked(both, test.shape, indices);
  for (let i = 0; i < size; i++) if (test.lo[i] !== test.hi[i]) include(out, i, b, i);
  return out;
}

/** The spec doesn't rank NaN, so beside one the result may be either operand. */
export function maximum(left: Envelope, right: Envelope): Envelope {
  if (!isFloat(left.dtype)) return integerwise(left, right, greater, Math.max);
  const [a, b] = aligned(left, right);
  const out = blank(a.dtype, a.shape);
  for (let i = 0; i < out.lo.length; i++) {
    out.lo[i] = Math.max(a.lo[i], b.lo[i]);
    out.hi[i] = Math.max(a.hi[i], b.hi[i]);
    if (mayBeNaN(a, i)) out.lo[i] = Math.min(out.lo[i], b.lo[i]);
    if (mayBeNaN(b, i)) out.lo[i] = Math.min(out.lo[i], a.lo[i]);
    if (mayBeNaN(a, i) || mayBeNaN(b, i)) markMaybeNaN(out, i);
  }
  return out;
}

export const minimum = (a: Envelope, b: Envelope): Envelope =>
  isFloat(a.dtype) ? negate(maximum(negate(a), negate(b))) : integerwise(a, b, lesser, Math.min);

export const clamped = (x: Envelope, least: number, most: number): Envelope =>
  minimum(maximum(x, scalar(x.dtype, least)), scalar(x.dtype, most));

export function absolute(x: Envelope): Envelope {
  const out: OpenEnvelope = retyped(x.dtype[0] === "u" ? x : maximum(x, negate(x)), x.dtype);
  if (isFloat(x.dtype)) for (let i = 0; i < out.lo.length; i++) if (out.lo[i] < 0) out.lo[i] = 0;
  return out;
}
