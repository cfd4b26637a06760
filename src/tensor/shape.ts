import { indexArray } from "./arrays.js";
import { InputError } from "./input-error.js";
import { LIMITS } from "./limits.js";
import { charge } from "./work.js";

export type Shape = readonly number[];

/** A shape has more elements than are allowed. */
export class TooLarge extends InputError {}

let elementLimit: number = LIMITS.elements;

/** Runs `compute`, which throws TooLarge before it makes a tensor of more than `limit` elements. */
export function withElementLimit<T>(limit: number, compute: () => T): T {
  const outer = elementLimit;
  elementLimit = limit;
  try {
    return compute();
  } finally {
    elementLimit = outer;
  }
}

/** The size of a tensor that is about to be allocated. */
export function checkedSize(shape: Shape): number {
  if (shape.length > LIMITS.rank) throw new InputError(`rank ${shape.length} is past the limit of ${LIMITS.rank}`);
  let extent = 1;
  for (const dim of shape) {
    if (!Number.isInteger(dim) || dim < 0) throw new InputError(`[${shape.join()}] is not a shape`);
    extent *= dim || 1;
  }
  if (extent > elementLimit) throw new TooLarge(`[${shape.join()}] is past the limit of ${elementLimit} elements`);
  return sizeOf(shape);
}

export function sizeOf(shape: Shape): number {
  let size = 1;
  for (let axis = 0; axis < shape.length; axis++) size *= shape[axis];
  return size;
}

export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** 0, 1, ..., count - 1. */
export function range(count: number): number[] {
  // Whoever counts this far mostly calls a function for each number.
  charge(8 * count);
  const numbers: number[] = [];
  for (let i = 0; i < count; i++) numbers.push(i);
  return numbers;
}

export function stridesOf(shape: Shape): number[] {
  const strides = shape.slice();
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return strides;
}

export function coordinatesOf(index: number, shape: Shape): number[] {
  return stridesOf(shape).map((stride, axis) => Math.floor(index / stride) % shape[axis]);
}

/** The shape that `a` and `b` broadcast to, if they do. */
export function broadcastShape(a: Shape, b: Shape): Shape | undefined {
  if (a.length < b.length) return broadcastShape(b, a);
  const shape = a.slice();
  for (let axis = 0, at = a.length - b.length; axis < b.length; axis++, at++) {
    if (shape[at] === 1) shape[at] = b[axis];
    else if (b[axis] !== 1 && b[axis] !== shape[at]) return undefined;
  }
  return shape;
}

export function broadcastsTo(from: Shape, to: Shape): boolean {
  const shape = broadcastShape(from, to);
  return shape !== undefined && sameShape(shape, to);
}

/** For each element of `shape` in row-major order: `start` plus its coordinates times `strides`. */
export function stridedIndices(shape: Shape, strides: readonly number[], start = 0): Int32Array {
  const indices = indexArray(checkedSize(shape));
  if (indices.length === 0) return indices;
  indices[0] = start;
  for (let axis = shape.length - 1, block = 1; axis >= 0; block *= shape[axis--]) {
    const end = block * shape[axis];
    for (let i = block; i < end; i++) indices[i] = indices[i - block] + strides[axis];
  }
  return indices;
}

/** For each element of `to`, the element of `from` that broadcasts to it. */
export function broadcastIndices(from: Shape, to: Shape): Int32Array {
  const strides = stridesOf(from);
  const lead = to.length - from.length;
  return stridedIndices(
    to,
    to.map((_, axis) => (axis < lead || from[axis - lead] === 1 ? 0 : strides[axis - lead])),
  );
}

/** For each element of `shape` transposed by `perm`, the element that it comes from. */
export function permutedIndices(shape: Shape, perm: readonly number[]): Int32Array {
  const strides = stridesOf(shape);
  return stridedIndices(
    perm.map((axis) => shape[axis]),
    perm.map((axis) => strides[axis]),
  );
}

export function inversePermutation(perm: readonly number[]): number[] {
  const inverse = [...perm];
  for (const [place, axis] of perm.entries()) inverse[axis] = place;
  return inverse;
}

/** A side up to this fits one vector or one block of most kernels. A fault that needs a longer one depends on size. */
export const SHORT_SIDE = 16;

export const isLong = (side: number): boolean => side > SHORT_SIDE;
