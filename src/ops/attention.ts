import { isFloat, TYPES } from "../tensor/dtype.js";
import { range, type Shape, sizeOf } from "../tensor/shape.js";
import { attend, mergeHeads, rotated, splitHeads } from "./attention-parts.js";
import type { Composed, Composer } from "./composition.js";
import { divisorOf, type Draft, node, type Span, type Value } from "./draft.js";
import { type Call, defined, demand } from "./operator.js";
import { concatenated, counting, demandShape, filled, isWithin, reshapedTo } from "./parts.js";

/** Small enough that the softmax doesn't single out one key. */
const KEYS: Span = [-1, 1];

/** The bools that say which keys each query may see by position alone. */
function positionalLimits(
  b: Composer,
  call: Call,
  queries: number,
  keys: number,
  past: number,
  valid?: Value,
): Value[] {
  const [left, right] = ["left_window_size", "right_window_size"].map((name) => call.number(name, -1));
  demand(left >= -1 && right >= -1, "a window's size is negative");
  const ahead = call.flag("is_causal") ? 0 : right;
  if (!valid && left < 0 && ahead < 0) return [];
  const columns = counting(b, [keys]);
  const lengths = valid && reshapedTo(b, valid, [valid.shape[0], 1, 1, 1]);
  const positions = b.op("Add", [counting(b, [queries, 1]), lengths ? b.op("Sub", [lengths, queries]) : past]);
  return [
    ...(lengths ? [b.op("Less", [columns, lengths])] : []),
    ...(ahead >= 0 ? [b.op("Less", [columns, b.op("Add", [positions, Math.min(ahead, keys + queries) + 1])])] : []),
    ...(left >= 0 ? [b.op("Greater", [columns, b.op("Sub", [positions, Math.min(left, keys + queries) + 1])])] : []),
  ];
}

/** From opset 24, a mask that is too short hides the last keys. */
function paddedMask(b: Composer, call: Call, mask: Value, keys: number): Value {
  const missing = keys - (mask.shape.at(-1) ?? keys);
  if (missing <= 0 || (call.signature.since < 24 && mask.shape.at(-1) !== 1)) return mask;
  const padding = filled(b, mask.dtype, mask.shape.with(-1, missing), mask.dtype === "bool" ? 0 : -Infinity);
  const padded = (): Value => concatenated(b, [mask, padding], -1);
  // A single column broadcasts by the text, and is padded by the reference.
  return mask.shape.at(-1) === 1 ? b.either(padded, () => b.op("Expand", [mask], { shape: [keys] })) : padded();
}

/** One token at a time is how a model decodes, and kernels have paths of their own for it. */
function drawTokens(draft: Draft, x: Value, axis: number): Value {
  return x.shape[axis] > 1 && draft.rng.chance(0.2) ? draft.operand(x.dtype, x.shape.with(axis, 1)) : x;
}

function drawMask(draft: Draft, x: Value, scores: Shape, least: number): Value {
  const { rng } = draft;
  const [queries, keys] = scores.slice(2);
  const lead = scores.slice(rng.below(3), 2).map((dim) => rng.pick([1, dim]));
  const length = draft.opset >= 24 && rng.chance(0.08) ? rng.between(Math.min(least, keys), keys) : keys;
  const shape = [...lead, rng.chance(0.92) ? queries : 1, length];
  const shown = range(sizeOf(shape)).map(() => rng.chance(0.75));
  if (rng.chance(0.45)) return draft.given("bool", shape, shown.map(Number));
  if (rng.chance(0.5)) return draft.operand(x.dtype, shape);
  const hidden = rng.pick([-Infinity, -10000]);
  return draft.given(
    x.dtype,
    shape,
    shown.map((is) => (is ? 0 : hidden)),
  );
}

