// Zeroed typed arrays. Small ones share a buffer, because allocating one costs more than computing its elements.
import { charge } from "./work.js";

/** An array that is kept keeps its whole slab. */
const SLAB_BYTES = 1 << 13;
/** V8 keeps arrays up to this size on its own heap, where they are cheap. */
const HEAP_BYTES = 64;
let slab = new ArrayBuffer(0);
let used = SLAB_BYTES;

/** What an array costs besides its elements. */
const ARRAY_WORK = 64;

function offsetFor(bytes: number): number | undefined {
  charge(ARRAY_WORK + bytes / 8);
  if (bytes <= HEAP_BYTES || bytes > SLAB_BYTES / 4) return undefined;
  if (used + bytes > SLAB_BYTES) [slab, used] = [new ArrayBuffer(SLAB_BYTES), 0];
  const offset = used;
  used += (bytes + 7) & ~7;
  return offset;
}

/** One number an element, such as the lower bounds. */
export function plane(size: number): Float64Array {
  const offset = offsetFor(8 * size);
  return offset === undefined ? new Float64Array(size) : new Float64Array(slab, offset, size);
}

export function indexArray(size: number): Int32Array {
  const offset = offsetFor(4 * size);
  return offset === undefined ? new Int32Array(size) : new Int32Array(slab, offset, size);
}
