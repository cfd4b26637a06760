import { isFloat } from "./dtype.js";
import type { Envelope } from "./envelope.js";

/** The widest interval that is still tight, as a share of the element's or its tensor's magnitude. */
const TIGHT_WIDTH = { float16: 0.05, float32: 0.001, float64: 0.001 } as const;

const magnitudeAt = ({ lo, hi }: Envelope, index: number): number => Math.abs(lo[index] / 2 + hi[index] / 2);

function medianMagnitude(envelope: Envelope): number {
  const magnitudes = envelope.lo.map((_, index) => magnitudeAt(envelope, index)).filter(Number.isFinite);
  return magnitudes.sort()[magnitudes.length >> 1] ?? 0;
}

/** The share of elements whose interval is narrow enough to expose a wrong value. An empty tensor is tight. */
export function tightShare(envelope: Envelope): number {
  const { dtype, lo, hi, nan } = envelope;
  const allowed = isFloat(dtype) ? TIGHT_WIDTH[dtype] : 0;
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
