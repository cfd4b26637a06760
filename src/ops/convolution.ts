import { type Envelope, picked } from "../tensor/envelope.js";
import { range, sameShape, type Shape, sizeOf, stridedIndices } from "../tensor/shape.js";
import { type Draft, node, type Params, type Value } from "./draft.js";
import { dot, strided } from "./interval/dot.js";
import { along } from "./interval/layout.js";
import { add, sumRows } from "./interval/sum.js";
import { type Call, defined, demand, type Operator } from "./operator.js";
import {
  AUTO_PADS,
  backward,
  drawWindow,
  forward,
  locateTaps,
  mapWindows,
  type Source,
  stridingOf,
  type Sweep,
  sweepsOf,
} from "./window.js";

function kernelOf(call: Call, x: Envelope, weights: Envelope): Shape {
  const kernel = weights.shape.slice(2);
  demand(x.shape.length > 2 && x.shape.length === weights.shape.length, "the weights' rank doesn't match the input's");
  demand(sameShape(call.numbers("kernel_shape") ?? kernel, kernel), "kernel_shape doesn't match the weights");
  defined(x.shape[1] > 0 && weights.lo.length > 0, "a convolution with no channels");
  return kernel;
}

/** `weightStrides` lead from one group, one of its filters and one of its channels to the next. */
function convolved(
  x: Envelope,
  weights: Envelope,
  sweeps: readonly Sweep[],
  source: Source,
  grid: Shape,
  weightStrides: Shape,
): Envelope {
  const [groups, filters, channels] = grid;
  const positions = sweeps.map(({ steps }) => steps);
  const [size, taps] = [sizeOf(x.shape.slice(2)), sizeOf(weights.shape.slice(2))];
  const kernels = strided(
    weights,
    stridedIndices([x.shape[0], groups], [0, weightStrides[0] * taps]),
    stridedIndices([filters], [weightStrides[1] * taps]),
    stridedIndices([channels, taps], [weightStrides[2] * taps, 1]),
  );
  return dot([x.shape[0], groups * filters, ...positions], channels * taps, kernels, {
    of: x,
    count: sizeOf(positions),
    locate(batch, position, into) {
      locateTaps(sweeps, source, position, into);
      for (let channel = channels - 1; channel >= 0; channel--) {
        const start = (batch * channels + channel) * size;
        for (let tap = 0; tap < taps; tap++) into[channel * taps + tap] = into[tap] < 0 ? -1 : start + into[tap];
      }
    },
  });
}

export function withBias(result: Envelope, bias?: Envelope): Envelope {
  if (!bias) return result;
  demand(sameShape(bias.shape, [result.shape[1]]), "the bias needs one element a channel");
  return add(result, along(bias, 1, result.shape.length));
}

export function convolve(call: Call, x: Envelope, weights: Envelope): Envelope {
  const sweeps = sweepsOf(call, x.shape.slice(2), kernelOf(call, x, weights));
  const groups = call.number("group");
  const [filters, channels] = [weights.shape[0] / groups, weights.shape[1]];
  demand(Number.isInteger(filters) && channels * groups === x.shape[1], "the channels don't match the groups");
  return convolved(x, weights, sweeps, forward, [groups, filters, channels], [filters * channels, channels, 1]);
}

/** The attributes of a convolution of `x`, and its weights' shape. */
export function drawConvolution(draft: Draft, x: Value): { params: Params; shape: Shape } {
  const { rng } = draft;
  const channels = x.shape[1];
  const group = rng.chance(0.7) ? 1 : rng.pick(range(channels + 1).filter((count) => channels % count === 0)) || 1;
  const window = drawWindow(draft, x.shape.slice(2));
  const wide = (): number => (draft.has("large") ? draft.dim() : rng.pick([4, 8, 16]));
  const filters = group === 1 && (draft.has("vectorSizes") || draft.has("large")) ? wide() : group * rng.between(1, 3);
  const params = { ...window, kernel_shape: rng.maybe(window.kernel_shape), group: group === 1 ? undefined : group };
  return { params, shape: [filters, channels / group, ...window.kernel_shape] };
}

export const Conv: Operator = {
  takes: { ranks: [3, 5] },
  evaluate: (call) => withBias(convolve(call, call.x, call.inputs[1]), call.operand("B")),
  draw(draft, x) {
    const { params, shape } = drawConvolution(draft, x);
    return node(
      [x, draft.weights(x.dtype, shape), draft.rng.chance(0.5) ? draft.weights(x.dtype, [shape[0]]) : undefined],
      params,
    );
  },
};

