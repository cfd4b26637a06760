// The shapes of large cases.
import type { Rng } from "../../tensor/rng.js";
import { range, type Shape, SHORT_SIDE, sizeOf } from "../../tensor/shape.js";

/** A case is drawn for this many elements or more only to reach the thresholds up there. */
export const COSTLY_SCALE = 2 ** 16;

export const shortSide = (rng: Rng): number => rng.pick([1, 1, 2, 2, 3, 3, 4, 5, 7, 8]);

/** A side of up to about `most`, at an edge of the tiles, blocks and vectors that kernels work in. */
export function longSide(rng: Rng, most: number): number {
  const [least, top] = [Math.log2(SHORT_SIDE), Math.floor(Math.log2(Math.max(most, SHORT_SIDE)))];
  // A side that is past one threshold is past all the lower ones, so the longer of two draws is taken.
  const power = 2 ** Math.max(rng.between(least, top), rng.between(least, top));
  const within = power + rng.below(Math.max(1, Math.min(power, most - power)));
  const few = power + rng.between(2, 15);
  return rng.pick([power - 1, power, power + 1, power + 1, few, few, within, within | 1, within & ~7, 0.75 * power]);
}

/** Mostly one long side, or else several, with up to about `elements` in all. */
export function largeShape(rng: Rng, rank: number, elements: number): Shape {
  const dims = range(rank).map(() => (rank > 2 && rng.chance(0.5) ? 1 : shortSide(rng)));
  // Kernels loop over the last axis, and block the channels. A batch of images is seldom long.
  const likely = [...range(rank), ...range(rank).slice(1), rank - 1, ...(rank > 2 ? [1] : [])];
  // An image's height and width, or the tokens and features of attention.
  const isPlane = rank > 2 && rng.chance(0.25);
  const axes = isPlane
    ? [rank - 2, rank - 1]
    : [...new Set(rng.shuffled(likely))].slice(0, rng.pick([1, 1, 1, 1, 2, 2, 3]));
  for (const axis of axes) dims[axis] = 1;
  while (axes.length > 1 && SHORT_SIDE ** axes.length > elements) axes.pop();
  while (sizeOf(dims) * SHORT_SIDE ** axes.length > elements) dims[dims.indexOf(Math.max(...dims))] >>= 1;
  const fillsUp = rng.chance(elements < COSTLY_SCALE ? 0.4 : 0.8);
  axes.forEach((axis, at) => {
    const [room, later] = [elements / sizeOf(dims), axes.length - at - 1];
    const side = longSide(rng, later > 0 ? 2 * room ** (1 / (later + 1)) : room);
    // Some thresholds count all the elements, whatever the sides.
    dims[axis] = fillsUp && later === 0 && side <= room ? Math.ceil(room) + rng.between(1, 7) : side;
  });
  return dims;
}
