// The geometry that convolutions and pools share.
import type { Node } from "../graph/graph.js";
import { indexArray } from "../tensor/arrays.js";
import { type Envelope, joined, reshaped } from "../tensor/envelope.js";
import { checkedSize, range, type Shape, sizeOf } from "../tensor/shape.js";
import type { Draft, Params } from "./draft.js";
import { type Call, demand, NoResult } from "./operator.js";

/** A window's way along one spatial axis. */
export interface Sweep {
  readonly size: number;
  readonly kernel: number;
  readonly stride: number;
  readonly dilation: number;
  readonly before: number;
  readonly after: number;
  /** How many positions the window takes. */
  readonly steps: number;
}

export const AUTO_PADS = ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"] as const;

/** The spec forbids that. Exporters give pools both, with zeros, so that is read but never generated. */
export const hasBothPaddings = ({ pads, auto_pad = "NOTSET" }: Node["attrs"]): boolean =>
  pads !== undefined && auto_pad !== "NOTSET";

export function stridingOf(call: Call, kernel: Shape): { strides: Shape; dilations: Shape; pads: Shape } {
  const rank = kernel.length;
  const [strides, dilations] = ["strides", "dilations"].map((name) => call.numbers(name) ?? kernel.map(() => 1));
  const pads = call.numbers("pads") ?? Array<number>(2 * rank).fill(0);
  demand(
    strides.length === rank && dilations.length === rank && pads.length === 2 * rank,
    "an attribute's length is wrong",
  );
  demand(
    [...kernel, ...strides, ...dilations].every((value) => value > 0),
    "kernel sizes, strides and dilations must be positive",
  );
  demand(
    pads.every((pad) => pad >= 0),
    "a pad is negative",
  );
  if (hasBothPaddings(call.node.attrs)) {
    demand(call.signature.op.endsWith("Pool") && !pads.some(Boolean), "pads and auto_pad exclude each other");
  }
  return { strides, dilations, pads };
}

export function sweepsOf(call: Call, sizes: Shape, kernel: Shape): Sweep[] {
  demand(sizes.length > 0 && sizes.length === kernel.length, "the kernel's rank doesn't match the input's");
  const { strides, dilations, pads } = stridingOf(call, kernel);
  const mode = call.choice("auto_pad", AUTO_PADS);
  return sizes.map((size, axis) => {
    const [stride, extent] = [strides[axis], (kernel[axis] - 1) * dilations[axis] + 1];
    let [before, after] = mode === "NOTSET" ? [pads[axis], pads[axis + sizes.length]] : [0, 0];
    if (mode === "SAME_UPPER" || mode === "SAME_LOWER") {
      const total = (Math.ceil(size / stride) - 1) * stride + extent - size;
      // The spec's formula then asks for a negative pad, which backends take as a crop or as none.
      if (total < -1 || (total < 0 && call.signature.op.endsWith("Pool")))
        throw new NoResult("undefined", "auto_pad asks for a negative pad");
      before = total < 0 ? 0 : mode === "SAME_UPPER" ? Math.floor(total / 2) : Math.ceil(total / 2);
      after = Math.max(0, total) - before;
    }
    const room = size + before + after - extent;
    // A pool's size formula still gives 1 when it rounds up. Rounded down it gives 0, where shape inference says 1.
    const overhangs = room < 0 && room > -stride && call.signature.op.endsWith("Pool");
    demand(room >= 0 || overhangs, "the window is larger than the padded input");
    if (size === 0) throw new NoResult("undefined", "a window has only padding to read");
    if (overhangs && !call.flag("ceil_mode"))
      throw new NoResult("undefined", "the window is larger than the padded input");
    let steps = Math.floor(room / stride) + 1;
    if (call.flag("ceil_mode") && room % stride !== 0) {
      if (mode !== "NOTSET") throw new NoResult("undefined", "the opsets disagree on ceil_mode with auto_pad");
      // From opset 22, a window that would start in the right padding is left out. Before, the spec wavered.
      if (steps * stride < size + before) steps++;
      else if (call.signature.since < 22) throw new NoResult("undefined", "a window starts in the padding");
    }
    return { size, kernel: kernel[axis], stride, dilation: dilations[axis], before, after, steps };
  });
}

