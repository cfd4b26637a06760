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
import type { Span } from "../draft.js";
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

/** Stores bounds that a double holds exactly, and says whether they were such. `range` is that of `out`'s type. */
export function storedSmall(out: OpenEnvelope, index: number, lo: number, hi: number, range: Span): boolean {
  if (!(lo >= Number.MIN_SAFE_INTEGER && hi <= Number.MAX_SAFE_INTEGER)) return false;
  // Adding zero turns -0 into 0.
  out.lo[index] = lo + 0;
  out.hi[index] = hi + 0;
  if (lo < range[0] || hi > range[1]) setAnything(out, index);
  return true;
}

const isSmallAt = ({ lo, hi }: Envelope, index: number): boolean =>
  lo[index] >= Number.MIN_SAFE_INTEGER && hi[index] <= Number.MAX_SAFE_INTEGER;

/**
 * An elementwise integer operation. `rule` returns nothing where the result is open, and needs exact operands.
 * A rule that has its extremes at the corners of its operands' ranges takes those too, and comes with `monotone`:
 * itself on doubles, which are many times faster.
 */
export function integerwise(
  left: Envelope,
  right: Envelope,
  rule: (a: bigint, b: bigint) => bigint | undefined,
  monotone?: (a: number, b: number) => number,
): Envelope {
  const [a, b] = aligned(left, right);
  const out = blank(a.dtype, a.shape);
  const { range } = TYPES[out.dtype];
  for (let i = 0; i < out.lo.length; i++) {
    const exact = a.lo[i] === a.hi[i] && b.lo[i] === b.hi[i];
    if (monotone && isSmallAt(a, i) && isSmallAt(b, i)) {
      const p = monotone(a.lo[i], b.lo[i]);
      const q = exact ? p : monotone(a.lo[i], b.hi[i]);
      const r = exact ? p : monotone(a.hi[i], b.lo[i]);
      const s = exact ? p : monotone(a.hi[i], b.hi[i]);
      if (storedSmall(out, i, Math.min(p, q, r, s), Math.max(p, q, r, s), range)) continue;
    }
    if (exact) {
      const result = rule(integerAt(a, i), integerAt(b, i));
      if (result === undefined) setAnything(out, i);
      else storeIntegers(out, i, result, result);
    } else if (monotone) {
      const corners = endsAt(a, i).flatMap((x) => endsAt(b, i).map((y) => rule(x, y)!));
      storeIntegers(out, i, corners.reduce(lesser), corners.reduce(greater));
    } else setAnything(out, i);
  }
  return out;
}

export const lesser = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const greater = (a: bigint, b: bigint): bigint => (a > b ? a : b);

/** One sum at a time, on its way into an element of `out`. A partial sum that can overflow leaves the result open. */
export class IntegerSum {
  #lo = 0;
  #hi = 0;
  #negative = 0;
  #positive = 0;
  /** The same four, of the terms that doubles can't take. */
  #large?: { lo: bigint; hi: bigint; negative: bigint; positive: bigint };
  readonly #range: Span;

  constructor(readonly out: OpenEnvelope) {
    this.#range = TYPES[out.dtype].range;
  }

  add(x: Envelope, index: number): void {
    const negative = this.#negative + Math.min(x.lo[index], 0);
    const positive = this.#positive + Math.max(x.hi[index], 0);
    if (positive - negative > Number.MAX_SAFE_INTEGER) return this.addAnyOf(endsAt(x, index));
    this.#lo += x.lo[index];
    this.#hi += x.hi[index];
    this.#negative = negative;
    this.#positive = positive;
  }

  /** Adds a term that lies between the least and the greatest of `ends`. */
  addAnyOf(ends: readonly bigint[]): void {
    const large = (this.#large ??= { lo: 0n, hi: 0n, negative: 0n, positive: 0n });
    const [low, high] = [ends.reduce(lesser), ends.reduce(greater)];
    large.lo += low;
    large.hi += high;
    large.negative += lesser(low, 0n);
    large.positive += greater(high, 0n);
  }

  /** Stores the sum so far. */
  store(index: number): void {
    const { out } = this;
    const large = this.#large;
    if (!large) {
      const range = this.#range;
      if (this.#negative < range[0] || this.#positive > range[1]) setAnything(out, index);
      else storedSmall(out, index, this.#lo, this.#hi, range);
      return;
    }
    const [least, most] = limitsOf(out.dtype);
    if (large.negative + BigInt(this.#negative) < least || large.positive + BigInt(this.#positive) > most) {
      setAnything(out, index);
    } else storeIntegers(out, index, large.lo + BigInt(this.#lo), large.hi + BigInt(this.#hi));
  }

  clear(): void {
    this.#lo = this.#hi = this.#negative = this.#positive = 0;
    this.#large = undefined;
  }
}
