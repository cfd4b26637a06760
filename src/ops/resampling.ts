import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { blank, copyOf, either, type Envelope, exactly, isBounded, mayBeNaN, setAnything } from "../tensor/envelope.js";
import { checkedSize, range, stridesOf } from "../tensor/shape.js";
import { node, type Value } from "./draft.js";
import { converted, throughFloats } from "./interval/convert.js";
import { cubicWeight, linearWeight, storeInterpolated, type Tap, tapsAround } from "./interval/interpolate.js";
import { along, fromRows, rowsOf, selectedAlong } from "./interval/layout.js";
import { where } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { type Call, defined, demand, normalizedAxes, NoResult, type Operator } from "./operator.js";

const TRANSFORMS = [
  "asymmetric",
  "half_pixel",
  "pytorch_half_pixel",
  "align_corners",
  "half_pixel_symmetric",
  "tf_half_pixel_for_nn",
  "tf_crop_and_resize",
] as const;

const NEAREST = {
  floor: Math.floor,
  ceil: Math.ceil,
  round_prefer_floor: (at: number): number => Math.ceil(at - 0.5),
  round_prefer_ceil: (at: number): number => Math.floor(at + 0.5),
};
const NEAREST_MODES = Object.keys(NEAREST) as (keyof typeof NEAREST)[];

/** How one axis is resized. */
interface Stretch {
  readonly axis: number;
  readonly from: number;
  readonly to: number;
  readonly scale: number;
  readonly roi: readonly [number, number];
}

function stretchesOf(call: Call): Stretch[] {
  const { shape } = call.x;
  const axes = normalizedAxes(call.numbers("axes") ?? range(shape.length), shape.length);
  const [roi, scales, sizes] = ["roi", "scales", "sizes"].map((name) =>
    call.operand(name)?.lo.length === 0 ? undefined : call.numbers(name),
  );
  demand(
    !scales !== !sizes && (scales ?? sizes)!.length === axes.length,
    "it needs either scales or sizes, one an axis",
  );
  defined(!roi || roi.length === 2 * axes.length, "a region of interest without a start and an end for each axis");
  defined(call.x.lo.length > 0 && (scales ?? sizes)!.every((value) => value > 0), "resizing to or from nothing");
  const policy = call.choice("keep_aspect_ratio_policy", ["stretch", "not_larger", "not_smaller"]);
  defined(
    !scales || policy === "stretch",
    "the spec's text ignores a policy beside scales, and its checker refuses it",
  );
  const ratios = scales ?? sizes!.map((size, at) => size / shape[axes[at]]);
  const common = policy !== "stretch" ? (policy === "not_larger" ? Math.min : Math.max)(...ratios) : undefined;
  return axes.map((axis, at) => {
    const [from, scale] = [shape[axis], common ?? ratios[at]];
    const to = common ? Math.round(from * common) : (sizes?.[at] ?? Math.floor(from * scale));
    // The spec rounds a half up, but a scale that was rounded may fall on either side of it.
    const doubtful = common
      ? Math.abs(((from * common) % 1) - 0.5) < 1e-5 && Math.fround(common) !== common
      : !sizes && Math.floor(Math.fround(from * scale)) !== to;
    if (doubtful) throw new NoResult("undecidable", "its size depends on a rounding");
    defined(checkedSize([to]) > 0, "resizing to nothing");
    return { axis, from, to, scale, roi: [roi?.[at] ?? 0, roi?.[at + axes.length] ?? 1] };
  });
}

/** `length` is the output's, which the spec's text takes as a whole number and its tests as the input's times the scale. */
function sourceOf(
  transform: (typeof TRANSFORMS)[number],
  { from, to, scale, roi }: Stretch,
  at: number,
  length: number,
): number {
  const centered = (at + 0.5) / scale - 0.5;
  switch (transform) {
    case "asymmetric":
      return at / scale;
    case "half_pixel":
      return centered;
    case "pytorch_half_pixel":
      return length > 1 ? centered : 0;
    case "half_pixel_symmetric":
      return (from / 2) * (1 - to / (from * scale)) + centered;
    case "tf_half_pixel_for_nn":
      return centered + 0.5;
    case "align_corners":
      return length > 1 ? (at * (from - 1)) / (length - 1) : 0;
    case "tf_crop_and_resize":
      return (length > 1 ? roi[0] + (at * (roi[1] - roi[0])) / (length - 1) : (roi[0] + roi[1]) / 2) * (from - 1);
  }
}

const inside = (at: number, size: number): number => Math.min(Math.max(at, 0), size - 1);

