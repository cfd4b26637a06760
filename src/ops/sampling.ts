// Operators that read an image between its pixels, and the one that makes the places to read at.
import {
  blank,
  type Envelope,
  isExactAt,
  either,
  mayBeNaN,
  reshaped,
  setAnything,
  magnitudeAt,
} from "../tensor/envelope.js";
import { checkedSize, coordinatesOf, range, sameShape, type Shape, sizeOf, stridesOf } from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import type { Composed } from "./composition.js";
import { withBias } from "./convolution.js";
import { divisorOf, node } from "./draft.js";
import { multiply } from "./interval/arithmetic.js";
import { linearWeight, storeInterpolated, type Tap, tapsAround } from "./interval/interpolate.js";
import { matMul } from "./linear.js";
import { type Call, defined, demand, exactNumbers, type Operator } from "./operator.js";
import { affordable, demandShape, reshapedTo, swapLastAxes, within } from "./parts.js";
import { maxRows } from "./reduction.js";
import { drawWindow, sweepsOf } from "./window.js";

/** Beyond this doubt about a coordinate, in pixels, a sample may be anything. */
const MOST_DOUBT = 0.25;

/** The taps of an image from those of each of its axes. */
function combined(shape: Shape, axes: readonly (readonly Tap[])[]): Tap[] {
  const strides = stridesOf(shape);
  return axes.reduce<Tap[]>(
    (taps, own, axis) =>
      taps.flatMap(([start, weight]) => own.map(([at, more]): Tap => [start + at * strides[axis], weight * more])),
    [[0, 1]],
  );
}

const shifted = (taps: readonly Tap[], start: number, factor = 1): Tap[] =>
  taps.map(([at, weight]) => [start + at, weight * factor]);

const centerAt = (x: Envelope, index: number): number => (mayBeNaN(x, index) ? NaN : x.lo[index] / 2 + x.hi[index] / 2);

export const AffineGrid: Composed = {
  parameters: ["size"],
  takes: { ranks: [3, 3] },
  body(b, call, [theta]) {
    const [batch, , ...sizes] = call.list("size");
    const rank = sizes.length;
    demand(rank === 2 || rank === 3, "size must have 4 or 5 elements");
    demandShape(theta, [batch, rank, rank + 1], "theta");
    const margin = call.flag("align_corners") ? 0 : 1;
    defined(
      sizes.every((size) => size + margin > 1),
      "an axis has no two corners",
    );
    const points = range(checkedSize(sizes)).flatMap((point) => [
      ...coordinatesOf(point, sizes)
        .map((at, axis) => (2 * at + margin) / (sizes[axis] - 1 + margin) - 1)
        .reverse(),
      1,
    ]);
    // The coordinates may come from adding a step again and again.
    const drift = (Math.max(...sizes) + 4) * precisionOf(theta.dtype === "float64" ? "float32" : theta.dtype).unit;
    const grid = within(b, b.constant(theta.dtype, [sizeOf(sizes), rank + 1], points), () => drift);
    return reshapedTo(b, b.op("MatMul", [grid, swapLastAxes(b, theta)]), [batch, ...sizes, rank]);
  },
  draw(draft, x) {
    const { rng } = draft;
    const rank = rng.pick([2, 2, 3]);
    const shape = [x.shape[0], rank, rank + 1];
    return node([sameShape(shape, x.shape) ? x : draft.operand(x.dtype, shape)], {
      size: [x.shape[0], draft.dim(), ...range(rank).map(() => rng.between(1, 4))],
      align_corners: rng.maybe(0, 1),
    });
  },
};

/** Where one region is sampled along one axis. */
interface Sampling {
  /** For each bin and each of its samples, the taps. A sample outside the image has none, and a bin is absent if a rounding decides that. */
  readonly bins: (Tap[][] | undefined)[];
  /** The samples in each bin. */
  readonly count: number;
  readonly doubt: number;
}

