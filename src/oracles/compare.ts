import { nameText, scalarText } from "../graph/text.js";
import { isFloat, isWideInteger } from "../tensor/dtype.js";
import { type Envelope, holds, integerAt, isExactAt } from "../tensor/envelope.js";
import { coordinatesOf } from "../tensor/shape.js";
import { bytesOf, elementOf, sameType, type Tensor } from "../tensor/tensor.js";
import type { OutputElement, Witness } from "./verdict.js";

/** The plain comparison that other fuzzers make. */
export const TOLERANCE = { relative: 1e-2, absolute: 1e-3 } as const;

export const sameBytes = (a: Tensor, b: Tensor): boolean =>
  sameType(a, b) && Buffer.compare(bytesOf(a), bytesOf(b)) === 0;

export const elementNamed = (output: string, { dtype, shape }: Tensor, index: number): OutputElement => ({
  output,
  dtype,
  index: coordinatesOf(index, shape),
});

export const elementText = (tensor: Tensor, index: number): string =>
  scalarText(tensor.dtype, elementOf(tensor, index));

export function boundsText(envelope: Envelope, index: number): { lo: string; hi: string } {
  if (envelope.lo[index] > envelope.hi[index]) return { lo: "NaN", hi: "NaN" };
  const text = (bound: number): string => {
    if (isWideInteger(envelope.dtype) && isExactAt(envelope, index)) return String(integerAt(envelope, index));
    return scalarText(isFloat(envelope.dtype) && envelope.dtype !== "float64" ? "float32" : envelope.dtype, bound + 0);
  };
  return { lo: text(envelope.lo[index]), hi: text(envelope.hi[index]) };
}

export function isInside(actual: Tensor, envelope: Envelope): boolean {
  for (let i = 0; i < actual.data.length; i++) if (!holds(envelope, i, elementOf(actual, i))) return false;
  return true;
}

export function witnessOf(output: string, actual: Tensor, envelope: Envelope): Witness | undefined {
  let [count, worst, farthest] = [0, 0, -1];
  for (let i = 0; i < actual.data.length; i++) {
    const value = elementOf(actual, i);
    if (holds(envelope, i, value)) continue;
    if (Number.isNaN(envelope.lo[i]) || Number.isNaN(envelope.hi[i]))
      throw new Error(`a bound of ${nameText(output)} is NaN`);
    count++;
    const distance = Math.max(envelope.lo[i] - Number(value), Number(value) - envelope.hi[i]);
    if (!(distance <= farthest)) [worst, farthest] = [i, Number.isNaN(distance) ? Infinity : distance];
  }
  if (count === 0) return undefined;
  const place = elementNamed(output, actual, worst);
  return {
    ...place,
    actual: elementText(actual, worst),
    ...boundsText(envelope, worst),
    count,
    size: actual.data.length,
  };
}

/** The element on which two tensors of one type differ most, of those beyond the plain tolerance. */
export function widestDifference(a: Tensor, b: Tensor): { index: number; distance: number; count: number } | undefined {
  if (sameBytes(a, b)) return undefined;
  let [index, distance, count] = [-1, -1, 0];
  for (let i = 0; i < a.data.length; i++) {
    const [x, y] = [Number(elementOf(a, i)), Number(elementOf(b, i))];
    if (Object.is(x, y)) continue;
    const own = Number.isFinite(x - y) ? Math.abs(x - y) : Infinity;
    if (own < Infinity && own <= TOLERANCE.absolute + TOLERANCE.relative * Math.min(Math.abs(x), Math.abs(y))) continue;
    count++;
    if (own > distance) [index, distance] = [i, own];
  }
  return count > 0 ? { index, distance, count } : undefined;
}

export const witnessText = ({ output, index, actual, lo, hi, count, size }: Witness): string =>
  `${nameText(output)}[${index.join(",")}] is ${actual}, but must be ${lo === hi ? lo : `from ${lo} to ${hi}`} (${count} of ${size} elements wrong)`;

/** A difference or a noise, to two digits. */
export const sizeText = (size: number): string =>
  Number.isFinite(size) && size !== 0 && (size < 1e-3 || size >= 1e6)
    ? size.toExponential(1)
    : String(Number(size.toPrecision(2)));
