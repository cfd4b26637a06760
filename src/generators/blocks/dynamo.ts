// The layers of language models as PyTorch's newer exporter writes them: from opset 18 on, with every attribute spelled out.
import type { Value } from "../../ops/draft.js";
import { cast } from "../../ops/parts.js";
import type { DType } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import { onRequest, type Pattern, since } from "../patterns/pattern.js";
import type { Sketch } from "../sketch.js";
import { activations, block, gain, hiddenStates, learned, linear, projected, widthOf } from "./layers.js";

const BY_HEAD = [0, 2, 1, 3];
const EPSILON = 1e-5;
const END = 2 ** 63;

const exported = (build: (b: Sketch, dtype: DType) => Value, first = 18, dtypes: DType[] = ["float32"]): Pattern =>
  onRequest(since(first, block(build, dtypes)));

const meanOf = (b: Sketch, x: Value): Value =>
  b.op("ReduceMean", [x], { axes: [-1], keepdims: 1, noop_with_empty_axes: 0 });

const overRoot = (b: Sketch, x: Value, square: Value): Value =>
  b.op("Mul", [x, b.op("Reciprocal", [b.op("Sqrt", [b.op("Add", [meanOf(b, square), EPSILON])])])]);

/** It computes in float32. */
function rmsNorm(b: Sketch, x: Value): Value {
  const wide = cast(b, x, "float32");
  const normalized = cast(b, overRoot(b, wide, b.op("Pow", [wide, 2])), x.dtype);
  return b.op("Mul", b.rng.shuffled([normalized, gain(b, x)]));
}

const biased = (b: Sketch, x: Value, chance: number): Value =>
  b.rng.chance(chance) ? b.op("Add", [x, learned(b, x.dtype, [widthOf(x)])]) : x;

export const reciprocalRmsNorm = exported((b, dtype) => rmsNorm(b, hiddenStates(b, dtype)), 23, ["float32", "float16"]);

export const reciprocalLayerNorm = exported((b, dtype) => {
  const x = hiddenStates(b, dtype);
  const centered = b.op("Sub", [x, meanOf(b, x)]);
  const square = b.rng.chance(0.5) ? b.op("Mul", [centered, centered]) : b.op("Pow", [centered, 2]);
  return biased(b, b.op("Mul", [overRoot(b, centered, square), gain(b, x)]), 0.6);
});

export const residualNorm = exported((b, dtype) => {
  const x = hiddenStates(b, dtype);
  const sum = biased(b, b.op("Add", [biased(b, x, 0.3), activations(b, dtype, x.shape)]), 0.3);
  const normalized = b.rng.chance(0.5)
    ? rmsNorm(b, sum)
    : b.op("LayerNormalization", [sum, gain(b, x), learned(b, dtype, [widthOf(x)])], { axis: -1, epsilon: EPSILON });
  return b.rng.chance(0.5) ? b.op("Add", [normalized, sum]) : normalized;
});

export const halvedGateGelu = exported((b, dtype) => {
  const x = biased(b, hiddenStates(b, dtype), 0.5);
  const cubic = (): Value => b.op("Add", [x, b.op("Mul", [0.044715, b.op("Pow", [x, 3])])]);
  const curve = b.rng.chance(0.6)
    ? b.op("Erf", [b.op("Div", [x, Math.SQRT2])])
    : b.op("Tanh", [b.op("Mul", [Math.sqrt(2 / Math.PI), cubic()])]);
  return b.op("Mul", [x, b.op("Mul", [0.5, b.op("Add", [curve, 1])])]);
});

export const upcastSoftmax = exported(
  (b, dtype) => {
    const wide = cast(b, hiddenStates(b, dtype), "float32");
    return cast(b, b.op("Softmax", [wide], { axis: b.rng.maybe(-1, 1) }), dtype);
  },
  18,
  ["float16"],
);

/** `nn.GroupNorm` */
export const groupsAsInstances = exported((b, dtype) => {
  const groups = b.rng.between(1, 2);
  const x = activations(b, dtype, [b.rng.between(1, 2), 2 * groups, 2, b.rng.between(2, 3)]);
  const [ones, zeros] = [1, 0].map((value) => b.constant(dtype, [groups], Array<number>(groups).fill(value)));
  const grouped = b.op("Reshape", [x], { shape: [0, groups, -1] });
  const normalized = b.op("InstanceNormalization", [grouped, ones, zeros], { epsilon: EPSILON });
  return ["Mul", "Add"].reduce(
    (value, op) => b.op(op, [value, learned(b, dtype, [x.shape[1], 1, 1])]),
    b.op("Reshape", [normalized], { shape: x.shape }),
  );
});

const splitHeads = (b: Sketch, x: Value, size: number): Value =>
  b.op("Transpose", [b.op("Reshape", [x], { shape: [...x.shape.slice(0, 2), widthOf(x) / size, size] })], {
    perm: BY_HEAD,
  });

const mergeHeads = (b: Sketch, x: Value): Value =>
  b.op("Reshape", [b.op("Transpose", [x], { perm: BY_HEAD })], { shape: [x.shape[0], x.shape[2], -1] });

/** `scaled_dot_product_attention` scales the scores, or both of their factors. */
function attended(b: Sketch, [queries, keys, values]: readonly Value[], mask?: Value): Value {
  const [turned, root] = [b.op("Transpose", [keys], { perm: [0, 1, 3, 2] }), Math.sqrt(widthOf(queries))];
  const scores = b.rng.chance(0.5)
    ? b.op("Div", [b.op("MatMul", [queries, turned]), root])
    : b.op(
        "MatMul",
        [queries, turned].map((factor) => b.op("Mul", [factor, root ** -0.5])),
      );
  return b.op("MatMul", [b.op("Softmax", [mask ? b.op("Add", [scores, mask]) : scores], { axis: -1 }), values]);
}

