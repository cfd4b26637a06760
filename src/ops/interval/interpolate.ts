import { type Envelope, magnitudeAt, mayBeNaN, type OpenEnvelope, setAnything } from "../../tensor/envelope.js";
import { allowance, precisionOf } from "../allowance.js";
import { store } from "./rounding.js";

/** A neighbour's coordinate, which may lie outside, and its weight. */
export type Tap = readonly [number, number];

export const linearWeight = (distance: number): number => Math.max(0, 1 - Math.abs(distance));

export function cubicWeight(distance: number, a: number): number {
  const d = Math.abs(distance);
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? ((a * d - 5 * a) * d + 8 * a) * d - 4 * a : 0;
}

/** The neighbours within `radius` of `at`, those at the very edge with no weight included. */
export function tapsAround(at: number, radius: number, weight: (distance: number) => number): Tap[] {
  const taps: Tap[] = [];
  for (let tap = Math.ceil(at - radius - 1e-3); tap <= at + radius + 1e-3; tap++) taps.push([tap, weight(tap - at)]);
  return taps;
}

/**
 * Stores a weighted sum of elements of `x`. Weights come from coordinates up to `extent`, which are rounded, so the
 * error scales with the greatest neighbour whatever its weight. `drift` is how far the coordinates are uncertain.
 */
export function storeInterpolated(
  out: OpenEnvelope,
  index: number,
  x: Envelope,
  taps: readonly Tap[],
  extent: number,
  drift = 0,
): void {
  const precision = precisionOf(x.dtype);
  let [lo, hi, greatest, mass] = [0, 0, 0, 0];
  for (const [at, weight] of taps) {
    lo += weight * (weight > 0 ? x.lo[at] : x.hi[at]);
    hi += weight * (weight > 0 ? x.hi[at] : x.lo[at]);
    greatest = Math.max(greatest, mayBeNaN(x, at) ? Infinity : magnitudeAt(x, at));
    mass += Math.abs(weight) * magnitudeAt(x, at);
  }
  const { relative, argument } = allowance.interpolate;
  const weightError = argument * (extent + 4) * precisionOf("float32").unit + drift + 2 * precision.unit;
  const error = (relative + taps.length) * precision.unit * mass + weightError * greatest;
  if (2 * greatest < precision.max) store(out, index, lo - error, hi + error, precision);
  else setAnything(out, index);
}