/** Nothing if a rounding decides how many samples there are. */
function samplingOf(call: Call, corner: number, size: number, bins: number): Sampling | undefined {
  const [rois, scale] = [call.inputs[1], call.number("spatial_scale")];
  const shift =
    call.choice("coordinate_transformation_mode", ["output_half_pixel", "half_pixel"]) === "half_pixel" ? 0.5 : 0;
  const ends = [corner, corner + 2];
  const [start, end] = ends.map((at) => centerAt(rois, at) * scale - shift);
  const width = ends.reduce((sum, at) => sum + (rois.hi[at] - rois.lo[at]) * Math.abs(scale), 0);
  const doubt = width + 8 * (Math.abs(start) + Math.abs(end) + 1) * precisionOf(rois.dtype).unit;
  if (!(doubt < MOST_DOUBT)) return undefined;
  defined(end - start >= -doubt || shift === 0, "a region ends before it starts");
  const extent = shift === 0 ? Math.max(end - start, 1) : end - start;
  const exact =
    ends.every((at) => isExactAt(rois, at)) &&
    [start, end].every((at) => Number.isInteger(at * 16) && 32 * Math.abs(at) < precisionOf(rois.dtype).integers);
  const countAt = (off: number): number =>
    call.number("sampling_ratio") || Math.ceil((shift === 0 ? Math.max(end - start + off, 1) : extent + off) / bins);
  const count = countAt(0);
  if (count <= 0 || (!exact && countAt(-doubt) !== countAt(doubt))) return undefined;
  const places = range(affordable([bins, count])).map((at) => start + ((at + 0.5) * extent) / (bins * count));
  const isOnBorder = (at: number): boolean => Math.abs(at + 1) <= doubt || Math.abs(at - size) <= doubt;
  const inside = (at: number): number => Math.min(Math.max(at, 0), size - 1);
  const taps = places.map((at) =>
    at < -1 || at > size
      ? []
      : tapsAround(inside(at), 1 + doubt, linearWeight).map(([tap, weight]): Tap => [inside(tap), weight]),
  );
  const ofBin = <T>(all: T[], bin: number): T[] => all.slice(bin * count, (bin + 1) * count);
  return {
    bins: range(bins).map((bin) => (ofBin(places, bin).some(isOnBorder) ? undefined : ofBin(taps, bin))),
    count,
    doubt,
  };
}

export const RoiAlign: Operator = {
  parameters: ["batch_indices"],
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const [x, rois, batches] = call.inputs;
    const [images, bins] = [
      exactNumbers(batches, "batch_indices"),
      [call.number("output_height"), call.number("output_width")],
    ];
    demand(
      x.shape.length === 4 && batches.shape.length === 1 && sameShape(rois.shape, [images.length, 4]),
      "an operand's shape is wrong",
    );
    demand(Math.min(...bins) > 0 && call.number("sampling_ratio") >= 0, "an attribute is out of range");
    const [[batch, channels], sizes] = [x.shape, x.shape.slice(2)];
    defined(sizeOf(sizes) > 0 && images.every((image) => image >= 0 && image < batch), "a region has no image");
    const averages = call.choice("mode", ["avg", "max"]) === "avg";
    const out = blank(x.dtype, [images.length, channels, ...bins]);
    const regions = images.map((_, roi) =>
      [0, 1].map((axis) => samplingOf(call, 4 * roi + 1 - axis, sizes[axis], bins[axis])),
    );
    // Without a sampling ratio, the work grows with the regions' areas, which no shape tells.
    const perBin = regions.reduce((sum, [down, across]) => sum + (down?.count ?? 0) * (across?.count ?? 0), 0);
    affordable([channels, ...bins, perBin]);
    for (let i = 0; i < out.lo.length; i++) {
      const [roi, channel, row, column] = coordinatesOf(i, out.shape);
      const [down, across] = regions[roi];
      const [rowSamples, columnSamples] = [down?.bins[row], across?.bins[column]];
      if (!down || !across || !rowSamples || !columnSamples) {
        setAnything(out, i);
        continue;
      }
      const start = (images[roi] * channels + channel) * sizeOf(sizes);
      const samples = rowSamples.flatMap((rows) =>
        columnSamples.map((columns) => shifted(combined(sizes, [rows, columns]), start)),
      );
      // The reference reads the first pixel for a sample outside, with no weight, which lets a NaN through.
      for (const taps of samples) if (taps.length === 0) taps.push([start, 0]);
      const drift = 2 * (down.doubt + across.doubt);
      if (averages) {
        storeInterpolated(
          out,
          i,
          x,
          samples.flatMap((taps) => shifted(taps, 0, 1 / samples.length)),
          0,
          drift,
        );
        continue;
      }
      const greatest = (terms: readonly Tap[][]): Envelope => {
        const values = blank(x.dtype, [1, terms.length]);
        terms.forEach((taps, at) => storeInterpolated(values, at, x, taps, 0, drift));
        return maxRows(values);
      };
      // The text takes the greatest sample. ONNX's own test takes the greatest of the samples' weighted corners.
      const both = either(greatest(samples), greatest(samples.flatMap((taps) => taps.map((tap) => [tap]))));
      if (mayBeNaN(both, 0)) setAnything(out, i);
      else [out.lo[i], out.hi[i]] = [both.lo[0], both.hi[0]];
    }
    return out;
  },
  draw(draft, x) {
    const { rng } = draft;
    const [count, spatial_scale] = [rng.between(1, 3), rng.maybe(0.5, 0.25, 2)];
    const corners = range(count).flatMap(() => {
      const starts = [x.shape[3], x.shape[2]].map((size) => rng.between(-2, 4 * size - 2) / 4);
      return [...starts, ...starts.map((start) => start + rng.between(1, 16) / 4)].map(
        (at) => at / (spatial_scale ?? 1),
      );
    });
    return node(
      [
        x,
        draft.given(x.dtype, [count, 4], corners),
        draft.given(
          "int64",
          [count],
          range(count).map(() => rng.below(x.shape[0])),
        ),
      ],
      {
        spatial_scale,
        mode: rng.chance(0.1) ? "max" : rng.maybe("avg"),
        output_height: rng.maybe(2, 3),
        output_width: rng.maybe(2, 3),
        sampling_ratio: rng.maybe(1, 2, 3),
        coordinate_transformation_mode: rng.maybe("half_pixel", "output_half_pixel"),
      },
    );
  },
};

