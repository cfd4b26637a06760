// Long sides are bisected, as stepping down would take thousands of calls.
import { isLong, range, sameShape, SHORT_SIDE, sizeOf } from "../tensor/shape.js";
import { candidateOf } from "./candidate.js";
import { type Reducer, type Search, type Specimen, withLeaves } from "./reducer.js";
import { type Dimension, dimensionsOf, groupsOf, resizings } from "./sizes.js";

/** Dimensions of one size that can be cut together. */
export class Side {
  readonly #cuts = new Map<string, Specimen | undefined>();

  constructor(
    readonly specimen: Specimen,
    readonly size: number,
    readonly dimensions: readonly Dimension[],
  ) {}

  /** The specimen with this side cut to `size`, if that is valid. Faults mostly lie in the tail, so that is kept. */
  at(size: number, keeps: "head" | "tail" = "tail"): Specimen | undefined {
    const key = `${size} ${keeps}`;
    if (this.#cuts.has(key)) return this.#cuts.get(key);
    let cut: Specimen | undefined;
    for (const proposal of resizings(this.specimen, this.dimensions, size, keeps))
      if ((cut = candidateOf(this.specimen, proposal))) break;
    // A large one's envelopes take too much memory to keep.
    if (!cut || !isLong(size)) this.#cuts.set(key, cut);
    return cut;
  }

  /** The first valid cut of `sizes`, with its size. */
  firstOf(sizes: readonly number[]): readonly [number, Specimen] | undefined {
    for (const size of sizes) {
      const cut = size > 0 && size < this.size ? this.at(size) : undefined;
      if (cut) return [size, cut];
    }
    return undefined;
  }
}

/** Heads, groups and blocks divide a side, so the next valid size may lie a few away. */
export const sizesFrom = (size: number, step: 1 | -1): number[] => range(SHORT_SIDE).map((away) => size + step * away);

/** Packed queries, keys and values need thirds. */
const SHORT_SIZES = [4, SHORT_SIDE, 12];

const longDimensionsOf = (specimen: Specimen): [number, Dimension[]][] =>
  dimensionsOf(specimen).filter(([size]) => isLong(size));

export const hasLongSide = (specimen: Specimen): boolean => longDimensionsOf(specimen).length > 0;

/** The longest first. */
export function* longSidesOf(specimen: Specimen): Generator<Side> {
  for (const [size, dimensions] of longDimensionsOf(specimen)) {
    for (const group of groupsOf(dimensions)) {
      const side = new Side(specimen, size, group);
      if (side.firstOf([...SHORT_SIZES, size >> 1, size - 1])) yield side;
    }
  }
}

/** The specimen with as many of its long sides made short as can be. */
export function shortened(specimen: Specimen): Specimen {
  for (const side of longSidesOf(specimen)) {
    const [, cut] = side.firstOf(SHORT_SIZES) ?? [];
    if (cut) return shortened(cut);
  }
  return specimen;
}

/** Most faults need no size, and all that follows is cheaper without. */
export const shortenSides: Reducer = (specimen) => [shortened(specimen)].filter((short) => short !== specimen);

/** A fault that counts elements has many smallest shapes, but only one that has a single long side. */
export const mergeSides: Reducer = function* (specimen) {
  const tensors = new Map(dimensionsOf(specimen).flatMap(([, own]) => own.map(({ name, tensor }) => [name, tensor])));
  for (const { shape } of hasLongSide(specimen) ? tensors.values() : []) {
    const axes = range(shape.length).filter((axis) => shape[axis] > 1);
    const alike = [...tensors].filter(([, tensor]) => sameShape(tensor.shape, shape));
    for (const axis of axes.length > 1 ? axes.toReversed() : []) {
      const merged = shape.map((_, own) => (own === axis ? sizeOf(shape) : 1));
      yield withLeaves(
        specimen,
        alike.map(([name, tensor]) => [name, { ...tensor, shape: merged }]),
      );
    }
  }
};

/** Gives the least size that it has seen to fail. */
function* bisected(side: Side): Generator<Specimen, number, boolean | undefined> {
  /** No size from `failing` up to `least` is valid. */
  let [passing, failing, least] = [2, side.size, side.size];
  /** A fault may need a tail or a whole block, so a size passes only if the next does too. */
  function* failsNear(size: number): Generator<Specimen, boolean, boolean | undefined> {
    let last = size - 1;
    for (const keeps of ["tail", "head"] as const) {
      const [own, cut] = side.firstOf(sizesFrom(last + 1, 1).filter((next) => next < failing)) ?? [];
      if (!own) break;
      last = own;
      if ((yield cut!) || (keeps === "head" && (yield side.at(own, keeps) ?? cut!)))
        return ((failing = least = own), true);
    }
    // A size that can't be tried says nothing of those below it.
    if (last < size && size + SHORT_SIDE >= failing) return ((failing = size), true);
    passing = Math.max(passing, size, last);
    return false;
  }
  // Thresholds mostly lie at a power of two. The greatest comes first, as it tells that a side is already shrunk.
  const powersBetween = (): number[] =>
    range(32)
      .map((power) => 2 ** power)
      .filter((size) => size > passing && size < failing - 1);
  for (let powers = powersBetween().slice(-1); powers.length > 0; powers = powersBetween())
    yield* failsNear(powers[powers.length >> 1]);
  if (passing < failing - 1 && (yield* failsNear(Math.max(passing + 1, failing - 2)))) {
    while (passing < failing - 1) yield* failsNear((passing + failing) >> 1);
  }
  return least;
}

export const bisectSides: Search = function* (specimen) {
  for (const side of longSidesOf(specimen)) if ((yield* bisected(side)) < side.size) return;
};
