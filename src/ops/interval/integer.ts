import { type DType, DTYPES, isUnsigned, TYPES } from "../../tensor/dtype.js";
import {
  blank,
  type Envelope,
  integerAt,
  isExactAt,
  type OpenEnvelope,
  setAnything,
  setInteger,
} from "../../tensor/envelope.js";
import { aligned } from "./layout.js";

const LIMITS = new Map(
  DTYPES.map((dtype) => {
    const count = 1n << BigInt(TYPES[dtype].bits);
    return [dtype, isUnsigned(dtype) || dtype === "bool" ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n]];
  }),
);

export const limitsOf = (dtype: DType): readonly bigint[] => LIMITS.get(dtype)!;

export const wrapped = (dtype: DType, value: bigint): bigint =>
  isUnsigned(dtype) ? BigInt.asUintN(TYPES[dtype].bits, value) : BigInt.asIntN(TYPES[dtype].bits, value);

/** The spec leaves overflow open, so bounds past the type's become "anything". */
export function storeIntegers(out: OpenEnvelope, index: number, lo: bigint, hi: bigint): void {
  const [least, most] = limitsOf(out.dtype);
  if (lo < least || hi > most) return setAnything(out, index);
  if (lo === hi) return setInteger(out, index, lo);
  out.lo[index] = Number(lo);
  out.hi[index] = Number(hi);
  if (!Number.isSafeInteger(out.lo[index]) || !Number.isSafeInteger(out.hi[index])) setAnything(out, index);
}

export const endsAt = (x: Envelope, index: number): bigint[] =>
  isExactAt(x, index) ? [integerAt(x, index)] : [BigInt(x.lo[index]), BigInt(x.hi[index])];

/**
 * An elementwise integer operation. `rule` returns nothing where the result is open.
 * A monotone rule has its extremes at the corners of its operands' ranges. Any other needs exact operands.
 */
export function integerwise(
  left: Envelope,
  right: Envelope,
  rule: (a: bigint, b: bigint) => bigint | undefined,
  monotone = false,
): Envelope {
  const [a, b] = aligned(left, right);
  const out = blank(a.dtype, a.shape);
  for (let i = 0; i < out.lo.length; i++) {
    if (a.lo[i] === a.hi[i] && b.lo[i] === b.hi[i]) {
      const result = rule(integerAt(a, i), integerAt(b, i));
      if (result === undefined) setAnything(out, i);
      else storeIntegers(out, i, result, result);
    } else if (monotone) {
      const corners = endsAt(a, i).flatMap((x) => endsAt(b, i).map((y) => rule(x, y)!));
      corners.sort((x, y) => (x < y ? -1 : 1));
      storeIntegers(out, i, corners[0], corners.at(-1)!);
    } else setAnything(out, i);
  }
  return out;
}

/** Sums `length` terms into each element of `out`. A partial sum that can overflow leaves the result open. */
export function sumIntegers(
  out: OpenEnvelope,
  length: number,
  term: (index: number, position: number) => readonly bigint[],
): Envelope {
  const [least, most] = limitsOf(out.dtype);
  for (let i = 0; i < out.lo.length; i++) {
    let [lo, hi, negative, positive] = [0n, 0n, 0n, 0n];
    for (let k = 0; k < length; k++) {
      const ends = term(i, k);
      let low = ends[0];
      let high = low;
      for (const end of ends) {
        if (end < low) low = end;
        if (end > high) high = end;
      }
      lo += low;
      hi += high;
      if (low < 0n) negative += low;
      if (high > 0n) positive += high;
    }
    if (negative < least || positive > most) setAnything(out, i);
    else storeIntegers(out, i, lo, hi);
  }
  return out;
}
