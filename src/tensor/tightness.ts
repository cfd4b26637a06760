import { TYPES } from "./dtype.js";
import { plane } from "./arrays.js";
import type { Envelope } from "./envelope.js";

const magnitudeAt = ({ lo, hi }: Envelope, index: number): number => Math.abs(lo[index] / 2 + hi[index] / 2);

function medianMagnitude(envelope: Envelope): number {
  const magnitudes = plane(envelope.lo.length);
  let count = 0;
  for (let i = 0; i < magnitudes.length; i++) if ((magnitudes[count] = magnitudeAt(envelope, i)) < Infinity) count++;
  return count === 0 ? 0 : magnitudes.subarray(0, count).sort()[count >> 1];
}

/** The share of elements whose interval is narrow enough to expose a wrong value. An empty tensor is tight. */
export function tightShare(envelope: Envelope): number {
  const { dtype, lo, hi, nan } = envelope;
  const allowed = TYPES[dtype].tightWidth;
  let median: number | undefined;
  let tight = 0;
  for (let i = 0; i < lo.length; i++) {
    if (nan && nan[i] !== 0) continue;
    const width = lo[i] === hi[i] ? 0 : hi[i] - lo[i];
    if (width === 0) tight++;
    else if (width === Infinity || allowed === 0) continue;
    else if (width <= allowed * magnitudeAt(envelope, i)) tight++;
    else if (width <= allowed * (median ??= medianMagnitude(envelope))) tight++;
  }
  return lo.length === 0 ? 1 : tight / lo.length;
}
