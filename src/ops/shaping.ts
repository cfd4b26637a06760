// Every output element is an input element, so one index map serves values and both bounds.
import { type Envelope, joined, picked, reshaped } from "../tensor/envelope.js";
import type { Rng } from "../tensor/rng.js";
import { checkedSize, range, sameShape, type Shape, sizeOf } from "../tensor/shape.js";
import { node } from "./draft.js";
import { commonShape, expanded, selected, selectedAlong, transposed } from "./interval/layout.js";
import { type Call, demand, normalizedAxes, type Operator } from "./operator.js";

/** Another shape of the same size. */
export function refactored(rng: Rng, shape: Shape): number[] {
  const dims = range(rng.between(sizeOf(shape) === 1 ? 0 : 1, 5)).map(() => 1);
  for (let rest of shape) {
    if (rest === 0) dims[rng.below(dims.length)] = 0;
    for (let prime = 2; rest > 1; prime++)
      for (; rest % prime === 0; rest /= prime) dims[rng.below(dims.length)] *= prime;
  }
  return dims;
}

/** `total` as a sum of `count` sizes. */
export function partition(rng: Rng, total: number, count: number, least = 1): number[] {
  const sizes = Array<number>(count).fill(least);
  for (let left = total - count * least; left > 0; left--) sizes[rng.below(count)]++;
  return sizes;
}

export const Reshape: Operator = {
  parameters: ["shape"],
  evaluate(call) {
    const { x } = call;
    const dims = call.list("shape").map((dim, axis) => (dim === 0 && !call.flag("allowzero") ? x.shape[axis] : dim));
    const known = sizeOf(dims.filter((dim) => dim !== -1));
    const shape = dims.map((dim) => (dim === -1 ? x.lo.length / known : dim));
    const valid = dims.indexOf(-1) === dims.lastIndexOf(-1) && shape.every((dim) => Number.isInteger(dim) && dim >= 0);
    demand(valid && checkedSize(shape) === x.lo.length, "the new shape doesn't hold the input's elements");
    return reshaped(x, shape);
  },
  draw({ rng }, x) {
    const dims = refactored(rng, x.shape);
    if (dims.includes(0)) return node([x], { shape: dims, allowzero: 1 });
    const inferred = rng.below(2 * dims.length);
    const shape = dims.map((dim, axis) =>
      axis === inferred ? -1 : dim === x.shape[axis] && rng.chance(0.3) ? 0 : dim,
    );
    return node([x], { shape, allowzero: !shape.includes(0) && rng.chance(0.1) ? 1 : undefined });
  },
};

export const Flatten: Operator = {
  evaluate(call) {
    const { shape } = call.x;
    const axis = call.number("axis");
    demand(Math.abs(axis) <= shape.length, "the axis is out of range");
    return reshaped(call.x, [sizeOf(shape.slice(0, axis)), sizeOf(shape.slice(axis))]);
  },
  draw: (draft, x) =>
    node([x], { axis: draft.rng.maybe(x.shape.length, x.shape.length > 0 ? draft.axis(x.shape.length) : 0) }),
};

const unitAxes = (shape: Shape): number[] => range(shape.length).filter((axis) => shape[axis] === 1);

export const Squeeze: Operator = {
  parameters: ["axes"],
  evaluate(call) {
    const { x } = call;
    const axes = normalizedAxes(call.numbers("axes") ?? unitAxes(x.shape), x.shape.length);
    demand(
      axes.every((axis) => x.shape[axis] === 1),
      "a squeezed axis must have size 1",
    );
    return reshaped(
      x,
      x.shape.filter((_, axis) => !axes.includes(axis)),
    );
  },
  draw(draft, x) {
    const axes = draft.rng.subset(unitAxes(x.shape)).map((axis) => draft.spelled(axis, x.shape.length));
    return node([x], { axes: axes.length > 0 && draft.rng.chance(0.8) ? draft.rng.shuffled(axes) : undefined });
  },
};

export const Unsqueeze: Operator = {
  parameters: ["axes"],
  takes: { ranks: [0, 4] },
  evaluate(call) {
    // Exporters write a single axis as a scalar, and backends take it.
    const given = call.operand("axes")?.shape.length === 0 ? [call.number("axes")] : call.list("axes");
    const rank = call.x.shape.length + given.length;
    const axes = normalizedAxes(given, rank);
    const dims = [...call.x.shape];
    return reshaped(
      call.x,
      range(rank).map((axis) => (axes.includes(axis) ? 1 : dims.shift()!)),
    );
  },
  draw(draft, x) {
    const rank = Math.min(5, x.shape.length + draft.rng.pick([1, 1, 2]));
    return node([x], {
      axes: draft.rng
        .permutation(rank)
        .slice(x.shape.length)
        .map((axis) => draft.spelled(axis, rank)),
    });
  },
};

export const Transpose: Operator = {
  evaluate(call) {
    const axes = range(call.x.shape.length);
    const perm = call.numbers("perm") ?? axes.toReversed();
    demand(
      sameShape(
        perm.toSorted((a, b) => a - b),
        axes,
      ),
      "perm is no permutation of the axes",
    );
    return transposed(call.x, perm);
  },
  draw: ({ rng }, x) =>
    node([x], { perm: x.shape.length > 0 && rng.chance(0.9) ? rng.permutation(x.shape.length) : undefined }),
};

export const Expand: Operator = {
  parameters: ["shape"],
  evaluate: (call) => expanded(call.x, commonShape([call.x.shape, call.list("shape")])),
  draw(draft, x) {
    const dims = x.shape.map((dim) => (dim === 1 ? draft.dim() : draft.rng.pick([dim, dim, 1])));
    return node([x], { shape: draft.rng.pick([dims, dims.slice(1), [draft.dim(), ...dims]]) });
  },
};

