import { picked, reshaped } from "../tensor/envelope.js";
import { checkedSize, coordinatesOf, range, sameShape, stridesOf } from "../tensor/shape.js";
import { node } from "./draft.js";
import { selected } from "./interval/layout.js";
import { scalar } from "./interval/rounding.js";
import { type Call, defined, demand, isScalar, normalizedAxes, type Operator } from "./operator.js";

const clamp = (value: number, least: number, most: number): number => Math.min(Math.max(value, least), most);

/** The axes that a call names, by default the first `count`. */
function axesOf(call: Call, count: number): number[] {
  const axes = normalizedAxes(call.numbers("axes") ?? range(count), call.x.shape.length);
  demand(axes.length === count, "the lists differ in length");
  return axes;
}

export function sliceCoordinates(dim: number, start: number, end: number, step: number): number[] {
  demand(step !== 0, "a step is 0");
  const from = clamp(start < 0 ? start + dim : start, 0, step > 0 ? dim : dim - 1);
  const to = clamp(end < 0 ? end + dim : end, step > 0 ? 0 : -1, step > 0 ? dim : dim - 1);
  // The spec clamps such a start to the first element, and numpy, which it claims to follow, to before it.
  defined(step > 0 || start >= -dim || dim === 0 || to >= 0, "a backward slice starts before the first element");
  return range(dim === 0 ? 0 : Math.max(0, Math.ceil((to - from) / step))).map((at) => from + at * step);
}

export const Slice: Operator = {
  parameters: ["starts", "ends", "axes", "steps"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const [starts, ends] = [call.list("starts"), call.list("ends")];
    const steps = call.numbers("steps") ?? starts.map(() => 1);
    const axes = axesOf(call, starts.length);
    demand(ends.length === starts.length && steps.length === starts.length, "the lists differ in length");
    return selected(
      x,
      x.shape.map((dim, axis) => {
        const at = axes.indexOf(axis);
        return at < 0 ? undefined : sliceCoordinates(dim, starts[at], ends[at], steps[at]);
      }),
    );
  },
  draw(draft, x) {
    const { rng } = draft;
    const axes = rng.chance(0.8) ? draft.axes(x.shape.length) : undefined;
    const dims = (axes ?? range(x.shape.length)).map((axis) => x.shape.at(axis)!);
    const steps = rng.maybe(dims.map(() => rng.pick([1, 1, 2, 3, -1, -1, -2])));
    const bounds = dims.map((dim, at) => {
      const first = rng.below(dim);
      const last = rng.between(first - (draft.has("empty") ? 1 : 0), dim - 1);
      const far = rng.pick([dim, dim + 3, 2 ** 31 - 1, 2 ** 63]);
      if ((steps?.[at] ?? 1) > 0)
        return [draft.spelled(first, dim), last === dim - 1 ? far : draft.spelled(last + 1, dim)];
      return [
        last === dim - 1 ? rng.pick([-1, last, far]) : last,
        first === 0 ? -far - 1 : draft.spelled(first - 1, dim),
      ];
    });
    return node([x], { starts: bounds.map(([start]) => start), ends: bounds.map(([, end]) => end), axes, steps });
  },
};

const PAD_MODES = ["constant", "reflect", "edge", "wrap"] as const;

