// The attention of today's decoders: rotary positions, shared heads, and a cache that each sequence fills to its own length.
import { copyOf, type Envelope, setAnything } from "../../tensor/envelope.js";
import { range, sameShape, sizeOf } from "../../tensor/shape.js";
import { attend, mergeHeads, rotated, splitHeads } from "../attention-parts.js";
import type { Composed, Composer } from "../composition.js";
import { type Draft, node, type Value } from "../draft.js";
import { type Call, defined, demand, exactNumbers } from "../operator.js";
import { cast, concatenated, counting, demandShape, filled, isWithin, reshapedTo, sliced } from "../parts.js";
import { demandBiasShape, drawBias, KEYS, scaleOf } from "./attention.js";

/** `positions` is [batch or 1, tokens], and indexes the tables of cosines and sines. */
function rotatedAt(b: Composer, x: Value, positions: Value, tables: readonly Value[], interleaved: boolean): Value {
  const [longest, pairs] = tables[0].shape;
  defined(isWithin(positions, 0, longest - 1), "a position is outside the tables");
  const [cos, sin] = tables.map((table) => {
    demandShape(table, [longest, pairs], "a table");
    return reshapedTo(b, b.op("Gather", [table, positions]), [positions.shape[0], 1, x.shape[2], pairs]);
  });
  return rotated(b, x, cos, sin, interleaved);
}

const drawTables = (draft: Draft, x: Value, longest: number, pairs: number): Value[] =>
  range(2).map(() => draft.weights(x.dtype, [longest, pairs], [-1, 1]));

export const RotaryEmbedding: Composed = {
  takes: { ranks: [3, 4] },
  parameters: ["position_ids"],
  body(b, call, [x, ids, ...tables]) {
    demand(call.number("scale", 1) === 1 && !call.flag("is_packed_batching"), "a scale, or packed batches");
    const [stated, part, turned] = [
      call.number("num_heads", 0),
      call.number("rotary_embedding_dim", 0),
      2 * tables[0].shape[1],
    ];
    demand(sizeOf(x.shape) > 0 && (part === 0 || stated > 0), "rotary_embedding_dim needs num_heads");
    const heads = x.shape.length === 4 ? x : splitHeads(b, x, stated || x.shape[2] / turned);
    const [batch, count, tokens, size] = heads.shape;
    demand(turned === (part || size) && (stated || count) === count, "the tables or num_heads don't fit the heads");
    demand(tokens <= tables[0].shape[0], "there are more tokens than the tables have rows");
    const isOffset = sameShape(ids.shape, [1]);
    if (!isOffset) demandShape(ids, [batch, tokens], "position_ids");
    const positions = isOffset ? b.op("Add", [counting(b, [1, tokens]), ids]) : ids;
    const result = rotatedAt(b, heads, positions, tables, call.flag("interleaved"));
    return x.shape.length === 4 ? result : mergeHeads(b, result);
  },
  draw(draft, subject) {
    const { rng } = draft;
    const [size, isSplit] = [rng.pick([2, 4, 4, 6, 8, 16, 18]), subject.shape.length === 4];
    const [batch, tokens, width] = [subject.shape[0], ...subject.shape.slice(-2)];
    const fits = isSplit ? width === size : width % size === 0;
    const x = fits
      ? subject
      : draft.operand(subject.dtype, subject.shape.with(-1, isSplit ? size : size * rng.between(1, 2)));
    const heads = isSplit ? x.shape[1] : x.shape[2] / size;
    const [part, longest] = [rng.chance(0.3) ? 2 * rng.between(1, size / 2) : undefined, tokens + rng.below(4)];
    const positions = range(batch * tokens).map(() => rng.below(longest));
    const ids = rng.chance(0.3)
      ? draft.given("int64", [1], [rng.between(0, longest - tokens)])
      : draft.given("int64", [batch, tokens], positions);
    return node([x, ids, ...drawTables(draft, x, longest, (part ?? size) / 2)], {
      num_heads: part ? heads : rng.maybe(heads),
      rotary_embedding_dim: part,
      interleaved: rng.maybe(0, 1, 1),
    });
  },
};

/** Leaves open the tokens of each sequence from its length on. */
function openPast(lengths: readonly number[]): (x: Envelope) => Envelope {
  return (x) => {
    const [, heads, tokens, size] = x.shape;
    const out = copyOf(x);
    for (let i = 0; i < out.lo.length; i++)
      if (Math.floor(i / size) % tokens >= lengths[Math.floor(i / (heads * tokens * size))]) setAnything(out, i);
    return out;
  };
}