export const Attention: Composed = {
  parameters: ["nonpad_kv_seqlen"],
  takes: { ranks: [3, 4] },
  body(b, call, [q, k, v, given, pastKey, pastValue, valid]) {
    const packed = q.shape.length === 3;
    const counts = ["q_num_heads", "kv_num_heads", "kv_num_heads"];
    const [query, newKey, newValue] = [q, k, v].map((x, at) =>
      packed ? splitHeads(b, x, call.number(counts[at])) : x,
    );
    demand(
      [query, newKey, newValue].every(
        ({ shape }, at) => shape.length === 4 && shape[1] === call.number(counts[at], shape[1]),
      ),
      "the queries, keys and values must all have rank 3 or 4, and the stated heads",
    );
    demand(
      packed || call.signature.since < 25 || counts.every((name) => call.attribute(name) === undefined),
      "since opset 25, only operands of rank 3 come with a count of heads",
    );
    demand(
      !pastKey === !pastValue && !(pastKey && valid),
      "it takes both past operands, or the keys' counts, or neither",
    );
    demand(newKey.shape[2] === newValue.shape[2], "there must be as many new values as new keys");
    const key = pastKey ? concatenated(b, [pastKey, newKey], 2) : newKey;
    const value = pastValue ? concatenated(b, [pastValue, newValue], 2) : newValue;
    const [queries, keys] = [query.shape[2], key.shape[2]];
    demandShape(valid, [q.shape[0]], "nonpad_kv_seqlen");
    defined(
      [query, key, value].every(({ shape }) => sizeOf(shape) > 0),
      "the spec's own function body fails on an empty tensor",
    );
    defined(!given || given.dtype === "bool" || given.dtype === q.dtype, "the mask is neither bool nor of Q's type");
    defined(
      !valid || isWithin(valid, 0, Math.min(keys, given?.shape.at(-1) ?? keys)),
      "it counts more keys than there are",
    );
    defined(call.number("softcap") >= 0 && call.number("scale", 1) > 0, "a negative cap, or a scale with no root");
    const softmaxType = call.dtype("softmax_precision", q.dtype);
    demand(isFloat(softmaxType), "softmax_precision must be a float type");
    const mask = given && paddedMask(b, call, given, keys);
    const limits = positionalLimits(b, call, queries, keys, keys - newKey.shape[2], valid);
    if (mask?.dtype === "bool") limits.push(mask);
    const { scores, capped, biased, weights, output } = attend(b, query, key, value, {
      scale: call.attribute("scale") as number | undefined,
      softcap: call.number("softcap"),
      bias: mask?.dtype === "bool" ? undefined : mask,
      visible: limits.length > 0 ? limits.reduce((all, limit) => b.op("And", [all, limit])) : undefined,
      softmaxType,
      zeroWhenBlind: true,
    });
    const stage = [scores, capped, biased, weights][call.number("qk_matmul_output_mode")];
    demand(stage, "qk_matmul_output_mode is out of range");
    return [packed ? mergeHeads(b, output) : output, key, value, stage];
  },
  draw(draft, x) {
    const { rng } = draft;
    const packed = x.shape.length === 3;
    const query = drawTokens(draft, x, x.shape.length - 2);
    const [batch, queries] = [x.shape[0], query.shape.at(-2)!];
    const heads = packed ? divisorOf(draft, x.shape[2]) : x.shape[1];
    const [shared, size] = [rng.chance(0.5) ? heads : divisorOf(draft, heads), x.shape.at(-1)! / (packed ? heads : 1)];
    const [fresh, valueSize] = [rng.chance(0.4) ? queries : draft.dim(), rng.chance(0.7) ? size : draft.dim()];
    const cache = rng.pick(["none", "none", "none", "past", "past", draft.opset >= 24 ? "outside" : "none"]);
    const past = cache === "past" ? draft.dim() : 0;
    const tokens = (width: number, span?: Span): Value =>
      draft.operand(x.dtype, packed ? [batch, fresh, shared * width] : [batch, shared, fresh, width], span);
    const earlier = (width: number, span?: Span): Value | undefined =>
      cache === "past" ? draft.operand(x.dtype, [batch, shared, past, width], span) : undefined;
    const counts = cache === "outside" ? range(batch).map(() => rng.between(1, fresh)) : undefined;
    const scores = [batch, heads, queries, past + fresh];
    const outputs = rng.chance(0.25) ? 4 : cache === "past" ? 3 : 1;
    const is_causal = rng.maybe(1, 1, 1, 0);
    const drawn = node(
      [
        query,
        tokens(size, KEYS),
        tokens(valueSize),
        rng.chance(0.4) ? drawMask(draft, x, scores, Math.max(2, ...(counts ?? []))) : undefined,
        earlier(size, KEYS),
        earlier(valueSize),
        counts && draft.given("int64", [batch], counts),
      ],
      {
        is_causal,
        q_num_heads: packed ? heads : undefined,
        kv_num_heads: packed ? shared : undefined,
        scale: rng.maybe(1, 0.25, 0.1),
        softcap: rng.chance(0.2) ? rng.pick([1, 2, 30]) : undefined,
        softmax_precision: rng.chance(0.15) ? TYPES[rng.chance(0.5) ? "float32" : x.dtype].code : undefined,
        qk_matmul_output_mode: outputs === 4 ? rng.maybe(0, 1, 2, 3) : undefined,
        left_window_size: rng.chance(0.12) ? rng.below(3) : undefined,
        right_window_size: !is_causal && rng.chance(0.12) ? rng.below(3) : undefined,
      },
      outputs,
    );
    // The spec has past and present only together.
    return cache === "past" ? drawn : { ...drawn, omitted: [1, 2] };
  },
};