export const Tile: Operator = {
  parameters: ["repeats"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const repeats = call.list("repeats");
    demand(repeats.length === x.shape.length, "repeats needs one count an axis");
    demand(
      repeats.every((count) => count >= 0),
      "a count is negative",
    );
    checkedSize(x.shape.map((dim, axis) => dim * repeats[axis]));
    return selected(
      x,
      x.shape.map((dim, axis) => range(dim * repeats[axis]).map((at) => at % dim)),
    );
  },
  draw: (draft, x) => node([x], { repeats: x.shape.map(() => draft.rng.pick([1, 1, 2, draft.has("empty") ? 0 : 3])) }),
};

export function concatenation(inputs: readonly Envelope[], axis: number): Envelope {
  const [x] = inputs;
  const frame = x.shape.with(axis, 0);
  demand(
    inputs.every(({ shape }) => shape.length === frame.length && sameShape(shape.with(axis, 0), frame)),
    "the shapes differ off the axis",
  );
  const shape = x.shape.with(
    axis,
    inputs.reduce((sum, part) => sum + part.shape[axis], 0),
  );
  const indices = new Int32Array(checkedSize(shape));
  const blocks = sizeOf(shape.slice(0, axis));
  for (let block = 0, at = 0; block < blocks; block++) {
    let start = 0;
    for (const { lo } of inputs) {
      const length = lo.length / blocks;
      for (let i = 0; i < length; i++) indices[at++] = start + block * length + i;
      start += lo.length;
    }
  }
  return picked(joined(inputs), shape, indices);
}

export const Concat: Operator = {
  takes: { ranks: [1, 5] },
  evaluate: (call) => concatenation(call.inputs, call.signature.since < 4 ? call.number("axis", 1) : call.axis()),
  draw(draft, x) {
    const { rng } = draft;
    const axis = draft.axis(x.shape.length);
    const others = range(rng.pick([0, 1, 1, 1, 2, 3])).map(() =>
      draft.operand(x.dtype, rng.chance(0.5) ? x.shape : x.shape.with(axis, draft.dim())),
    );
    return node(rng.shuffled([x, ...others]), { axis });
  },
};

export const Split: Operator = {
  parameters: ["split"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const axis = call.axis();
    const [total, count] = [x.shape[axis], call.node.outputs.length];
    const [given, uneven] = [call.numbers("split"), call.attribute("num_outputs")];
    demand(
      call.signature.since < 18 || (given ? uneven === undefined : uneven === count),
      "it needs either split or num_outputs",
    );
    const chunk = uneven ? Math.ceil(total / count) : total / count;
    const sizes = given ?? range(count).map((at) => (at < count - 1 ? chunk : total - at * chunk));
    const whole = sizes.length === count && sizes.every((size) => Number.isInteger(size) && size >= 0);
    demand(whole && sizes.reduce((sum, size) => sum + size) === total, "the parts don't add up to the axis");
    let end = 0;
    return sizes.map((size) => {
      const start = (end += size) - size;
      return selectedAlong(
        x,
        axis,
        range(size).map((at) => start + at),
      );
    });
  },
  draw(draft, x) {
    const { rng } = draft;
    const axis = draft.axis(x.shape.length);
    const total = x.shape.at(axis)!;
    const count = Math.min(rng.between(1, 3) + rng.below(2), Math.max(1, total));
    const even = rng.chance(0.4) && (count - 1) * Math.ceil(total / count) < total;
    return node(
      [x],
      even ? { axis, num_outputs: count } : { axis, split: partition(rng, total, count, draft.has("empty") ? 0 : 1) },
      count,
    );
  },
};

function blocksOf(call: Call): number[] {
  const size = call.number("blocksize");
  demand(call.x.shape.length === 4 && size > 0, "it takes rank 4 and a positive block size");
  return [size, ...call.x.shape];
}

export const DepthToSpace: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const [size, n, channels, h, w] = blocksOf(call);
    const c = channels / size ** 2;
    demand(Number.isInteger(c), "the blocks don't divide the channels");
    const moved =
      call.choice("mode", ["DCR", "CRD"]) === "DCR"
        ? transposed(reshaped(call.x, [n, size, size, c, h, w]), [0, 3, 4, 1, 5, 2])
        : transposed(reshaped(call.x, [n, c, size, size, h, w]), [0, 1, 4, 2, 5, 3]);
    return reshaped(moved, [n, c, h * size, w * size]);
  },
  draw: (draft, x) =>
    node([x.shape[1] % 4 === 0 ? x : draft.operand(x.dtype, x.shape.with(1, draft.rng.pick([4, 8])))], {
      blocksize: 2,
      mode: draft.rng.maybe("DCR", "CRD"),
    }),
};

export const SpaceToDepth: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call): Envelope {
    const [size, n, c, height, width] = blocksOf(call);
    const [h, w] = [height / size, width / size];
    demand(Number.isInteger(h) && Number.isInteger(w), "the blocks don't divide the image");
    const perm = call.choice("mode", ["DCR", "CRD"]) === "DCR" ? [0, 3, 5, 1, 2, 4] : [0, 1, 3, 5, 2, 4];
    return reshaped(transposed(reshaped(call.x, [n, c, h, size, w, size]), perm), [n, c * size ** 2, h, w]);
  },
  draw(draft, x) {
    const even = x.shape.map((dim, axis) => (axis < 2 ? dim : dim + (dim % 2)));
    return node([sameShape(even, x.shape) ? x : draft.operand(x.dtype, even)], { blocksize: 2 });
  },
};