/** A cache of `capacity` tokens: the first `starts` of each sequence's past, and then the fresh ones. */
function appended(b: Composer, past: Value | undefined, fresh: Value, starts: Value, capacity: number): Value {
  const [stored, tokens] = [past?.shape[2] ?? 0, fresh.shape[2]];
  const slots = counting(b, [capacity, 1]);
  const freshSlots = b.op("Min", [b.op("Sub", [b.op("Add", [slots, stored]), starts]), stored + tokens - 1]);
  const sources = b.op("Where", [b.op("Less", [slots, starts]), slots, freshSlots]);
  const all = concatenated(b, past ? [past, fresh] : [fresh], 2);
  return b.op("GatherElements", [all, b.op("Expand", [sources], { shape: fresh.shape.with(2, capacity) })], {
    axis: 2,
  });
}

function headsOf(b: Composer, call: Call, [q, k, v]: readonly Value[]): Value[] {
  const [heads, shared] = [call.number("num_heads"), call.number("kv_num_heads")];
  demand(!k === !v, "it takes both the keys and the values, or neither");
  if (k) return [splitHeads(b, q, heads), splitHeads(b, k, shared), splitHeads(b, v, shared)];
  const packed = splitHeads(b, q, heads + 2 * shared);
  const ends = [0, heads, heads + shared, heads + 2 * shared];
  return range(3).map((at) => sliced(b, packed, 1, ends[at], ends[at + 1]));
}