export const Pad: Operator = {
  parameters: ["pads", "axes"],
  rigid: ["constant_value"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x, signature } = call;
    const pads = call.list(signature.since < 2 ? "paddings" : "pads");
    const axes = axesOf(call, call.operand("axes") ? pads.length / 2 : x.shape.length);
    demand(pads.length === 2 * axes.length, "pads needs two counts an axis");
    const mode = call.choice("mode", signature.since < 19 ? PAD_MODES.slice(0, 3) : PAD_MODES);
    const filler = call.operand("constant_value") ?? scalar(x.dtype, call.number("value", 0));
    demand(isScalar(filler), "constant_value must be a scalar");
    const coordinates = x.shape.map((dim, axis) => {
      const at = axes.indexOf(axis);
      if (at < 0) return undefined;
      const [before, after] = [pads[at], pads[at + axes.length]];
      const kept = dim + Math.min(before, 0) + Math.min(after, 0);
      defined(kept >= 0, "it crops more than there is");
      if (mode !== "constant" && Math.max(before, after) > 0) {
        defined(kept === dim && dim > 0, "the spec doesn't say whether cropping or padding comes first");
      }
      const period = Math.max(1, 2 * dim - 2);
      return range(checkedSize([dim + before + after])).map((position) => {
        const from = position - before;
        if (from >= 0 && from < dim) return from;
        if (mode === "reflect") return Math.min(Math.abs(from) % period, period - (Math.abs(from) % period));
        return mode === "wrap" ? ((from % dim) + dim) % dim : mode === "edge" ? clamp(from, 0, dim - 1) : -1;
      });
    });
    return selected(x, coordinates, reshaped(filler, []));
  },
  draw(draft, x) {
    const { rng } = draft;
    const mode = rng.maybe(...PAD_MODES);
    const axes = draft.opset >= 18 && rng.chance(0.3) ? draft.axes(x.shape.length) : undefined;
    const dims = (axes ?? range(x.shape.length)).map((axis) => x.shape.at(axis)!);
    const pads = [...dims, ...dims].map((dim) =>
      Math.min(rng.pick([0, 0, 0, 0, 1, 1, 2, 3, -1]), mode === "reflect" ? dim - 1 : 3),
    );
    const filled = (mode ?? "constant") === "constant" && rng.chance(0.5);
    return node([x], { pads, mode, axes, constant_value: filled ? draft.weights(x.dtype, []) : undefined });
  },
};

export const CenterCropPad: Operator = {
  parameters: ["shape"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const sizes = call.list("shape");
    const axes = axesOf(call, (call.numbers("axes") ?? x.shape).length);
    demand(sizes.length === axes.length, "the shape needs one size an axis");
    checkedSize(sizes);
    return selected(
      x,
      x.shape.map((dim, axis) => {
        const size = sizes[axes.indexOf(axis)] ?? dim;
        const shift = Math.trunc((dim - size) / 2);
        return range(size).map((at) => (at + shift < dim ? at + shift : -1));
      }),
    );
  },
  draw(draft, x) {
    const axes = draft.rng.maybe(draft.axes(x.shape.length));
    return node([x], { shape: (axes ?? x.shape).map(() => draft.rng.between(1, 5)), axes });
  },
};

export const Trilu: Operator = {
  parameters: ["k"],
  rigid: ["k"],
  takes: { ranks: [2, 5] },
  evaluate(call) {
    const { x } = call;
    demand(x.shape.length >= 2, "it takes matrices");
    const [rows, columns] = x.shape.slice(-2);
    const [k, sign] = [call.number("k", 0), call.flag("upper") ? 1 : -1];
    return picked(
      x,
      x.shape,
      range(x.lo.length).map((at) => (sign * ((at % columns) - (Math.floor(at / columns) % rows) - k) >= 0 ? at : -1)),
    );
  },
  draw: ({ rng }, x) => node([x], { k: rng.maybe(-3, -1, 0, 1, 2, 7), upper: rng.maybe(0, 1) }),
};

export const ReverseSequence: Operator = {
  parameters: ["sequence_lens"],
  takes: { ranks: [2, 5] },
  evaluate(call) {
    const { x } = call;
    const [batch, time, lengths] = [call.number("batch_axis"), call.number("time_axis"), call.list("sequence_lens")];
    demand(x.shape.length >= 2 && sameShape([batch + time, batch * time], [1, 0]), "the axes must be 0 and 1");
    demand(lengths.length === x.shape[batch], "it needs one length a sequence");
    defined(
      lengths.every((length) => length >= 0 && length <= x.shape[time]),
      "a length is out of range",
    );
    const stride = stridesOf(x.shape)[time];
    return picked(
      x,
      x.shape,
      range(x.lo.length).map((index) => {
        const at = coordinatesOf(index, x.shape);
        const length = lengths[at[batch]];
        return at[time] < length ? index + (length - 1 - 2 * at[time]) * stride : index;
      }),
    );
  },
  draw({ rng }, x) {
    const batch_axis = rng.below(2);
    const sequence_lens = range(x.shape[batch_axis]).map(() => rng.between(1, x.shape[1 - batch_axis]));
    return node([x], { sequence_lens, batch_axis, time_axis: 1 - batch_axis });
  },
};