export const DeformConv: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const [x, weights, offsets] = call.inputs;
    const [[batch, channels, ...sizes], [filters, , ...kernel]] = [x.shape, weights.shape];
    const [groups, offsetGroups, mask] = [call.number("group"), call.number("offset_group"), call.operand("mask")];
    demand(sameShape(call.numbers("kernel_shape") ?? kernel, kernel), "kernel_shape doesn't match the weights");
    const sweeps = sweepsOf(call, sizes, kernel);
    const positions = sweeps.map(({ steps }) => steps);
    const [rank, taps, steps] = [sizes.length, sizeOf(kernel), sizeOf(positions)];
    demand(
      groups > 0 &&
        offsetGroups > 0 &&
        filters % groups === 0 &&
        weights.shape[1] * groups === channels &&
        channels % offsetGroups === 0,
      "the channels don't match the groups",
    );
    demand(
      sameShape(offsets.shape, [batch, offsetGroups * taps * rank, ...positions]) &&
        (!mask || sameShape(mask.shape, [batch, offsetGroups * taps, ...positions])),
      "the offsets or the mask don't match the kernel and the result",
    );
    defined(weights.lo.length > 0, "a convolution with no channels");
    const shared = channels / offsetGroups;
    affordable([batch, channels, taps, steps]);
    const columns = blank(x.dtype, [batch * offsetGroups, shared, taps * steps]);
    for (let place = 0; place < batch * offsetGroups * taps * steps; place++) {
      const [group, tap, step] = coordinatesOf(place, [batch * offsetGroups, taps, steps]);
      const [inKernel, inResult] = [coordinatesOf(tap, kernel), coordinatesOf(step, positions)];
      let doubt = 0;
      const axes = sweeps.map(({ size, stride, dilation, before }, axis) => {
        const at = ((group * taps + tap) * rank + axis) * steps + step;
        const source = inResult[axis] * stride + inKernel[axis] * dilation - before + centerAt(offsets, at);
        doubt +=
          offsets.hi[at] -
          offsets.lo[at] +
          2 * (Math.abs(source) + magnitudeAt(offsets, at)) * precisionOf(x.dtype).unit;
        return doubt < MOST_DOUBT
          ? tapsAround(source, 1 + doubt, linearWeight).filter(([own]) => own >= 0 && own < size)
          : [];
      });
      const around = combined(sizes, axes);
      for (let channel = group * shared; channel < (group + 1) * shared; channel++) {
        const index = (channel * taps + tap) * steps + step;
        if (doubt < MOST_DOUBT)
          storeInterpolated(columns, index, x, shifted(around, channel * sizeOf(sizes)), 0, 2 * doubt);
        else setAnything(columns, index);
      }
    }
    const masked = mask ? multiply(columns, reshaped(mask, columns.shape.with(1, 1))) : columns;
    const depth = weights.shape[1] * taps;
    const sums = matMul(
      reshaped(weights, [groups, filters / groups, depth]),
      reshaped(masked, [batch, groups, depth, steps]),
    );
    return withBias(reshaped(sums, [batch, filters, ...positions]), call.operand("B"));
  },
  draw(draft, x) {
    const { rng } = draft;
    const [batch, channels, ...sizes] = x.shape;
    const { kernel_shape, strides, dilations, pads } = drawWindow(draft, sizes) as Record<string, Shape | undefined> & {
      kernel_shape: Shape;
    };
    const positions = sizes.map((size, axis) => {
      const room =
        size + (pads?.[axis] ?? 0) + (pads?.[axis + 2] ?? 0) - (kernel_shape[axis] - 1) * (dilations?.[axis] ?? 1);
      return Math.ceil(room / (strides?.[axis] ?? 1));
    });
    if (Math.min(...positions) <= 0) return undefined;
    const [group, offset_group] = [0, 1].map(() => (rng.chance(0.4) ? divisorOf(draft, channels) : undefined));
    const [filters, places] = [(group ?? 1) * rng.between(1, 3), (offset_group ?? 1) * sizeOf(kernel_shape)];
    return node(
      [
        x,
        draft.weights(x.dtype, [filters, channels / (group ?? 1), ...kernel_shape]),
        draft.operand(x.dtype, [batch, 2 * places, ...positions], [-1.5, 1.5]),
        rng.chance(0.5) ? draft.weights(x.dtype, [filters]) : undefined,
        rng.chance(0.5) ? draft.operand(x.dtype, [batch, places, ...positions], [0, 1]) : undefined,
      ],
      { kernel_shape: rng.maybe(kernel_shape), strides, dilations, pads, group, offset_group },
    );
  },
};
