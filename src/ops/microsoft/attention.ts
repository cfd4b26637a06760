// The attention of encoders and of older decoders, whose masks add a large negative number to the scores of padding.
import { range, type Shape, sizeOf } from "../../tensor/shape.js";
import { attend, mergeHeads, splitHeads } from "../attention-parts.js";
import type { Composed, Composer } from "../composition.js";
import { divisorOf, type Draft, node, type Params, type Span, type Value } from "../draft.js";
import { type Call, defined, demand } from "../operator.js";
import {
  cast,
  concatenated,
  counting,
  demandShape,
  isWithin,
  reshapedTo,
  sliceAt,
  sliced,
  stacked,
  summed,
} from "../parts.js";
import { productAsFloat } from "./integer-products.js";
import { gridOperandsOf } from "./qlinear.js";

/** Small enough that the softmax doesn't single out one key. */
export const KEYS: Span = [-1, 1];

/** A scale of 0 stands for the default. */
export const scaleOf = (call: Call): number | undefined => call.number("scale", 0) || undefined;

export function demandBiasShape(bias: Value | undefined, scores: Shape): void {
  const shape = scores.map((dim, axis) => (axis < 2 && bias?.shape[axis] === 1 ? 1 : dim));
  demandShape(bias, shape, "attention_bias");
}

export const drawBias = (draft: Draft, x: Value, scores: Shape): Value | undefined =>
  draft.rng.chance(0.25)
    ? draft.operand(
        x.dtype,
        scores.map((dim, axis) => (axis < 2 ? draft.rng.pick([1, dim]) : dim)),
        [-2, 2],
      )
    : undefined;

/** Bools that are true for the keys that aren't padding. A vector holds their ends, and then perhaps their starts. */
function unpadded(b: Composer, mask: Value, [batch, , queries, keys]: Shape): Value {
  if (mask.shape.length > 1) {
    demandShape(mask, mask.shape.length === 2 ? [batch, keys] : [batch, queries, keys], "the mask");
    defined(isWithin(mask, 0, 1), "the mask holds more than zeros and ones");
    return cast(b, reshapedTo(b, mask, [batch, 1, -1, keys]), "bool");
  }
  demand(mask.shape[0] === batch || mask.shape[0] === 2 * batch, "a mask of this length");
  defined(isWithin(mask, 0, keys), "the mask counts more keys than there are");
  const limits = reshapedTo(b, cast(b, mask, "int64"), [-1, batch, 1, 1, 1]);
  const before = range(limits.shape[0]).map((at) => b.op("Less", [counting(b, [keys]), sliceAt(b, limits, 0, at)]));
  return before.length === 1 ? before[0] : b.op("And", [before[0], b.op("Not", [before[1]])]);
}

interface Masks {
  readonly mask?: Value;
  readonly bias?: Value;
}

/** The keys and values hold those of `past` earlier tokens too. */
function attended(
  b: Composer,
  call: Call,
  [query, key, value]: readonly Value[],
  past: number,
  { mask, bias }: Masks,
): Value {
  demand(key.shape.length === 4 && sizeOf(query.shape) * sizeOf(value.shape) > 0, "it attends to nothing");
  const scores = query.shape.with(3, key.shape[2]);
  const [queries, keys] = scores.slice(2);
  demandBiasShape(bias, scores);
  const isCausal = call.flag("unidirectional");
  demand(!isCausal || past + queries === keys, "unidirectional attention to another sequence");
  const filter = b.constant(query.dtype, [], [call.number("mask_filter_value", -10000)]);
  const padding = mask && b.op("Where", [unpadded(b, mask, scores), 0, filter]);
  const visible = isCausal
    ? b.op("Less", [counting(b, [keys]), b.op("Add", [counting(b, [queries, 1]), past + 1])])
    : undefined;
  const added = padding || bias ? summed(b, padding, bias) : undefined;
  return mergeHeads(b, attend(b, query, key, value, { scale: scaleOf(call), bias: added, visible }).output);
}

