// Attention over a whole sequence, against the ways in which a model decodes it with a cache.
import { splitHeads } from "../../ops/attention-parts.js";
import { node, type Value } from "../../ops/draft.js";
import type { Call } from "../../ops/operator.js";
import { concatenated, filled, indices, sliced } from "../../ops/parts.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";
import type { Rewrite } from "./rewrite.js";

/** Replaces the first result of an Attention whose keys aren't in an outside cache yet. */
const ofAttention = (when: string, replace: (b: Sketch, call: Call, operands: Value[]) => Value): Rewrite => ({
  preserves: "reals",
  when,
  ops: ["Attention"],
  apply(b, site) {
    const [call, operands] = [site.callOf(site.producer!), site.operandsOf(site.producer!)];
    need(call.node.outputs[0] === site.value.name && !call.operand("nonpad_kv_seqlen"));
    return replace(b, call, operands);
  },
});

/** The same axis in both layouts: [batch, tokens, hidden] and [batch, heads, tokens, size]. */
const TOKENS = -2;

const tokensOf = (x: Value): number => x.shape.at(TOKENS)!;

const isPositional = (call: Call): boolean =>
  call.flag("is_causal") || ["left_window_size", "right_window_size"].some((name) => call.number(name, -1) >= 0);

/** The first keys and values, in the layout of a cache. */
const cacheOf = (b: Sketch, call: Call, operands: readonly Value[], count: number): Value[] =>
  operands.map((x) =>
    sliced(b, x.shape.length === 3 ? splitHeads(b, x, call.number("kv_num_heads")) : x, TOKENS, 0, count),
  );

/** A prompt, and then the remaining tokens with the prompt's keys and values as their past. */
export const attendInSteps = ofAttention("causal", (b, call, [query, key, value, mask, ...past]) => {
  const [queries, keys] = [tokensOf(query), tokensOf(key)];
  const earlier = past[0] ? tokensOf(past[0]) : 0;
  const last = Math.min(queries, keys) - 1;
  need(call.flag("is_causal") && last > 0 && (!mask || mask.shape.at(-1) === earlier + keys));
  const cut = b.rng.chance(0.6) ? last : b.rng.between(1, last);
  const whole = mask && b.op("Expand", [mask], { shape: [queries, earlier + keys] });
  const step = (from: number, to: number, cache: readonly Value[]): Value[] => {
    const tokens = [query, key, value].map((x) => sliced(b, x, TOKENS, from, to));
    const own = whole && sliced(b, sliced(b, whole, TOKENS, from, to), -1, 0, earlier + to);
    // The spec has past and present only together.
    return b.add("Attention", node([...tokens, own, ...cache], call.node.attrs, cache[0] ? 3 : 1));
  };
  const [prompt, ...present] = step(0, cut, past);
  const [rest] = step(cut, Math.max(queries, keys), past[0] ? present : cacheOf(b, call, [key, value], cut));
  return concatenated(b, [prompt, rest], TOKENS);
});

export const keysAsPast = ofAttention(
  "no past, and no limit by position",
  (b, call, [query, key, value, mask, past]) => {
    need(!past && !isPositional(call) && tokensOf(key) > 1);
    const cut = b.rng.between(1, tokensOf(key) - 1);
    const fresh = [key, value].map((x) => sliced(b, x, TOKENS, cut, tokensOf(key)));
    return b.add(
      "Attention",
      node([query, ...fresh, mask, ...cacheOf(b, call, [key, value], cut)], call.node.attrs, 3),
    )[0];
  },
);

/** The keys and values are written into buffers with room to spare, and Attention is told how much is in use. */
export const attendFromBuffers = ofAttention(
  "no past and no mask, and with a limit by position as many queries as keys",
  (b, call, [query, key, value, mask, past]) => {
    const keys = tokensOf(key);
    need(!past && !mask && (!isPositional(call) || tokensOf(query) === keys));
    const capacity = keys + b.rng.between(1, 3);
    const buffers = [key, value].map((x) =>
      b.op("TensorScatter", [filled(b, x.dtype, x.shape.with(TOKENS, capacity), 1), x]),
    );
    const nonpad_kv_seqlen = indices(b, Array<number>(query.shape[0]).fill(keys));
    return b.op("Attention", [query, ...buffers], { ...call.node.attrs, nonpad_kv_seqlen });
  },
);
