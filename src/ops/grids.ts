// Quantized operands as quantizers write them. A grid is a scale and a zero point.
import { type DType, isFloat, isUnsigned, TYPES } from "../tensor/dtype.js";
import { range, type Shape, sizeOf, stridesOf } from "../tensor/shape.js";
import type { Draft, Span, Value } from "./draft.js";

export type Grid = readonly [scale: Value, zero: Value];
export type Quantized = readonly [values: Value, ...Grid];

/** All the values of either 8-bit type. */
export const ANY_BYTE: Span = [-128, 255];

/** Powers of two make exact ties, and the others make roundings. */
const SCALES = [0.5, 0.125, 0.0625, 1, 0.05, 0.1, 0.0213];

const drawn = (draft: Draft, dtype: DType, shape: Shape, element: () => number): Value =>
  draft.constant(dtype, shape, range(sizeOf(shape)).map(element));

export const drawScale = (draft: Draft, dtype: DType = "float32", shape: Shape = []): Value =>
  drawn(draft, dtype, shape, () => draft.rng.pick(SCALES));

const middleOf = (dtype: DType): number => (isUnsigned(dtype) ? 2 ** (TYPES[dtype].bits - 1) : 0);

export function drawZeroPoint(draft: Draft, dtype: DType, shape: Shape = []): Value {
  const [least, most] = dtype === "int32" || isFloat(dtype) ? [0, 0] : TYPES[dtype].range;
  const { rng } = draft;
  return drawn(draft, dtype, shape, () => rng.pick([0, middleOf(dtype), least, rng.between(least, most)]));
}

export const drawGrid = (draft: Draft, dtype: DType, real?: DType): Grid => [
  drawScale(draft, real),
  drawZeroPoint(draft, dtype),
];

export const onSomeGrid = (draft: Draft, x: Value): Quantized => [x, ...drawGrid(draft, x.dtype)];

/** The grid that calibration finds for this span. Now and then it has missed the outliers, which then saturate. */
export function calibratedGrid(draft: Draft, dtype: DType, [lo, hi]: Span): Grid {
  const { rng } = draft;
  const [least, most] = TYPES[dtype].range;
  const symmetric = rng.chance(0.25);
  const reach = Math.max(-lo, hi);
  const [below, above] = symmetric ? [reach, reach] : [Math.max(0, -lo), Math.max(0, hi)];
  const width = below + above > 0 && below + above < 1e9 ? below + above : undefined;
  const scale = ((width ?? 1) * rng.pick([1, 1, 1, 1.1, 0.7, 0.3])) / (most - least);
  const zero = symmetric || !width ? middleOf(dtype) : least + Math.round((below / width) * (most - least));
  return [draft.constant("float32", [], [scale]), draft.constant(dtype, [], [zero])];
}

/** Quantizers fix the grid of Softmax and Sigmoid. On the first of these, a probability of 1 saturates. */
export const probabilityGrid = (draft: Draft, dtype: DType): Grid => [
  draft.constant("float32", [], [draft.rng.pick([1 / 256, 1 / 256, 1 / 255])]),
  draft.constant(dtype, [], [TYPES[dtype].range[0]]),
];

export const spanOf = ({ envelope: { lo, hi } }: Value): Span => [
  lo.reduce((a, b) => Math.min(a, b), 0),
  hi.reduce((a, b) => Math.max(a, b), 0),
];

/** The span of the real numbers that the values stand for, by the first scale and zero point. */
export function realSpanOf([values, scale, zero]: Quantized): Span {
  const { lo, hi } = values.envelope;
  const real = (value: number): number => (value - zero.envelope.lo[0]) * scale.envelope.lo[0];
  return [real(lo.reduce((a, b) => Math.min(a, b), Infinity)), real(hi.reduce((a, b) => Math.max(a, b), -Infinity))];
}

/** About where sums of `terms` products of the two lie. */
export function productSpan(left: Quantized, right: Quantized, terms: number): Span {
  const [a, b] = [left, right].map((side) => Math.max(...realSpanOf(side).map(Math.abs)));
  return [-a * b * Math.sqrt(terms), a * b * Math.sqrt(terms)];
}

/**
 * Weights over the whole range of their type, whose results run along `axis`. Where a backend adds two products of
 * uint8 and int8 in 16 bits, no two int8 weights of one result add up to more than 128, and so that sum can't saturate.
 */
export function drawWeights(draft: Draft, dtype: DType, shape: Shape, axis = -1): Value {
  const { rng } = draft;
  const [least, most] = TYPES[dtype].range;
  const weights = range(sizeOf(shape)).map(() =>
    rng.chance(0.1) ? rng.pick([least, most]) : rng.between(least, most),
  );
  if (dtype === "int8" && draft.profile?.saturatedPairs) {
    const [stride, results] = shape.length > 1 ? [stridesOf(shape).at(axis)!, shape.at(axis)!] : [1, 1];
    const greatest = new Map<number, number>();
    weights.forEach((weight, at) => {
      const group = 2 * (Math.floor(at / stride) % results) + Number(weight < 0);
      const before = greatest.get(group) ?? 0;
      weights[at] = weight % (129 - before);
      greatest.set(group, Math.max(before, Math.abs(weights[at])));
    });
  }
  return draft.constant(dtype, shape, weights);
}

/** Weights with one grid, or with one for each result. int8 weights are mostly symmetric. */
export function drawQuantizedWeights(
  draft: Draft,
  dtype: DType,
  shape: Shape,
  axis = -1,
  perResult = false,
): Quantized {
  const grids = perResult ? [shape.at(axis)!] : [];
  const zero = draft.rng.chance(0.7) ? middleOf(dtype) : drawZeroPoint(draft, dtype).envelope.lo[0];
  return [
    drawWeights(draft, dtype, shape, axis),
    drawScale(draft, "float32", grids),
    drawn(draft, dtype, grids, () => zero),
  ];
}

/** The types of weights that integer kernels take beside `x`. */
export const weightTypeFor = ({ rng }: Draft, x: Value): DType => rng.pick(["int8", x.dtype]);