/** The coordinate that a tap reads at a step. It lies on the padding unless it is a whole number inside the input. */
export type Source = (sweep: Sweep, step: number, tap: number) => number;

/** Writes, for each tap of the window at `position`, the element that `source` names, or -1. */
export function locateTaps(
  sweeps: readonly Sweep[],
  source: Source,
  position: number,
  into: Int32Array,
  start = 0,
): void {
  into[start] = 0;
  for (let axis = sweeps.length - 1, block = 1, stride = 1; axis >= 0; axis--) {
    const sweep = sweeps[axis];
    const step = position % sweep.steps;
    for (let tap = sweep.kernel - 1; tap >= 0; tap--) {
      const at = source(sweep, step, tap);
      const offset = Number.isInteger(at) && at >= 0 && at < sweep.size ? at * stride : -1;
      for (let i = start; i < start + block; i++)
        into[tap * block + i] = offset < 0 || into[i] < 0 ? -1 : into[i] + offset;
    }
    position = Math.floor(position / sweep.steps);
    block *= sweep.kernel;
    stride *= sweep.size;
  }
}

const tapCount = (sweeps: readonly Sweep[]): number => checkedSize(sweeps.map(({ kernel }) => kernel));

/** The taps of `count` windows, by default of all, one window after another. */
export function tapIndices(
  sweeps: readonly Sweep[],
  source: Source,
  first = 0,
  count = sizeOf(sweeps.map(({ steps }) => steps)),
): Int32Array {
  const taps = tapCount(sweeps);
  const indices = indexArray(checkedSize([count, taps]));
  for (let window = 0; window < count; window++) locateTaps(sweeps, source, first + window, indices, window * taps);
  return indices;
}

const TAPS_AT_ONCE = 2 ** 16;

/**
 * One result a window, in each of the `channels`. `rule` gets the taps of a few windows at a time, as a matrix of
 * shape `grid` with a row a window.
 */
export function mapWindows(
  channels: Shape,
  sweeps: readonly Sweep[],
  source: Source,
  rule: (indices: Int32Array, grid: Shape) => Envelope,
): Envelope {
  const size = sizeOf(channels);
  const all = [{ size, kernel: 1, stride: 1, dilation: 1, before: 0, after: 0, steps: size }, ...sweeps];
  const shape = [...channels, ...sweeps.map(({ steps }) => steps)];
  const [windows, taps] = [checkedSize(shape), tapCount(sweeps)];
  const most = Math.ceil(TAPS_AT_ONCE / taps);
  const parts = range(Math.ceil(windows / most) || 1).map((part) => {
    const count = Math.min(most, windows - part * most);
    return rule(tapIndices(all, source, part * most, count), [count, taps]);
  });
  return reshaped(parts.length === 1 ? parts[0] : joined(parts), shape);
}

export const forward = ({ stride, dilation, before }: Sweep, step: number, tap: number): number =>
  step * stride + tap * dilation - before;

/** The window that puts this tap on the output element at `step`. */
export const backward = ({ stride, dilation, before }: Sweep, step: number, tap: number): number =>
  (step + before - tap * dilation) / stride;

export function drawWindow(draft: Draft, sizes: Shape): Params & { kernel_shape: Shape } {
  const { rng } = draft;
  const widest = draft.has("large") ? rng.pick([3, 3, 3, 7, 40]) : 3;
  const kernel_shape = sizes.map((size) => rng.between(1, Math.min(widest, size + 1)));
  const each = (most: number): number[] | undefined =>
    rng.chance(0.4) ? sizes.map(() => rng.between(1, most)) : undefined;
  const auto_pad = rng.chance(0.25) ? rng.pick(AUTO_PADS) : undefined;
  const half = kernel_shape.map((kernel) => rng.below(kernel));
  const pads = rng.chance(0.5) ? [...half, ...half] : [...half, ...kernel_shape.map((kernel) => rng.below(kernel))];
  return {
    kernel_shape,
    strides: each(3),
    dilations: each(2),
    auto_pad,
    pads: !auto_pad && rng.chance(0.6) ? pads : undefined,
  };
}
