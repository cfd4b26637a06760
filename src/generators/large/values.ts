// The values of large cases. Sums of small integers are exact in any order, so they stay provable at any length.
import type { Span } from "../../ops/draft.js";
import { plane } from "../../tensor/arrays.js";
import { type DType, isFloat, isUnsigned, TYPES } from "../../tensor/dtype.js";
import type { Rng } from "../../tensor/rng.js";
import { checkedSize, type Shape, stridesOf } from "../../tensor/shape.js";
import { type Tensor, tensorOf } from "../../tensor/tensor.js";

const REACH = 3;
/** This many elements at the end of a row are its tail, which kernels treat apart and so get wrong. */
const TAIL = 4;

export interface Texture {
  readonly span?: Span;
  readonly isNegative?: boolean;
  /** Eighths, for the operators that do nothing to an integer. */
  readonly isFractional?: boolean;
  /** The greatest sum that a row's magnitudes may have. Zeros are put in to keep to it. */
  readonly mass?: number;
}

/** The greatest sum up to which all sums of integers are exact. */
export const exactSumsOf = (dtype: DType): number => TYPES[dtype].precision?.integers ?? TYPES[dtype].range[1];

/** The values lie `step` apart, from `least` to `most` steps. */
function gridOf(
  dtype: DType,
  { span, isNegative, isFractional }: Texture,
): { least: number; most: number; step: number } {
  const [from, to] =
    dtype === "bool" ? [0, 1] : (span ?? (isUnsigned(dtype) ? [0, REACH] : [-REACH, isNegative ? -1 : REACH]));
  const isWhole = !isFloat(dtype) || from === to || (!isFractional && (!span || to - from >= 4));
  const step = isWhole ? 1 : 2 ** Math.min(-3, Math.floor(Math.log2((to - from) / 8)));
  const [lowest, highest] = TYPES[dtype].range;
  const least = isFloat(dtype) && from === to ? from : Math.max(Math.ceil(from / step), lowest);
  return { least, most: Math.max(least, Math.min(Math.floor(to / step), highest)), step };
}

export function drawLargeTensor(rng: Rng, dtype: DType, shape: Shape, texture: Texture): Tensor {
  const values = plane(checkedSize(shape));
  const { least, most, step } = gridOf(dtype, texture);
  const draw = (): number => (least + rng.below(most - least + 1)) * step;
  const isFree = !texture.span && dtype !== "bool";
  const length = Math.max(1, ...shape);
  const stride = stridesOf(shape)[shape.lastIndexOf(length)] ?? 1;
  const density = isFree ? (texture.mass ?? Infinity) / (REACH * length) : 1;
  // A term of zero is never missed, so a zero is drawn again.
  for (let i = 0; i < values.length; i++)
    if (density >= 1 || rng.chance(density)) values[i] = isFree ? draw() || draw() : draw();
  for (let row = 0; isFree && length > 4 * TAIL && row < values.length / length; row++) {
    const last = (Math.floor(row / stride) * length + length - 1) * stride + (row % stride);
    for (let back = 0; back < TAIL; back++) values[last - back * stride] = draw() || most * step;
    // A maximum misses a tail only if it lies there.
    if (most > 0 && rng.chance(0.7)) values[last - rng.below(2) * stride] = rng.between(REACH + 1, 2 * REACH);
    if (least < 0 && rng.chance(0.5)) values[last - rng.below(TAIL) * stride] = -rng.between(REACH + 1, 2 * REACH);
  }
  return tensorOf(dtype, shape, values);
}
