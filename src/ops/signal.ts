import { isFloat, TYPES } from "../tensor/dtype.js";
import { either, type Envelope, exactly, magnitudeAt } from "../tensor/envelope.js";
import { checkedSize, inversePermutation, range, sizeOf } from "../tensor/shape.js";
import { allowance, innerUnit } from "./allowance.js";
import type { Composed, Composer } from "./composition.js";
import { type Draft, node, type Value } from "./draft.js";
import { divide } from "./interval/arithmetic.js";
import { converted } from "./interval/convert.js";
import { type Call, defined, demand, type Family, normalizedAxis, type Operator } from "./operator.js";
import {
  affordable,
  cast,
  demandShape,
  openWhere,
  permuted,
  reshapedTo,
  sliced,
  sparseProduct,
  within,
} from "./parts.js";

/**
 * How far a fast transform's factor between a sample and a bin may be off, in roundings of 1. Lengths other than powers
 * of two go by Bluestein's algorithm, whose three angles grow with the square of an index.
 */
function factorError(sample: number, bin: number, length: number): number {
  const { floor, argument } = allowance.fourier;
  const angles = (Math.PI * (sample ** 2 + bin ** 2 + (sample - bin) ** 2)) / length;
  return floor * (2 + Math.log2(length)) + (Number.isInteger(Math.log2(length)) ? 0 : argument * angles);
}

/** Transforms `x`, which is [..., samples, 1 or 2], as a product with a table of sines and cosines. */
function fourier(b: Composer, x: Value, length: number, inverse: boolean, onesided: boolean): Value {
  const [lead, parts] = [x.shape.slice(0, -2), x.shape.at(-1)!];
  demand(parts === 1 || parts === 2, "the last axis must have size 1 or 2");
  defined(length > 0 && x.shape.at(-2)! > 0, "a transform of nothing");
  defined(!onesided || parts === (inverse ? 2 : 1), "a one-sided transform is from real to complex, or back");
  const half = Math.floor(length / 2) + 1;
  const toReal = onesided && inverse;
  // Padding with zeros adds no terms.
  const samples = Math.min(x.shape.at(-2)!, toReal ? half : length);
  const result = toReal ? [length, 1] : [onesided ? half : length, 2];
  const [rows, columns] = [samples * parts, sizeOf(result)];
  const [table, errors] = [0, 1].map(() => new Float64Array(affordable([rows, columns])));
  for (let at = 0; at < table.length; at++) {
    const [row, column] = [Math.floor(at / columns), at % columns];
    const [sample, bin] = [Math.floor(row / parts), Math.floor(column / result[1])];
    // Each of the mirrored bins that a one-sided spectrum leaves out doubles its twin.
    const mirrored = toReal && (2 * sample) % length !== 0;
    const gain = (mirrored ? 2 : 1) / (inverse ? length : 1);
    const turns =
      ((inverse ? 1 : -1) * ((sample * bin) % length)) / length + ((row % parts) - (column % result[1])) / 4;
    const error = Math.max(factorError(sample, bin, length), mirrored ? factorError(length - sample, bin, length) : 0);
    [table[at], errors[at]] = [gain * Math.cos(2 * Math.PI * turns), gain * error * innerUnit(x.dtype)];
  }
  const signals = reshapedTo(b, sliced(b, x, lead.length, 0, samples), [sizeOf(lead), rows]);
  const factors = within(b, b.constant(x.dtype, [rows, columns], table), (at) => errors[at]);
  // A fast transform leaves out products that are zero. It also adds infinities of both signs that a product wouldn't.
  const product = sparseProduct(b, signals, factors);
  const isInfinite = (i: number): boolean => magnitudeAt(product.envelope, i) === Infinity;
  return reshapedTo(b, openWhere(b, product, isInfinite), [...lead, ...result]);
}

