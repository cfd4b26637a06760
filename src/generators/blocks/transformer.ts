// The blocks of language models, as PyTorch exports them.
import { node, type Value } from "../../ops/draft.js";
import { cast } from "../../ops/parts.js";
import { range } from "../../tensor/shape.js";
import type { Sketch } from "../sketch.js";
import {
  activations,
  block,
  drawSymbols,
  embedded,
  gelu,
  hiddenStates,
  layerNorm,
  learned,
  linear,
  paddingMask,
  projected,
  rmsNorm,
  silu,
  weightsFor,
  widthOf,
} from "./layers.js";

const BY_HEAD = [0, 2, 1, 3];
const BY_HEAD_TRANSPOSED = [0, 2, 3, 1];
const LAST_TWO_SWAPPED = [0, 1, 3, 2];

const splitHeads = (b: Sketch, x: Value, size: number, perm = BY_HEAD): Value =>
  b.op("Transpose", [b.op("Reshape", [x], { shape: [0, b.rng.chance(0.9) ? 0 : -1, widthOf(x) / size, size] })], {
    perm,
  });

function mergeHeads(b: Sketch, x: Value): Value {
  const byToken = b.op("Transpose", [x], { perm: BY_HEAD });
  return b.op("Reshape", [byToken], { shape: [0, 0, x.shape[1] * x.shape[3]] });
}

const headSizeFor = (b: Sketch, x: Value): number => widthOf(x) / b.rng.pick([1, 2, 2]);

const scaledScores = (b: Sketch, queries: Value, transposedKeys: Value): Value =>
  b.op("Div", [b.op("MatMul", [queries, transposedKeys]), Math.sqrt(widthOf(queries))]);

const attended = (b: Sketch, scores: Value, values: Value): Value =>
  mergeHeads(b, b.op("MatMul", [b.op("Softmax", [scores], { axis: b.rng.pick([3, 3, 3, 3, -1]) }), values]));

/**
 * Adds a negative number to the scores of padding. It may be distributed over 1 - mask and round every score at its own
 * size, so the usual -10000 is seldom tight.
 */
function withoutPadding(b: Sketch, scores: Value, symbols?: readonly string[]): Value {
  const mask = paddingMask(b, scores.shape[0], widthOf(scores), symbols);
  const spread = b.op("Unsqueeze", [b.op("Unsqueeze", [mask], { axes: [1] })], { axes: [2] });
  const padding = b.op("Sub", [1, cast(b, spread, scores.dtype)]);
  return b.op("Add", [scores, b.op("Mul", [padding, b.rng.pick([-20, -20, -50, -10000])])]);
}

/** Hides the keys that come after each query, where the queries are the last of the tokens. */
function causal(b: Sketch, scores: Value): Value {
  const [queries, keys] = scores.shape.slice(-2);
  const isSeen = range(queries * keys).map((at) => at % keys <= Math.floor(at / keys) + keys - queries);
  const [shape, hidden] = [[1, 1, queries, keys], b.rng.pick([-10000, -Infinity])];
  if (b.rng.chance(0.5)) return b.op("Where", [b.constant("bool", shape, isSeen.map(Number)), scores, hidden]);
  const bias = isSeen.map((seen) => (seen ? 0 : hidden));
  return b.op("Add", [scores, b.constant(scores.dtype, shape, bias)]);
}

export const bertAttention = block(
  (b, dtype) => {
    const symbols = drawSymbols(b);
    const x = layerNorm(b, hiddenStates(b, dtype, undefined, symbols));
    const [width, size] = [widthOf(x), headSizeFor(b, x)];
    const [queries, keys, values] = [BY_HEAD, BY_HEAD_TRANSPOSED, BY_HEAD].map((perm) =>
      splitHeads(b, linear(b, x, width), size, perm),
    );
    const context = attended(b, withoutPadding(b, scaledScores(b, queries, keys), symbols), values);
    return b.op("Add", [linear(b, context, width), x]);
  },
  ["float32"],
);

/** With no norm or projection around it, attention stays tight in float16 too. */
export const maskedAttention = block((b, dtype) => {
  const x = hiddenStates(b, dtype, 4);
  const size = headSizeFor(b, x);
  const memory = activations(b, dtype, x.shape.with(1, b.rng.between(1, 4)));
  const queries = b.op("Div", [splitHeads(b, x, size), Math.sqrt(size)]);
  const scores = b.op("MatMul", [queries, splitHeads(b, memory, size, BY_HEAD_TRANSPOSED)]);
  const isPadding = b.op("Equal", [paddingMask(b, x.shape[0], memory.shape[1]), 0]);
  const spread = b.op("Reshape", [isPadding], { shape: [x.shape[0], 1, 1, -1] });
  const hidden = b.op("Expand", [spread, b.op("Shape", [scores])]);
  return attended(b, b.op("Where", [hidden, -Infinity, scores]), splitHeads(b, memory, size));
});

