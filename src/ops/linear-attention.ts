// The two halves of a linear-attention layer. Each hands a state on to its next call.
import { range } from "../tensor/shape.js";
import { mergeHeads, repeatHeads, splitHeads } from "./attention-parts.js";
import type { Composed } from "./composition.js";
import { divisorOf, node, type Value } from "./draft.js";
import { demand } from "./operator.js";
import { cast, concatenated, demandShape, filled, sliced, stacked, swapLastAxes, widened } from "./parts.js";

const RULES = ["gated_delta", "linear", "gated", "delta"] as const;

export const LinearAttention: Composed = {
  takes: { ranks: [3, 3] },
  body(b, call, [q, k, v, past, decay, beta]) {
    const rule = call.choice("update_rule", RULES);
    demand(
      !decay !== rule.includes("gated") && !beta !== rule.includes("delta"),
      "decay and beta don't fit the update rule",
    );
    const [queryHeads, keyHeads] = [call.number("q_num_heads"), call.number("kv_num_heads")];
    demand(
      call.number("v_num_heads", 0) === 0 || queryHeads === keyHeads,
      "v_num_heads needs as many query heads as key heads",
    );
    const heads = call.number("v_num_heads", 0) || keyHeads;
    const split = (x: Value, count: number): Value => splitHeads(b, widened(b, x), count);
    const query = repeatHeads(b, split(q, queryHeads), Math.max(heads, queryHeads));
    const [key, value] = [repeatHeads(b, split(k, keyHeads), heads), split(v, heads)];
    const [[batch, readers, tokens, size], width] = [query.shape, value.shape[3]];
    demand(size > 0 && width > 0, "a head is empty");
    demandShape(k, [batch, tokens, keyHeads * size], "key");
    demandShape(v, [batch, tokens, heads * width], "value");
    demandShape(past, [batch, heads, size, width], "past_state");
    demandShape(decay, [batch, tokens, decay?.shape[2] === heads ? heads : heads * size], "decay");
    demandShape(beta, [batch, tokens, beta?.shape[2] === 1 ? 1 : heads], "beta");
    const [gates, rates] = [decay && b.op("Exp", [split(decay, heads)]), beta && split(beta, beta.shape[2])];
    let state = past ? widened(b, past) : filled(b, query.dtype, [batch, heads, size, width], 0);
    const states: Value[] = [];
    const reads = range(tokens).map((time) => {
      const row = (x: Value): Value => sliced(b, x, 2, time, time + 1);
      if (gates) state = b.op("Mul", [state, swapLastAxes(b, row(gates))]);
      const news = rates
        ? b.op("Mul", [b.op("Sub", [row(value), b.op("MatMul", [row(key), state])]), row(rates)])
        : row(value);
      state = b.op("Add", [state, b.op("Mul", [swapLastAxes(b, row(key)), news])]);
      if (call.node.outputs.length > 2) states.push(state);
      return b.op("MatMul", [row(query), repeatHeads(b, state, readers)]);
    });
    const all = tokens > 0 ? concatenated(b, reads, 2) : filled(b, query.dtype, [batch, readers, 0, width], 0);
    const output = mergeHeads(b, b.op("Mul", [all, call.number("scale") || 1 / Math.sqrt(size)]));
    const history =
      states.length > 0 ? stacked(b, states, 1) : filled(b, state.dtype, [batch, 0, heads, size, width], 0);
    return [cast(b, output, q.dtype), ...[state, history].map((own) => cast(b, own, (past ?? q).dtype))];
  },
  draw(draft, x) {
    const { rng } = draft;
    const [batch, tokens, hidden] = x.shape;
    const q_num_heads = divisorOf(draft, hidden);
    const v_num_heads = draft.opset >= 29 && rng.chance(0.2) ? q_num_heads * rng.between(1, 2) : undefined;
    const kv_num_heads = v_num_heads ? q_num_heads : divisorOf(draft, q_num_heads);
    const [heads, size, width] = [v_num_heads ?? kv_num_heads, hidden / q_num_heads, draft.dim()];
    const update_rule = rng.maybe(...RULES);
    const has = (word: string): boolean => (update_rule ?? RULES[0]).includes(word);
    if (tokens > 8) return undefined;
    return node(
      [
        x,
        draft.operand(x.dtype, [batch, tokens, kv_num_heads * size], [-0.7, 0.7]),
        draft.operand(x.dtype, [batch, tokens, heads * width]),
        rng.chance(0.5) ? draft.operand(x.dtype, [batch, heads, size, width]) : undefined,
        has("gated") ? draft.operand(x.dtype, [batch, tokens, heads * rng.pick([1, size])], [-1, 0]) : undefined,
        has("delta") ? draft.operand(x.dtype, [batch, tokens, rng.pick([1, heads])], [0, 1]) : undefined,
      ],
      {
        q_num_heads,
        kv_num_heads,
        v_num_heads,
        update_rule,
        scale: rng.maybe(0.5, 1),
        chunk_size: rng.maybe(1, 2, 16),
      },
      draft.opset >= 29 && rng.chance(0.3) ? 3 : 2,
    );
  },
};

const ACTIVATIONS = ["none", "silu", "swish"] as const;

export const CausalConvWithState: Composed = {
  takes: { ranks: [3, 3] },
  body(b, call, [x, weights, bias, past]) {
    const [[batch, channels, length], taps, dilation] = [x.shape, weights.shape[2], call.number("dilation", 1)];
    demand(
      x.shape.length === 3 && taps > 0 && dilation > 0,
      "it takes rank 3, and a positive kernel size and dilation",
    );
    const remembered = (taps - 1) * dilation;
    demandShape(weights, [channels, 1, taps], "weight");
    demandShape(bias, [channels], "bias");
    demandShape(past, [batch, channels, remembered], "past_state");
    const all =
      remembered > 0 ? concatenated(b, [past ?? filled(b, x.dtype, [batch, channels, remembered], 0), x], 2) : x;
    const sums = x.shape.includes(0)
      ? x
      : b.op("Conv", [all, weights, bias], { group: channels, dilations: [dilation] });
    const plain = call.choice("activation", ACTIVATIONS) === "none";
    return [plain ? sums : b.op("Swish", [sums]), sliced(b, all, 2, length, length + remembered)];
  },
  draw(draft, x) {
    const { rng } = draft;
    const [batch, channels] = x.shape;
    const [taps, dilation] = [
      rng.between(draft.has("empty") ? 1 : 2, 4),
      draft.opset >= 29 ? rng.maybe(1, 2) : undefined,
    ];
    return node(
      [
        x,
        draft.weights(x.dtype, [channels, 1, taps]),
        rng.chance(0.5) ? draft.weights(x.dtype, [channels]) : undefined,
        rng.chance(0.5) ? draft.operand(x.dtype, [batch, channels, (taps - 1) * (dilation ?? 1)]) : undefined,
      ],
      { dilation, activation: rng.maybe(...ACTIVATIONS) },
      2,
    );
  },
};