function nearestAlong(
  call: Call,
  x: Envelope,
  { axis, from, scale }: Stretch,
  sources: readonly number[],
  exact: boolean,
): Envelope {
  // Before opset 11 the spec names no rounding, and backends round down to enlarge and up to shrink.
  const modes: typeof NEAREST_MODES =
    call.signature.since < 11 && scale < 1
      ? ["floor", "ceil"]
      : Array(2).fill(call.choice("nearest_mode", NEAREST_MODES));
  const [low, high] = [-1, 1].map((side, at) =>
    selectedAlong(
      x,
      axis,
      sources.map((source) => inside(NEAREST[modes[at]](source + (exact ? 0 : side * 1e-6 * (from + 4))), from)),
    ),
  );
  return either(low, high);
}

/** Kernels for 8-bit images keep their coordinates in steps of this. */
const FIXED_POINT = 2 ** -10;

function interpolatedAlong(
  call: Call,
  x: Envelope,
  { axis, from, to, scale }: Stretch,
  sources: readonly number[],
  cubic: boolean,
): Envelope {
  const squeeze = call.flag("antialias") ? Math.min(1, scale) : 1;
  const a = call.number("cubic_coeff_a", -0.75);
  const taps = sources.map((source) => {
    const all = tapsAround(source, (cubic ? 2 : 1) / squeeze, (distance) =>
      cubic ? cubicWeight(distance * squeeze, a) : linearWeight(distance * squeeze),
    );
    const kept = call.flag("exclude_outside") ? all.filter(([at]) => at >= 0 && at < from) : all;
    const total = kept.reduce((sum, [, weight]) => sum + weight, 0) || 1;
    return kept.map(([at, weight]): Tap => [inside(at, from), weight / total]);
  });
  // Signed neighbours may be twice their magnitude apart.
  const driftAt = (source: number): number =>
    TYPES[call.x.dtype].bits > 8 || (Number.isInteger(Math.log2(scale)) && Number.isInteger(source / FIXED_POINT))
      ? 0
      : FIXED_POINT * (call.x.dtype === "int8" ? 2 : 1);
  const rows = rowsOf(x, [axis]);
  const out = blank(x.dtype, [rows.shape[0], to]);
  for (let i = 0; i < out.lo.length; i++) {
    const start = Math.floor(i / to) * from;
    storeInterpolated(
      out,
      i,
      rows,
      taps[i % to].map(([at, weight]) => [start + at, weight]),
      from,
      driftAt(sources[i % to]),
    );
  }
  return fromRows(out, x.shape, axis);
}

function resized(
  call: Call,
  operand: Envelope,
  stretches: readonly Stretch[],
  lengthOf: (stretch: Stretch) => number,
): Envelope {
  const mode = call.choice("mode", ["nearest", "linear", "cubic", ...(call.signature.since < 11 ? ["bilinear"] : [])]);
  const transform = call.choice("coordinate_transformation_mode", TRANSFORMS);
  const crops = transform === "tf_crop_and_resize";
  const moves = stretches
    .map((stretch) => ({
      stretch,
      sources: range(stretch.to).map((at) => sourceOf(transform, stretch, at, lengthOf(stretch))),
    }))
    .filter(({ stretch, sources }) => stretch.to !== stretch.from || sources.some((source, at) => source !== at));
  const isDyadic = ({ scale }: Stretch): boolean =>
    Number.isInteger(Math.log2(scale)) &&
    !crops &&
    transform !== "align_corners" &&
    transform !== "half_pixel_symmetric";
  const smooth = mode !== "nearest" && isFloat(operand.dtype);
  const interpolated = (x: Envelope, order = moves, kept = (own: Envelope) => own): Envelope =>
    order.reduce(
      (result, { stretch, sources }, at) =>
        interpolatedAlong(call, at > 0 ? kept(result) : result, stretch, sources, mode === "cubic"),
      x,
    );
  // A wide filter goes one axis at a time, in either order, and may keep each pass's result in the integer type.
  const inPasses = (x: Envelope): Envelope =>
    [moves, moves.toReversed()]
      .map((order) => interpolated(x, order, (pass) => storedOrNot(pass, operand.dtype)))
      .reduce(either);
  let result =
    mode === "nearest"
      ? moves.reduce((x, { stretch, sources }) => nearestAlong(call, x, stretch, sources, isDyadic(stretch)), operand)
      : smooth
        ? interpolated(openNearNonFinite(operand))
        : throughFloats(operand, mode === "cubic" || call.flag("antialias") ? inPasses : interpolated);
  // An axis that keeps its size may still be interpolated, with weights of 1 and 0.
  if (smooth) result = interpolatedInPlace(result);
  for (const { stretch, sources } of crops ? moves : []) {
    const beyond = (margin: number): Float64Array =>
      Float64Array.from(sources, (at) => Number(at < -margin || at > stretch.from - 1 + margin));
    const outside = {
      ...exactly("bool", [sources.length], beyond(1e-5)),
      hi: beyond(stretch.roi[0] === 0 && stretch.roi[1] === 1 ? 1e-5 : -1e-5),
    };
    const filler = converted(scalar("float32", call.number("extrapolation_value")), operand.dtype);
    result = where(along(outside, stretch.axis, operand.shape.length), filler, result);
  }
  return result;
}