/** GPT-2's linear layer, a Gemm on the flattened tokens. */
function flatLinear(b: Sketch, x: Value, width: number): Value {
  const operands = [weightsFor(b, x, [widthOf(x), width], widthOf(x)), learned(b, x.dtype, [width])];
  const rows = b.op("Gemm", [b.op("Reshape", [x], { shape: [-1, widthOf(x)] }), ...operands]);
  return b.op("Reshape", [rows], { shape: x.shape.with(-1, width) });
}

const pastLength = (b: Sketch): number => (b.has("empty") ? 0 : b.rng.between(1, 3));

export const gpt2Attention = block(
  (b, dtype) => {
    const x = hiddenStates(b, dtype);
    const [width, size] = [widthOf(x), headSizeFor(b, x)];
    const packed = flatLinear(b, layerNorm(b, x), 3 * width);
    const [queries, ...fresh] = b
      .add("Split", node([packed], { axis: 2, split: [width, width, width] }, 3))
      .map((part) => splitHeads(b, part, size));
    const past = b.rng.chance(0.7) && activations(b, dtype, [2, ...queries.shape.with(2, pastLength(b))]);
    const [keys, values] = fresh.map((part, at) =>
      past ? b.op("Concat", [b.op("Gather", [past, b.constant("int64", [], [at])]), part], { axis: -2 }) : part,
    );
    const present = [keys, values].map((part) => b.op("Unsqueeze", [part], { axes: [0] }));
    b.op("Concat", present, { axis: 0 });
    const scores = causal(b, scaledScores(b, queries, b.op("Transpose", [keys], { perm: LAST_TWO_SWAPPED })));
    const context = attended(b, b.rng.chance(0.4) ? withoutPadding(b, scores) : scores, values);
    return b.op("Add", [x, flatLinear(b, context, width)]);
  },
  ["float32"],
);

function rotated(b: Sketch, x: Value, [cos, sin]: readonly Value[]): Value {
  const half = (start: number, end: number): Value => b.op("Slice", [x], { starts: [start], ends: [end], axes: [3] });
  const middle = widthOf(x) / 2;
  const turned = b.op("Concat", [b.op("Neg", [half(middle, 2 ** 63)]), half(0, middle)], { axis: -1 });
  return b.op("Add", [b.op("Mul", [x, cos]), b.op("Mul", [turned, sin])]);
}

function repeatedHeads(b: Sketch, x: Value, times: number): Value {
  if (times === 1) return x;
  const copies = b.op("Expand", [b.op("Unsqueeze", [x], { axes: [2] })], { shape: x.shape.toSpliced(2, 0, times) });
  return b.op("Reshape", [copies], { shape: x.shape.with(1, x.shape[1] * times) });
}

export const llamaAttention = block(
  (b, dtype) => {
    const x = hiddenStates(b, dtype, 4);
    const [size, groups, sharing, past] = [b.rng.pick([2, 4]), b.rng.between(1, 2), b.rng.between(1, 2), pastLength(b)];
    const normalized = rmsNorm(b, x);
    const [queries, freshKeys, freshValues] = [groups * sharing, groups, groups].map((heads) =>
      splitHeads(b, projected(b, normalized, heads * size), size),
    );
    const angles = range(x.shape[1]).flatMap((token) =>
      range(size).map((at) => (past + token) / 10 ** (at % (size / 2))),
    );
    const tables = [Math.cos, Math.sin].map((wave) => b.constant(dtype, [1, 1, x.shape[1], size], angles.map(wave)));
    const [keys, values] = [rotated(b, freshKeys, tables), freshValues].map((fresh) => {
      const present = b.op("Concat", [activations(b, dtype, fresh.shape.with(2, past)), fresh], { axis: -2 });
      b.op("Identity", [present]);
      return repeatedHeads(b, present, sharing);
    });
    const scores = scaledScores(b, rotated(b, queries, tables), b.op("Transpose", [keys], { perm: LAST_TWO_SWAPPED }));
    return b.op("Add", [x, projected(b, attended(b, causal(b, scores), values), widthOf(x))]);
  },
  ["float32"],
);

export const embeddings = block(embedded);

export const feedForward = block(
  (b, dtype) => {
    const x = hiddenStates(b, dtype, undefined, drawSymbols(b));
    const inner = gelu(b, linear(b, x, b.rng.pick([4, 8, 9])));
    return layerNorm(b, b.op("Add", [linear(b, inner, widthOf(x)), x]));
  },
  ["float32"],
);

export const gatedMlp = block((b, dtype) => {
  const x = hiddenStates(b, dtype, 4, drawSymbols(b));
  const [normalized, width] = [dtype === "float16" ? x : rmsNorm(b, x), b.rng.pick([2, 4, 6])];
  const [gate, up] = b.rng.chance(0.5)
    ? b.add("Split", node([projected(b, normalized, 2 * width)], { axis: -1, split: [width, width] }, 2))
    : range(2).map(() => projected(b, normalized, width));
  return b.op("Add", [x, projected(b, b.op("Mul", [b.rng.pick([silu, silu, gelu])(b, gate), up]), widthOf(x))]);
});

/** A model that was converted to float16 keeps its float32 inputs. */
export const convertedNorm = block((b, dtype) =>
  b.rng.pick([layerNorm, rmsNorm])(b, cast(b, hiddenStates(b, dtype), "float16")),
);