function drawMask(draft: Draft, [batch, , queries, keys]: Shape, forms: readonly string[]): Value | undefined {
  const { rng } = draft;
  const ends = range(batch).map(() => rng.between(1, keys));
  const form = rng.maybe(...forms);
  if (form === "ends") return draft.given("int32", [batch], ends);
  if (form === "spans") return draft.given("int32", [2 * batch], [...ends, ...ends.map((end) => rng.below(end))]);
  const shape = form === "keys" ? [batch, keys] : [batch, queries, keys];
  const flags = range(sizeOf(shape)).map((at) => Number(at % keys === 0 || rng.chance(0.6)));
  return form ? draft.given("int32", shape, flags) : undefined;
}

const drawParams = ({ rng }: Draft, num_heads: number): Params => ({
  num_heads,
  unidirectional: rng.maybe(0, 1, 1),
  scale: rng.maybe(1, 0.25, 0.1),
  mask_filter_value: rng.chance(0.2) ? rng.pick([-1000, -3.4e38]) : undefined,
});

/** Queries, keys and values side by side, and the keys and values of earlier tokens stacked. */
function selfAttention(b: Composer, call: Call, packed: Value, past: Value | undefined, masks: Masks): Value[] {
  demand(!call.flag("do_rotary") && !call.flag("past_present_share_buffer"), "rotation, or a shared buffer");
  const sizes = call.numbers("qkv_hidden_sizes") ?? range(3).map(() => packed.shape.at(-1)! / 3);
  const ends = [0, sizes[0], sizes[0] + sizes[1], sizes[0] + sizes[1] + sizes[2]];
  demand(
    sizes.length === 3 && sizes.every(Number.isInteger) && ends[3] === packed.shape[2],
    "the hidden sizes don't fit",
  );
  const [query, ...fresh] = range(3).map((at) =>
    splitHeads(b, sliced(b, packed, 2, ends[at], ends[at + 1]), call.number("num_heads")),
  );
  const wantsPresent = Boolean(call.node.outputs[1]);
  demand(!past || wantsPresent, "past needs present");
  demandShape(past, [2, ...query.shape.with(2, past?.shape[3] ?? 0)], "past");
  const cached = fresh.map((own, at) => (past ? concatenated(b, [sliceAt(b, past, 0, at), own], 2) : own));
  const output = attended(b, call, [query, ...cached], past?.shape[3] ?? 0, masks);
  return [output, wantsPresent ? stacked(b, cached, 0) : output];
}

export const Attention: Composed = {
  takes: { ranks: [3, 3] },
  parameters: ["mask_index"],
  body(b, call, [x, weights, shift, mask, past, bias, pastLength]) {
    demand(!pastLength && x.shape.length === 3 && weights.shape.length === 2, "it takes sequences and a matrix");
    demandShape(shift, [weights.shape[1]], "bias");
    return selfAttention(b, call, summed(b, b.op("MatMul", [x, weights]), shift), past, { mask, bias });
  },
  draw(draft, x) {
    const { rng } = draft;
    const [[batch, tokens, depth], heads, size] = [x.shape, rng.between(1, 3), rng.between(1, 4)];
    const past = rng.chance(0.3) ? draft.dim() : undefined;
    const valueSize = past === undefined && rng.chance(0.3) ? rng.between(1, 4) : size;
    const sizes = [size, size, valueSize].map((own) => heads * own);
    const [width, scores] = [heads * (2 * size + valueSize), [batch, heads, tokens, tokens + (past ?? 0)]];
    return node(
      [
        x,
        draft.weights(x.dtype, [depth, width], depth > 4 ? [-0.3, 0.3] : KEYS),
        rng.chance(0.98) ? draft.weights(x.dtype, [width], KEYS) : undefined,
        drawMask(draft, scores, ["ends", "spans", "keys", "pairs"]),
        past === undefined ? undefined : draft.operand(x.dtype, [2, batch, heads, past, size], KEYS),
        past === undefined ? drawBias(draft, x, scores) : undefined,
      ],
      { ...drawParams(draft, heads), qkv_hidden_sizes: valueSize === size ? rng.maybe(sizes) : sizes },
      past !== undefined || (valueSize === size && rng.chance(0.2)) ? 2 : 1,
    );
  },
};