/** Floats, or the integers that they are rounded and saturated to. */
function storedOrNot(x: Envelope, dtype: DType): Envelope {
  const [least, most] = TYPES[dtype].range;
  return {
    ...x,
    lo: x.lo.map((lo) => Math.min(Math.floor(lo), most)),
    hi: x.hi.map((hi) => Math.max(hi, hi < 0 ? Math.ceil(hi) : Math.round(hi), least)),
  };
}

/** A weight of 0 turns a neighbouring infinity into NaN, and a cubic kernel reaches two elements far. */
function openNearNonFinite(x: Envelope): Envelope {
  if (isBounded(x)) return x;
  let near = x.lo.map((lo, i) => Number(!Number.isFinite(lo + x.hi[i]) || mayBeNaN(x, i)));
  stridesOf(x.shape).forEach((stride, axis) => {
    near = near.map((_, i, before) => {
      const at = Math.floor(i / stride) % x.shape[axis];
      return Number([-2, -1, 0, 1, 2].some((shift) => before[i + (inside(at + shift, x.shape[axis]) - at) * stride]));
    });
  });
  const out = copyOf(x);
  near.forEach((open, i) => open && setAnything(out, i));
  return out;
}

function interpolatedInPlace(x: Envelope): Envelope {
  const out = blank(x.dtype, x.shape);
  for (let i = 0; i < out.lo.length; i++) storeInterpolated(out, i, x, [[i, 1]], 0);
  return out;
}

export const Resize: Operator = {
  parameters: ["roi", "scales", "sizes"],
  takes: { ranks: [2, 5] },
  evaluate(call) {
    if (call.signature.since < 7) throw new NoResult("no-envelope", "the experimental form");
    const stretches = stretchesOf(call);
    const result = resized(call, call.x, stretches, ({ to }) => to);
    if (stretches.every(({ from, to, scale }) => Math.abs(from * scale - to) < 1e-9)) return result;
    return either(
      result,
      resized(call, call.x, stretches, ({ from, scale }) => from * scale),
    );
  },
  draw(draft, x) {
    const { rng, opset } = draft;
    const rank = x.shape.length;
    const mode = isFloat(x.dtype)
      ? rng.maybe("nearest", "linear", "linear", rank % 2 === 0 ? "cubic" : "linear")
      : undefined;
    const spatial = range(rank).slice(rank > 3 ? 2 : rank - 2);
    const axes = opset >= 18 && rng.chance(0.3) ? spatial.map((axis) => draft.spelled(axis, rank)) : undefined;
    const each = <T>(moved: (axis: number) => T, fixed: (axis: number) => T): T[] =>
      (axes ? spatial : range(rank)).map((axis) => (spatial.includes(axis) ? moved(axis) : fixed(axis)));
    const transform = rng.maybe(
      ...TRANSFORMS.filter(
        (name) => name !== "tf_half_pixel_for_nn" && (opset >= 19 || name !== "half_pixel_symmetric"),
      ),
    );
    const crops = transform === "tf_crop_and_resize";
    const floats = (values: number[]): Value => draft.constant("float32", [values.length], values);
    const omitted = (): Value | undefined => (opset < 13 ? floats([]) : undefined);
    const bySize = crops || rng.chance(0.5);
    const smooth = mode === "linear" || mode === "cubic";
    return node([x], {
      roi: crops
        ? floats([
            ...each(
              () => rng.pick([0, 0.25, -0.2]),
              () => 0,
            ),
            ...each(
              () => rng.pick([1, 0.6, 1.3]),
              () => 1,
            ),
          ])
        : omitted(),
      scales: bySize
        ? omitted()
        : floats(
            each(
              () => rng.pick([2, 2, 0.5, 1, 1.5, 3, 0.75]),
              () => 1,
            ),
          ),
      sizes: bySize
        ? each(
            () => rng.between(1, 7),
            (axis) => x.shape[axis],
          )
        : undefined,
      mode,
      axes,
      coordinate_transformation_mode: transform,
      nearest_mode: smooth ? undefined : rng.maybe(...NEAREST_MODES),
      cubic_coeff_a: mode === "cubic" ? rng.maybe(-0.5) : undefined,
      exclude_outside: mode === "cubic" ? rng.maybe(1) : undefined,
      antialias: smooth && !crops && rng.chance(0.2) ? 1 : undefined,
      extrapolation_value: crops ? rng.maybe(3) : undefined,
      keep_aspect_ratio_policy: axes && bySize && !crops ? rng.maybe("not_larger", "not_smaller") : undefined,
    });
  },
};

export const Upsample: Operator = {
  parameters: ["scales"],
  evaluate: Resize.evaluate,
};