export const RotaryEmbedding: Composed = {
  parameters: ["position_ids"],
  takes: { ranks: [3, 4] },
  body(b, call, [x, cosines, sines, positions]) {
    const packed = x.shape.length === 3;
    const heads = packed ? splitHeads(b, x, call.number("num_heads")) : x;
    demand(heads.shape.length === 4, "it takes rank 3 or 4");
    const [batch, , tokens, size] = heads.shape;
    const pairs = (call.number("rotary_embedding_dim") || size) / 2;
    demand(Number.isInteger(pairs) && size % 2 === 0, "the head size and the rotated part must be even");
    demandShape(positions, [batch, tokens], "position_ids");
    defined(!positions || isWithin(positions, 0, Infinity), "a position is negative");
    const [cos, sin] = [cosines, sines].map((cache) => {
      demandShape(cache, positions ? [cosines.shape[0], pairs] : [batch, tokens, pairs], "a cache");
      return reshapedTo(b, positions ? b.op("Gather", [cache, positions]) : cache, [batch, 1, tokens, pairs]);
    });
    const result = rotated(b, heads, cos, sin, call.flag("interleaved"));
    return packed ? mergeHeads(b, result) : result;
  },
  draw(draft, subject) {
    const { rng } = draft;
    const width = subject.shape.at(-1)!;
    const x = width % 2 === 0 ? subject : draft.operand(subject.dtype, subject.shape.with(-1, 2 * width));
    const num_heads = x.shape.length === 3 ? divisorOf(draft, x.shape[2] / 2) : undefined;
    const [batch, tokens, size] = [x.shape[0], x.shape.at(-2)!, x.shape.at(-1)! / (num_heads ?? 1)];
    const rotary_embedding_dim = rng.chance(0.4) ? 2 * rng.between(1, size / 2) : undefined;
    const [pairs, longest] = [(rotary_embedding_dim ?? size) / 2, tokens + rng.below(4)];
    const positions = rng.chance(0.6) ? range(batch * tokens).map(() => rng.below(longest)) : undefined;
    const cache = (): Value => draft.weights(x.dtype, positions ? [longest, pairs] : [batch, tokens, pairs], [-1, 1]);
    return node([x, cache(), cache(), positions && draft.given("int64", [batch, tokens], positions)], {
      num_heads,
      rotary_embedding_dim,
      interleaved: rng.maybe(0, 1, 1),
    });
  },
};

export const TensorScatter: Composed = {
  parameters: ["write_indices"],
  takes: { ranks: [2, 5] },
  body(b, call, [cache, update, starts]) {
    const axis = call.axis();
    const [capacity, length] = [cache.shape[axis], update.shape[axis]];
    demand(axis > 0 && length <= capacity, "the update must fit along an axis other than the first");
    demandShape(update, cache.shape.with(axis, length), "update");
    demandShape(starts, [cache.shape[0]], "write_indices");
    const circular = call.choice("mode", ["linear", "circular"]) === "circular";
    defined(!starts || isWithin(starts, 0, circular ? Infinity : capacity - length), "it writes outside the cache");
    const ones = cache.shape.map(() => 1);
    let places = counting(b, ones.with(axis, length));
    if (starts) places = b.op("Add", [places, reshapedTo(b, starts, ones.with(0, cache.shape[0]))]);
    if (circular && capacity > 0) places = b.op("Mod", [places, capacity]);
    return b.op("ScatterElements", [cache, b.op("Expand", [places], { shape: update.shape }), update], { axis });
  },
  draw(draft, x) {
    const { rng } = draft;
    const rank = x.shape.length;
    const axis = rank > 2 && rng.chance(0.5) ? undefined : draft.spelled(rng.between(1, rank - 1), rank);
    const [capacity, mode] = [x.shape.at(axis ?? -2)!, rng.maybe("linear", "circular", "circular")];
    const length = rng.between(Math.min(1, capacity), capacity);
    const starts = range(x.shape[0]).map(() => rng.between(0, mode === "circular" ? 2 * capacity : capacity - length));
    return node(
      [
        x,
        draft.operand(x.dtype, x.shape.with(axis ?? -2, length)),
        rng.chance(0.8) ? draft.given("int64", [starts.length], starts) : undefined,
      ],
      { axis, mode },
    );
  },
};