export const QAttention: Composed = {
  parameters: ["mask_index"],
  rigid: gridOperandsOf("QAttention"),
  body(b, call, [x, weights, shift, xScale, scales, mask, xZero, zeros, past]) {
    const packed = productAsFloat(b, [x, xScale, xZero], [weights, scales, zeros], shift);
    return selfAttention(b, call, packed, past, { mask });
  },
};

export const MultiHeadAttention: Composed = {
  takes: { ranks: [3, 3] },
  parameters: ["key_padding_mask"],
  body(b, call, [q, k, v, shift, mask, bias, pastKey, pastValue, ...sharing]) {
    demand(
      k && v && sharing.length === 0 && !call.node.outputs[3],
      "packed operands, a shared buffer or the qk output",
    );
    const [heads, outputs] = [call.number("num_heads"), call.node.outputs.filter(Boolean).length];
    demand(!pastKey === !pastValue && (outputs === 3 || (outputs === 1 && !pastKey)), "half of a cache");
    demand(!mask || mask.shape.length > 1 || mask.shape[0] === q.shape[0], "a mask of this length");
    if (k.shape.length === 4) {
      demand(!shift && outputs === 1 && k.shape[1] === heads, "keys by head, with a bias or a cache");
      demandShape(v, k.shape, "value");
      return attended(b, call, [splitHeads(b, q, heads), k, v], 0, { mask, bias });
    }
    const ends = [0, q.shape[2], q.shape[2] + k.shape[2], q.shape[2] + k.shape[2] + v.shape[2]];
    demandShape(shift, [ends[3]], "bias");
    const [query, ...fresh] = [q, k, v].map((x, at) =>
      splitHeads(b, summed(b, x, shift && sliced(b, shift, 0, ends[at], ends[at + 1])), heads),
    );
    for (const past of [pastKey, pastValue]) demandShape(past, query.shape.with(2, pastKey?.shape[2]), "the past");
    demand(outputs === 1 || k.shape[2] === v.shape[2], "a cache of keys and values that differ in size");
    const cached = fresh.map((own, at) => (pastKey ? concatenated(b, [[pastKey, pastValue][at], own], 2) : own));
    return [attended(b, call, [query, ...cached], pastKey?.shape[2] ?? 0, { mask, bias }), ...cached];
  },
  draw(draft, x) {
    const { rng } = draft;
    const [batch, queries, width] = x.shape;
    const heads = divisorOf(draft, width);
    const [size, form] = [width / heads, rng.pick(["plain", "plain", "cached", "by head"])];
    const [fresh, past] = [
      form === "cached" || rng.chance(0.5) ? queries : draft.dim(),
      form === "cached" ? draft.dim() : 0,
    ];
    const valueSize = form === "plain" && rng.chance(0.3) ? draft.dim() : size;
    const tokens = (own: number, span?: Span): Value =>
      draft.operand(x.dtype, form === "by head" ? [batch, heads, fresh, own] : [batch, fresh, heads * own], span);
    const scores = [batch, heads, queries, past + fresh];
    return node(
      [
        x,
        tokens(size, KEYS),
        tokens(valueSize),
        form !== "by head" && rng.chance(0.5)
          ? draft.weights(x.dtype, [2 * width + heads * valueSize], KEYS)
          : undefined,
        drawMask(draft, scores, ["ends", "keys", "pairs"]),
        drawBias(draft, x, scores),
        ...(form === "cached" ? range(2).map(() => draft.operand(x.dtype, [batch, heads, past, size], KEYS)) : []),
      ],
      { ...drawParams(draft, heads), ...(fresh !== queries && { unidirectional: undefined }) },
      form === "cached" ? 3 : 1,
    );
  },
};
