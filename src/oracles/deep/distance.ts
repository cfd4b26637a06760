import { isFloat } from "../../tensor/dtype.js";
import { type Envelope, holds } from "../../tensor/envelope.js";
import { sameShape } from "../../tensor/shape.js";
import { numbersOf, sameType, type Tensor } from "../../tensor/tensor.js";
import { sameBytes } from "../compare.js";

/** The element on which two tensors differ most. The distance is infinite when their shapes differ. */
export function farthestOf(a: Tensor, b: Tensor): { index: number; distance: number } {
  if (!sameShape(a.shape, b.shape)) return { index: 0, distance: Infinity };
  let [index, distance] = [0, 0];
  if (sameBytes(a, b)) return { index, distance };
  const [left, right] = [numbersOf(a), numbersOf(b)];
  for (let i = 0; i < left.length; i++) {
    if (left[i] === right[i] || Object.is(left[i], right[i])) continue;
    const own = Math.abs(left[i] - right[i]) || Infinity;
    if (own > distance) [index, distance] = [i, own];
  }
  return { index, distance };
}

export const distanceOf = (a: Tensor, b: Tensor): number => farthestOf(a, b).distance;

/** How far the worst element lies outside its envelope. Infinite for a wrong type, and for a NaN that is wrong or missing. */
export function excessOf(actual: Tensor, envelope: Envelope): number {
  if (!sameType(actual, envelope)) return Infinity;
  return numbersOf(actual).reduce(
    (most, value, i) =>
      holds(envelope, i, value)
        ? most
        : Math.max(most, Math.max(envelope.lo[i] - value, value - envelope.hi[i]) || Infinity),
    0,
  );
}

/** The median magnitude of the finite elements that aren't zero, from a sample. */
export function typicalOf(tensor: Tensor): number {
  const numbers = numbersOf(tensor);
  const step = 1 + 2 * Math.floor(numbers.length / 8192);
  const sample = numbers.filter((value, i) => i % step === 0 && value !== 0 && Number.isFinite(value));
  return sample.map(Math.abs).sort()[sample.length >> 1] ?? 0;
}

/** Whether an interval of this width would be tight for the tensor's typical element, given a float type's `tightWidth`. */
export const isSlight = (distance: number, tensor: Tensor, tightWidth: number): boolean =>
  distance <= (isFloat(tensor.dtype) ? tightWidth * typicalOf(tensor) : 0);