function drawMask(b: Sketch, queries: Value, keys: Value): Value | undefined {
  const [[batch, , rows], columns] = [queries.shape, keys.shape[2]];
  const shape = b.rng.maybe([batch, 1, rows, columns], [batch, 1, 1, columns], [rows, columns]);
  return shape && activations(b, queries.dtype, shape);
}

export const dotProductAttention = exported((b, dtype) => {
  const shape = [b.rng.between(1, 2), 2, b.rng.between(2, 3), b.rng.pick([2, 4])];
  const length = b.rng.between(2, 4);
  const parts = [shape, shape.with(2, length), shape.with(2, length)].map((own) => activations(b, dtype, own));
  return attended(b, parts, drawMask(b, parts[0], parts[1]));
});

/** The cache with the new keys or values, which is an output too. */
function cached(b: Sketch, fresh: Value, past: number): Value {
  const present = b.op("Concat", [activations(b, fresh.dtype, fresh.shape.with(2, past)), fresh], { axis: -2 });
  b.op("Identity", [present]);
  return present;
}

const part = (b: Sketch, x: Value, axis: number, start: number, end: number): Value =>
  b.op("Slice", [x], { starts: [start], ends: [end], axes: [axis], steps: [1] });

export const projectedAttention = exported((b, dtype) => {
  const { rng } = b;
  const x = activations(b, dtype, [rng.between(1, 2), rng.between(2, 3), 4]);
  const [project, past] = [rng.pick([linear, linear, projected]), rng.chance(0.25) ? rng.between(1, 2) : 0];
  const [query, ...others] = range(3).map(() => project(b, x, 4));
  const queries = splitHeads(b, rng.chance(0.4) ? b.op("Mul", [query, 0.5]) : query, 2);
  const [keys, values] = others.map((own) => (past ? cached(b, splitHeads(b, own, 2), past) : splitHeads(b, own, 2)));
  return mergeHeads(b, attended(b, [queries, keys, values], drawMask(b, queries, keys)));
});

const positionsAfter = (b: Sketch, past: number, tokens: number): Value =>
  b.input(tensorOf("int64", [1, tokens], range(past + tokens).slice(past)));

/** The cosines and sines of the positions' angles, for heads of `size`. */
function wavesOf(b: Sketch, positions: Value, size: number): Value[] {
  const frequencies = b.constant(
    "float32",
    [1, size / 2, 1],
    range(size / 2).map((at) => 3 ** -at),
  );
  const steps = cast(b, b.op("Unsqueeze", [positions], { axes: [1] }), "float32");
  const angles = b.op("Transpose", [b.op("MatMul", [frequencies, steps])], { perm: [0, 2, 1] });
  const doubled = b.op("Concat", [angles, angles], { axis: -1 });
  return ["Cos", "Sin"].map((wave) => b.op("Unsqueeze", [b.op(wave, [doubled])], { axes: [1] }));
}

function rotated(b: Sketch, x: Value, [cos, sin]: readonly Value[]): Value {
  const middle = widthOf(x) / 2;
  const turned = b.op("Concat", [b.op("Neg", [part(b, x, 3, middle, END)]), part(b, x, 3, 0, middle)], { axis: -1 });
  return b.op("Add", [b.op("Mul", [x, cos]), b.op("Mul", [turned, sin])]);
}

/** Some models turn only the first part of each head. */
export const rotaryPositions = exported((b, dtype) => {
  const [tokens, size, rest] = [b.rng.between(2, 3), 4, b.rng.pick([0, 2])];
  const x = activations(b, dtype, [1, 2, tokens, size + rest]);
  const waves = wavesOf(b, positionsAfter(b, b.rng.below(3), tokens), size);
  if (rest === 0) return rotated(b, x, waves);
  return b.op("Concat", [rotated(b, part(b, x, 3, 0, size), waves), part(b, x, 3, size, END)], { axis: -1 });
}, 23);

function repeatedHeads(b: Sketch, x: Value): Value {
  const copies = b.op("Expand", [b.op("Unsqueeze", [x], { axes: [2] })], { shape: x.shape.toSpliced(2, 0, 2) });
  return b.op("Reshape", [copies], { shape: x.shape.with(1, x.shape[1] * 2) });
}

export const groupedAttention = exported((b, dtype) => {
  const [size, tokens, past] = [16, 2, b.rng.between(1, 2)];
  const packed = b.rng.chance(0.5) && activations(b, dtype, [1, tokens, 8 * size]);
  const [queries, keys, values] = [
    [0, 4],
    [4, 6],
    [6, 8],
  ].map(([from, to]) =>
    splitHeads(
      b,
      packed ? part(b, packed, 2, from * size, to * size) : activations(b, dtype, [1, tokens, (to - from) * size]),
      size,
    ),
  );
  const positions = positionsAfter(b, past, tokens);
  const waves = wavesOf(b, positions, size);
  const columns = b.constant("int64", [past + tokens], range(past + tokens));
  const isLater = b.op("Greater", [columns, b.op("Reshape", [positions], { shape: [1, 1, tokens, 1] })]);
  const mask = b.op("Where", [isLater, b.constant(dtype, [], [-Infinity]), b.constant(dtype, [], [0])]);
  const memory = [rotated(b, keys, waves), values].map((fresh) => repeatedHeads(b, cached(b, fresh, past)));
  return mergeHeads(b, attended(b, [rotated(b, queries, waves), ...memory], mask));
});