export function transposedSweeps(call: Call, sizes: Shape, kernel: Shape): Sweep[] {
  const { strides, dilations, pads } = stridingOf(call, kernel);
  const mode = call.choice("auto_pad", AUTO_PADS);
  const extra = call.numbers("output_padding") ?? kernel.map(() => 0);
  const stated = call.numbers("output_shape");
  // Some exporters put the batch and the channels first.
  const wanted = stated?.length === sizes.length + 2 ? stated.slice(2) : stated;
  demand(extra.length === sizes.length && (wanted ?? sizes).length === sizes.length, "an attribute's length is wrong");
  return sizes.map((size, axis) => {
    const [stride, dilation] = [strides[axis], dilations[axis]];
    demand(extra[axis] >= 0 && extra[axis] < Math.max(stride, dilation), "output_padding is out of range");
    const full = stride * (size - 1) + extra[axis] + (kernel[axis] - 1) * dilation + 1;
    const target = wanted?.[axis] ?? (mode.startsWith("SAME") ? size * stride : undefined);
    const steps = target ?? full - (mode === "VALID" ? 0 : pads[axis] + pads[axis + sizes.length]);
    demand(steps > 0 && size > 0, "the output is empty");
    defined(!wanted || steps >= size, "ONNX's shape inference takes no output_shape below the input's");
    defined(
      !mode.startsWith("SAME") || extra[axis] === 0,
      "the spec and its shape inference disagree on output_padding with auto_pad",
    );
    const total = full - steps;
    // An output_shape may stand in for output_padding, which is less than the stride.
    defined(
      total >= 0 || (wanted !== undefined && extra[axis] - total < stride),
      "its output size asks for a negative pad",
    );
    defined(
      target === undefined || total % 2 === 0 || total < 0 || call.signature.since >= 11,
      "opset 1 splits an odd pad the other way",
    );
    const split = mode === "SAME_UPPER" ? Math.floor(total / 2) : Math.ceil(total / 2);
    const before = target === undefined ? (mode === "VALID" ? 0 : pads[axis]) : Math.max(0, split);
    return { size, kernel: kernel[axis], stride, dilation, before, after: total - before, steps };
  });
}

export const ConvTranspose: Operator = {
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const [x, weights] = call.inputs;
    const sweeps = transposedSweeps(call, x.shape.slice(2), kernelOf(call, x, weights));
    const groups = call.number("group");
    const [filters, channels] = [weights.shape[1], weights.shape[0] / groups];
    demand(Number.isInteger(channels) && weights.shape[0] === x.shape[1], "the channels don't match the groups");
    const result = convolved(
      x,
      weights,
      sweeps,
      backward,
      [groups, filters, channels],
      [filters * channels, 1, filters],
    );
    return withBias(result, call.operand("B"));
  },
  draw(draft, x) {
    const { rng } = draft;
    const { params, shape } = drawConvolution(draft, x);
    const [groups, strides] = [(params.group as number) ?? 1, params.strides as Shape | undefined];
    const weights = draft.weights(x.dtype, [x.shape[1], shape[0] / groups, ...shape.slice(2)]);
    const output_padding = rng.maybe(strides?.map((stride) => rng.below(stride)));
    const full = x.shape.slice(2).map((size, axis) => (strides?.[axis] ?? 1) * (size - 1) + shape[axis + 2]);
    const output_shape = !params.pads && rng.chance(0.15) ? full.map((size) => size - rng.below(2)) : undefined;
    return node([x, weights, rng.chance(0.5) ? draft.weights(x.dtype, [shape[0]]) : undefined], {
      ...params,
      output_padding,
      output_shape,
    });
  },
};

export const Col2Im: Operator = {
  parameters: ["image_shape", "block_shape"],
  takes: { ranks: [3, 3] },
  evaluate(call) {
    const { x } = call;
    const [image, block] = [call.list("image_shape"), call.list("block_shape")];
    const sweeps = sweepsOf(call, image, block).map((sweep) => ({ ...sweep, size: sweep.steps, steps: sweep.size }));
    const [taps, blocks] = [sizeOf(block), sizeOf(sweeps.map(({ size }) => size))];
    demand(
      x.shape.length === 3 && x.shape[1] % taps === 0 && x.shape[2] === blocks,
      "the input doesn't hold these blocks",
    );
    // Each tap has a row of blocks of its own.
    const inRow = (at: number, i: number): number =>
      at < 0 ? -1 : (Math.floor(at / blocks) * taps + (i % taps)) * blocks + (at % blocks);
    return mapWindows([x.shape[0], x.shape[1] / taps], sweeps, backward, (indices, grid) =>
      sumRows(picked(x, grid, indices.map(inRow))),
    );
  },
  draw(draft, x) {
    const { rng } = draft;
    const block_shape = rng.shuffled([1, rng.pick([1, 2, 3].filter((taps) => x.shape[1] % taps === 0))]);
    const [stride, pad] = [rng.between(1, 2), rng.below(2)];
    const image_shape = rng
      .shuffled([1, x.shape[2]])
      .map((steps, axis) => (steps - 1) * stride + block_shape[axis] - pad);
    return node([x], { image_shape, block_shape, strides: [stride, stride], pads: [pad, 0, 0, pad] });
  },
};