/** `x` if its last axis can stand for real or complex numbers, and otherwise a new signal. */
const drawSignal = (draft: Draft, x: Value): Value =>
  x.shape.at(-1) === 1 || x.shape.at(-1) === 2 ? x : draft.operand(x.dtype, x.shape.with(-1, draft.rng.between(1, 2)));

export const DFT: Composed = {
  parameters: ["dft_length", "axis"],
  rigid: ["dft_length", "axis"],
  takes: { ranks: [3, 4] },
  body(b, call, [x]) {
    const rank = x.shape.length;
    const axis = normalizedAxis(call.number("axis", -2), rank);
    demand(axis < rank - 1, "the last axis is no signal's");
    const [inverse, onesided] = [call.flag("inverse"), call.flag("onesided")];
    const length = call.number("dft_length", inverse && onesided ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
    const order = [...range(rank - 1).toSpliced(axis, 1), axis, rank - 1];
    return permuted(b, fourier(b, permuted(b, x, order), length, inverse, onesided), inversePermutation(order));
  },
  draw(draft, subject) {
    const { rng } = draft;
    const x = drawSignal(draft, subject);
    const [rank, inverse] = [x.shape.length, rng.maybe(0, 1, 1)];
    return node([x], {
      inverse,
      axis: rng.maybe(draft.spelled(rng.between(1, rank - 2), rank)),
      dft_length: rng.chance(0.3) ? draft.dim() : undefined,
      onesided: x.shape.at(-1) === (inverse ? 2 : 1) ? rng.maybe(1) : undefined,
    });
  },
};

export const STFT: Composed = {
  parameters: ["frame_step", "frame_length"],
  rigid: ["frame_step", "frame_length"],
  takes: { ranks: [3, 3] },
  body(b, call, [x, , window]) {
    demand(x.shape.length === 3, "it takes rank 3");
    const [step, length] = [call.number("frame_step"), call.number("frame_length", window?.shape[0] ?? x.shape[1])];
    demandShape(window, [length], "window");
    demand(step > 0 && length > 0 && length <= x.shape[1], "the frames don't fit the signal");
    const shape = [Math.floor((x.shape[1] - length) / step) + 1, length];
    const places = range(affordable(shape)).map((at) => Math.floor(at / length) * step + (at % length));
    const frames = b.op("Gather", [x, b.constant("int64", shape, places)], { axis: 1 });
    const weighted = window ? b.op("Mul", [frames, reshapedTo(b, window, [length, 1])]) : frames;
    return fourier(b, weighted, length, false, call.flag("onesided"));
  },
  draw(draft, subject) {
    const { rng } = draft;
    const x = drawSignal(draft, subject);
    const length = rng.between(1, x.shape[1]);
    const window = rng.chance(0.6) ? draft.weights(x.dtype, [length], [0, 1]) : undefined;
    return node([x], {
      frame_step: rng.between(1, 3),
      window,
      frame_length: window ? rng.maybe(length) : length,
      onesided: x.shape[2] === 2 ? 0 : rng.maybe(0, 1),
    });
  },
};

const WINDOWS: Family = { plainest: ["HannWindow"] };

/** a0 - a1 cos(t) + a2 cos(2t), in float32 as the spec's function bodies have it. */
const cosineWindow = (coefficientsOf: (call: Call) => readonly number[]): Composed => ({
  family: WINDOWS,
  parameters: ["size"],
  rigid: ["size"],
  takes: { result: true },
  body(b, call) {
    const size = checkedSize([call.number("size")]);
    const period = call.flag("periodic") ? size : size - 1;
    defined(period > 0, "a window with no period");
    const [first, ...others] = coefficientsOf(call);
    const places = b.constant("float32", [size], range(size));
    const terms = others.map((coefficient, at) => {
      const cosines = b.op("Cos", [b.op("Mul", [places, (2 * Math.PI * (at + 1)) / period])]);
      return b.op("Mul", [cosines, at === 0 ? -coefficient : coefficient]);
    });
    const sum = within(b, b.op("Sum", [...terms, first]), () => allowance.window.floor * innerUnit("float32"));
    return cast(b, sum, call.dtype("output_datatype", "float32"));
  },
  draw: (draft, { dtype }) =>
    isFloat(dtype)
      ? node([], {
          size: 1 + draft.dim() + draft.dim(),
          periodic: draft.rng.maybe(0, 1),
          output_datatype: TYPES[dtype].code,
        })
      : undefined,
});

export const HannWindow = cosineWindow(() => [0.5, 0.5]);
export const HammingWindow = cosineWindow((call) => [call.number("alpha", 25 / 46), call.number("beta", 21 / 46)]);
export const BlackmanWindow = cosineWindow(() => [0.42, 0.5, 0.08]);

/** The bins at which the triangles have their corners, if all roundings go down and if all go up. ONNX's tests fix the formula. */
function melCorners(call: Call, count: number): number[][] {
  const [lower, upper] = ["lower_edge_hertz", "upper_edge_hertz"].map((name) => Math.log1p(call.number(name) / 700));
  const perHertz = (call.number("dft_length") + 1) / call.number("sample_rate");
  defined(lower >= 0 && upper > lower && perHertz > 0 && perHertz < Infinity, "the edges or the rate make no sense");
  const doubt = allowance.mel.relative * (1 + upper) * innerUnit("float32");
  return range(count).map((at) => {
    const growth = Math.exp(lower + (at * (upper - lower)) / count);
    return [-doubt, doubt].map((off) => Math.floor(Math.max(0, growth * (1 + off) - 1) * 700 * perHertz));
  });
}

/** A triangle for each band, from one corner over the next to the third. */
function triangles(bins: number, bands: number, cornersOf: (band: number) => number[]): Envelope {
  const fractions = range(checkedSize([bins, bands])).map((at) => {
    const [bin, [left, peak, right]] = [Math.floor(at / bands), cornersOf(at % bands)];
    if (bin <= left || bin >= right || bin === peak) return [Number(bin === peak), 1];
    return bin < peak ? [bin - left, peak - left] : [right - bin, right - peak];
  });
  const sideOf = (side: number): number[] => fractions.map((fraction) => fraction[side]);
  return divide(exactly("float32", [bins, bands], sideOf(0)), exactly("float32", [bins, bands], sideOf(1)));
}

const MEL_SIZES = ["num_mel_bins", "dft_length", "sample_rate"];

export const MelWeightMatrix: Operator = {
  parameters: MEL_SIZES,
  rigid: [...MEL_SIZES, "lower_edge_hertz", "upper_edge_hertz"],
  takes: { result: true },
  evaluate(call) {
    const [bins, bands] = [Math.floor(call.number("dft_length") / 2) + 1, call.number("num_mel_bins")];
    checkedSize([bins, bands]);
    const corners = melCorners(call, bands + 2);
    const isWithin = corners.at(-1)![1] < bins && call.number("upper_edge_hertz") <= call.number("sample_rate") / 2;
    defined(isWithin, "a band may lie beyond the spectrum");
    // Each of a band's three corners may go either way.
    const ways = range(corners.some(([down, up]) => down < up) ? 8 : 1).map((way) =>
      triangles(bins, bands, (band) => range(3).map((at) => corners[band + at][(way >> at) & 1])),
    );
    return converted(ways.reduce(either), call.dtype("output_datatype", "float32"));
  },
  draw({ rng }, { dtype }) {
    const sample_rate = rng.pick([8000, 16000, 22050]);
    return isFloat(dtype)
      ? node([], {
          num_mel_bins: rng.between(1, 8),
          dft_length: rng.pick([8, 15, 16, 32, 50]),
          sample_rate,
          lower_edge_hertz: rng.pick([0, 20, 300]),
          upper_edge_hertz: sample_rate * rng.pick([0.25, 0.4, 0.45]),
          output_datatype: TYPES[dtype].code,
        })
      : undefined;
  },
};