export const GroupQueryAttention: Composed = {
  takes: { ranks: [3, 3] },
  parameters: ["seqlens_k", "total_sequence_length", "position_ids"],
  rigid: ["total_sequence_length"],
  body(b, call, operands) {
    const [pastKey, pastValue, lasts, , cos, sin, ids, givenBias, sinks, ...unmodelled] = operands.slice(3);
    demand(
      !unmodelled.some(Boolean) &&
        ["k_quant_type", "v_quant_type"].every((name) => call.attribute(name) === "NONE") &&
        !["sliding_window_cache", "qk_output", "kv_cache_bit_width"].some((name) => call.flag(name)),
      "a quantized or windowed cache, normalized queries, or the qk output",
    );
    const [plainQuery, plainKey, freshValue] = headsOf(b, call, operands);
    const [batch, heads, tokens, size] = plainQuery.shape;
    const [total, stored, rotates] = [
      call.number("total_sequence_length"),
      pastKey?.shape[2] ?? 0,
      call.flag("do_rotary"),
    ];
    demand(batch * tokens * size > 0 && size % (rotates ? 16 : 8) === 0, "a head size that kernels don't take");
    for (const fresh of [plainKey, freshValue])
      demandShape(fresh, [batch, fresh.shape[1], tokens, size], "key and value");
    demand(!pastKey === !pastValue && call.node.outputs.filter(Boolean).length === 3, "half of a cache");
    for (const past of [pastKey, pastValue]) demandShape(past, plainKey.shape.with(2, stored), "the past");
    demand(sizeOf(lasts.shape) === batch && lasts.shape[0] === batch, "seqlens_k needs one element a sequence");
    const lengths = exactNumbers(lasts.envelope, "seqlens_k").map((last) => last + 1);
    const isPrompt = total === tokens;
    demand(isPrompt || tokens === 1 || batch === 1, "several tokens for each of several caches");
    demand(total <= stored || total === stored + tokens, "a cache that is neither a buffer with room nor full");
    defined(
      Math.max(...lengths) === total &&
        lengths.every((length) => (isPrompt ? length > 0 : length >= tokens && length - tokens <= stored)),
      "the lengths don't fit the tokens and the cache",
    );

    const ends = b.op("Add", [reshapedTo(b, cast(b, lasts, "int64"), [batch, 1, 1, 1]), 1]);
    const starts = isPrompt ? filled(b, "int64", ends.shape, 0) : b.op("Sub", [ends, tokens]);
    const places = b.op("Add", [starts, counting(b, [tokens, 1])]);
    demand(rotates === Boolean(cos && sin) && (rotates || !(cos || sin || ids)), "tables and do_rotary go together");
    demand(!cos || (cos.shape[0] >= total && cos.shape[1] % 8 === 0), "tables that kernels don't take");
    demandShape(ids, [batch, tokens], "position_ids");
    // Of a prompt's position_ids, only the first counts.
    const positions =
      ids && isPrompt
        ? b.op("Add", [sliced(b, reshapedTo(b, ids, [-1]), 0, 0, 1), counting(b, [1, tokens])])
        : (ids ?? reshapedTo(b, places, [batch, tokens]));
    const [query, freshKey] = [plainQuery, plainKey].map((x) =>
      rotates ? rotatedAt(b, x, positions, [cos, sin], call.flag("rotary_interleaved")) : x,
    );
    const capacity = Math.max(total, stored);
    const cache = [
      appended(b, pastKey, freshKey, starts, capacity),
      appended(b, pastValue, freshValue, starts, capacity),
    ];

    const [columns, window, isCausal] = [counting(b, [total]), call.number("local_window_size"), call.flag("causal")];
    demand(window === -1 || (window > 0 && isCausal), "a window that is empty, or not causal");
    const limit = isCausal ? b.op("Add", [places, 1]) : ends;
    let visible = b.op("Less", [columns, limit]);
    if (window > 0) visible = b.op("And", [visible, b.op("Greater", [columns, b.op("Sub", [places, window])])]);
    const scores = [batch, heads, tokens, total];
    demandBiasShape(givenBias, scores);
    let bias = b.op("Where", [visible, givenBias ?? b.constant(query.dtype, [], [0]), -Infinity]);
    let [key, value] = cache.map((own) => sliced(b, own, 2, 0, total));
    if (sinks || call.number("smooth_softmax") === 1) {
      // A sink is one more key, with a score of its own and a value of zero.
      demandShape(sinks, [heads], "head_sink");
      const sunk = reshapedTo(b, sinks ?? filled(b, query.dtype, [heads], 0), [heads, 1, 1]);
      bias = concatenated(
        b,
        [b.op("Expand", [bias], { shape: scores }), b.op("Expand", [sunk], { shape: scores.with(3, 1) })],
        3,
      );
      [key, value] = [key, value].map((own) =>
        concatenated(b, [own, filled(b, own.dtype, own.shape.with(2, 1), 0)], 2),
      );
    }
    const softcap = call.number("softcap", 0);
    demand(softcap >= 0, "a negative cap");
    const { output } = attend(b, query, key, value, { scale: scaleOf(call), softcap, bias });
    const padded = (x: Value): Value => b.allowing(x, openPast(lengths));
    return [mergeHeads(b, padded(output)), ...cache.map(padded)];
  },
  draw(draft, subject) {
    const { rng } = draft;
    const { dtype } = subject;
    const [rotates, isPacked, shared] = [rng.chance(0.3), rng.chance(0.25), rng.pick([1, 1, 2])];
    const [size, heads] = [rotates ? 16 : 8, shared * rng.pick([1, 2, 2, 3])];
    const stored = rng.chance(0.5) ? rng.between(1, 4) : 0;
    const tokens = stored > 0 && rng.chance(0.6) ? 1 : rng.between(1, 5);
    const batch = stored > 0 && tokens > 1 ? 1 : rng.pick([1, 1, 2]);
    const total = stored + tokens;
    const lasts = range(batch).map((at) => total - 1 - (at > 0 && stored > 0 && rng.chance(0.5) ? 1 : 0));
    const sequence = (count: number): Value => draft.operand(dtype, [batch, tokens, count * size], KEYS);
    const past = (): Value | undefined =>
      stored > 0 ? draft.operand(dtype, [batch, shared, stored, size], KEYS) : undefined;
    const offset = rng.below(3);
    const positions = lasts.flatMap((last) => range(tokens).map((at) => offset + last + 1 - tokens + at));
    return node(
      [
        ...(isPacked ? [sequence(heads + 2 * shared), undefined, undefined] : [heads, shared, shared].map(sequence)),
        past(),
        past(),
        draft.given("int32", [batch], lasts),
        draft.constant("int32", rng.pick([[], [1]]), [total]),
        ...(rotates ? drawTables(draft, subject, total + offset, 8) : [undefined, undefined]),
        rotates && rng.chance(0.3) ? draft.given("int64", [batch, tokens], positions) : undefined,
        drawBias(draft, subject, [batch, heads, tokens, total]),
        rng.chance(0.1) ? draft.weights(dtype, [heads]) : undefined,
      ],
      {
        num_heads: heads,
        kv_num_heads: shared,
        scale: rng.maybe(1, 0.25, 0.1),
        softcap: rng.chance(0.2) ? rng.pick([1, 2, 30]) : undefined,
        smooth_softmax: rng.chance(0.1) ? 1 : undefined,
        local_window_size: rng.maybe(1, 2, 3, -1),
        do_rotary: rotates ? 1 : undefined,
        rotary_interleaved: rotates ? rng.maybe(0, 1, 1) : undefined,
      },
      3,
    );
  },
};
