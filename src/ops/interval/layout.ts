import { indexArray } from "../../tensor/arrays.js";
import { type Envelope, joined, picked, repeated, reshaped } from "../../tensor/envelope.js";
import {
  broadcastIndices,
  broadcastShape,
  checkedSize,
  permutedIndices,
  range,
  type Shape,
  sizeOf,
  stridedIndices,
  stridesOf,
} from "../../tensor/shape.js";
import { InvalidNode } from "../operator.js";

export function commonShape(shapes: readonly Shape[]): Shape {
  let common = shapes[0];
  for (let i = 1; i < shapes.length; i++) {
    const next = broadcastShape(common, shapes[i]);
    if (!next) throw new InvalidNode(`[${common.join()}] and [${shapes[i].join()}] don't broadcast`);
    common = next;
  }
  return common;
}

export function expanded(x: Envelope, shape: Shape): Envelope {
  if (x.lo.length === sizeOf(shape)) return reshaped(x, shape);
  return x.lo.length === 1 ? repeated(x, shape) : picked(x, shape, broadcastIndices(x.shape, shape));
}

/** The operands, broadcast to one shape. */
export function aligned(...operands: Envelope[]): Envelope[] {
  const shape = commonShape(operands.map((operand) => operand.shape));
  return operands.map((operand) => expanded(operand, shape));
}

export const transposed = (x: Envelope, perm: readonly number[]): Envelope =>
  picked(
    x,
    perm.map((axis) => x.shape[axis]),
    permutedIndices(x.shape, perm),
  );

/** A vector as a tensor of `rank` that runs along `axis`. */
export const along = (vector: Envelope, axis: number, rank: number): Envelope =>
  reshaped(
    vector,
    range(rank).map((at) => (at === axis ? vector.lo.length : 1)),
  );

/** Row-major sums of one offset an axis. An offset of -1 makes the whole index -1. */
export function combinedIndices(offsets: readonly (readonly number[])[]): Int32Array {
  const indices = indexArray(checkedSize(offsets.map((choices) => choices.length)));
  if (indices.length === 0) return indices;
  for (let axis = offsets.length - 1, block = 1; axis >= 0; block *= offsets[axis--].length) {
    for (let choice = offsets[axis].length - 1; choice >= 0; choice--) {
      const offset = offsets[axis][choice];
      for (let i = 0; i < block; i++)
        indices[choice * block + i] = offset < 0 || indices[i] < 0 ? -1 : indices[i] + offset;
    }
  }
  return indices;
}

/** Element i is element `indices[i]` of `x`, or `filler` (by default zero) where that is -1. */
export function pickedOr(x: Envelope, shape: Shape, indices: Int32Array, filler?: Envelope): Envelope {
  if (!filler) return picked(x, shape, indices);
  const end = x.lo.length;
  return picked(
    joined([x, filler]),
    shape,
    indices.map((index) => (index < 0 ? end : index)),
  );
}

/** Takes the given coordinates along each axis: all where there are none, and `filler` for -1. */
export function selected(
  x: Envelope,
  coordinates: readonly (readonly number[] | undefined)[],
  filler?: Envelope,
): Envelope {
  const offsets = stridesOf(x.shape).map((stride, axis) =>
    (coordinates[axis] ?? range(x.shape[axis])).map((at) => (at < 0 ? -1 : at * stride)),
  );
  const shape = offsets.map((choices) => choices.length);
  return pickedOr(x, shape, combinedIndices(offsets), filler);
}

export const selectedAlong = (x: Envelope, axis: number, coordinates: readonly number[]): Envelope =>
  selected(
    x,
    x.shape.map((_, at) => (at === axis ? coordinates : undefined)),
  );

export const otherAxes = (rank: number, axes: readonly number[]): number[] =>
  range(rank).filter((axis) => !axes.includes(axis));

/** A matrix with a row for each set of elements that differ only along `axes`. */
export function rowsOf(x: Envelope, axes: readonly number[]): Envelope {
  const kept = otherAxes(x.shape.length, axes);
  const shape = [kept, axes].map((group) => sizeOf(group.map((axis) => x.shape[axis])));
  const perm = [...kept, ...axes];
  return perm.every((axis, at) => axis === at) ? reshaped(x, shape) : picked(x, shape, permutedIndices(x.shape, perm));
}

/** Undoes `rowsOf` for one axis, whose length may have changed. */
export function fromRows(rows: Envelope, shape: Shape, axis: number): Envelope {
  const last = shape.length - 1;
  const moved = reshaped(rows, [...shape.toSpliced(axis, 1), rows.shape[1]]);
  return axis === last ? moved : transposed(moved, range(last).toSpliced(axis, 0, last));
}

/** Combines the elements of each row, of which there is at least one, in pairs. */
export function foldedRows(rows: Envelope, combine: (a: Envelope, b: Envelope) => Envelope): Envelope {
  const [count, length] = rows.shape;
  if (length === 1) return reshaped(rows, [count]);
  const columns = (from: number, width: number): Envelope =>
    picked(rows, [count, width], stridedIndices([count, width], [length, 1], from));
  const half = length >> 1;
  const folded = foldedRows(combine(columns(0, half), columns(half, half)), combine);
  return length % 2 === 0 ? folded : combine(folded, reshaped(columns(length - 1, 1), [count]));
}
