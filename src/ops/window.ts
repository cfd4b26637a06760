// The geometry that convolutions and pools share.
import { checkedSize, permutedIndices, range, type Shape, sizeOf, stridesOf } from "../tensor/shape.js";
import type { Draft, Params } from "./draft.js";
import { combinedIndices } from "./interval/layout.js";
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
  if (call.numbers("pads") && call.choice("auto_pad", AUTO_PADS) !== "NOTSET") {
    // Exporters give pools both, with zeros, and backends take that.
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
    demand(room >= 0 && size > 0, "the window is larger than the padded input");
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

/** For each position and each tap, the element of one channel that `source` names, or -1. */
export function tapIndices(
  sweeps: readonly Sweep[],
  source: (sweep: Sweep, step: number, tap: number) => number,
): Int32Array {
  checkedSize(sweeps.flatMap(({ steps, kernel }) => [steps, kernel]));
  const strides = stridesOf(sweeps.map(({ size }) => size));
  const interleaved = combinedIndices(
    sweeps.map((sweep, axis) =>
      range(sweep.steps * sweep.kernel).map((at) => {
        const coordinate = source(sweep, Math.floor(at / sweep.kernel), at % sweep.kernel);
        return Number.isInteger(coordinate) && coordinate >= 0 && coordinate < sweep.size
          ? coordinate * strides[axis]
          : -1;
      }),
    ),
  );
  const perm = [0, 1].flatMap((parity) => sweeps.map((_, axis) => 2 * axis + parity));
  return permutedIndices(
    sweeps.flatMap(({ steps, kernel }) => [steps, kernel]),
    perm,
  ).map((at) => interleaved[at]);
}

export const forward = ({ stride, dilation, before }: Sweep, step: number, tap: number): number =>
  step * stride + tap * dilation - before;

/** The window that puts this tap on the output element at `step`. */
export const backward = ({ stride, dilation, before }: Sweep, step: number, tap: number): number =>
  (step + before - tap * dilation) / stride;

/** One channel's indices, repeated for every channel of a tensor of `shape`. */
export function inEveryChannel(indices: Int32Array, shape: Shape): Int32Array {
  const [channels, size] = [shape[0] * shape[1], sizeOf(shape.slice(2))];
  const all = new Int32Array(checkedSize([channels, indices.length]));
  for (let channel = 0, at = 0; channel < channels; channel++) {
    for (let i = 0; i < indices.length; i++) all[at++] = indices[i] < 0 ? -1 : channel * size + indices[i];
  }
  return all;
}

export function drawWindow({ rng }: Draft, sizes: Shape): Params & { kernel_shape: Shape } {
  const kernel_shape = sizes.map((size) => rng.between(1, Math.min(3, size + 1)));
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
