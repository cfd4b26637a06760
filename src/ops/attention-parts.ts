// What every kind of attention is made of. Tensors are [batch, heads, tokens, head size] unless said otherwise.
import type { DType } from "../tensor/dtype.js";
import { type Envelope, magnitudeAt, mayBeNaN } from "../tensor/envelope.js";
import { broadcastsTo, range } from "../tensor/shape.js";
import { allowance, innerUnit, precisionOf } from "./allowance.js";
import type { Composer } from "./composition.js";
import type { Value } from "./draft.js";
import { demand } from "./operator.js";
import {
  cast,
  concatenated,
  indices,
  openWhere,
  permuted,
  reshapedTo,
  sliced,
  sparseProduct,
  stacked,
  swapLastAxes,
  within,
} from "./parts.js";

/** From [batch, tokens, heads × head size]. */
export function splitHeads(b: Composer, x: Value, heads: number): Value {
  demand(x.shape.length === 3 && heads > 0 && x.shape[2] % heads === 0, "the heads don't divide the hidden size");
  return permuted(b, reshapedTo(b, x, [x.shape[0], x.shape[1], heads, x.shape[2] / heads]), [0, 2, 1, 3]);
}

export function mergeHeads(b: Composer, x: Value): Value {
  const [batch, heads, tokens, size] = x.shape;
  return reshapedTo(b, permuted(b, x, [0, 2, 1, 3]), [batch, tokens, heads * size]);
}

/** Repeats each head for the group of adjacent heads that share it. */
export function repeatHeads(b: Composer, x: Value, heads: number): Value {
  if (x.shape[1] === heads) return x;
  const group = heads / x.shape[1];
  demand(Number.isInteger(group) && group > 0, "the shared heads don't divide the others");
  const shared = range(heads).map((head) => Math.floor(head / group));
  return b.op("Gather", [x, indices(b, shared)], { axis: 1 });
}

export interface Attending {
  /** By default, one over the root of the head size. */
  readonly scale?: number;
  /** Scores are squashed into ± this, before the bias is added. 0 stands for no cap. */
  readonly softcap?: number;
  /** Added to the scores, [batch, heads, queries, keys], to which it broadcasts. */
  readonly bias?: Value;
  /** Bools that broadcast to the scores: false hides a key from a query. */
  readonly visible?: Value;
  readonly softmaxType?: DType;
  /** Whether a query that sees no key gives zeros. Otherwise it may give anything. */
  readonly zeroWhenBlind?: boolean;
}

/** The output, and the stages on the way to it. */
export type Attended = Readonly<Record<"scores" | "capped" | "biased" | "weights" | "output", Value>>;

/** An online softmax takes the keys in blocks of at least this many, unless there are hardly more. */
const BLOCK = 8;

/** An online softmax rescales what it has summed at each new maximum, in float32 or wider. */
function rescaled(weights: Envelope): Envelope {
  const error = Math.ceil(weights.shape[3] / BLOCK) * allowance.rescale.relative * innerUnit(weights.dtype);
  return {
    ...weights,
    lo: weights.lo.map((lo) => lo * (1 - error)),
    hi: weights.hi.map((hi) => hi * (1 + error)),
  };
}

function scoresOf(b: Composer, query: Value, key: Value, scale: number): Value {
  const columns = swapLastAxes(b, key);
  const after = (): Value => b.op("Mul", [b.op("MatMul", [query, columns]), scale]);
  const before = (): Value => {
    // The spec's function body gets it by two roots and a quotient, in float32.
    const exact = Math.sqrt(scale);
    const root = within(b, b.constant(query.dtype, [], [exact]), () => 2 * exact * precisionOf("float32").unit);
    return b.op("MatMul", [b.op("Mul", [query, root]), b.op("Mul", [columns, root])]);
  };
  return scale > 0 ? b.either(before, after) : after();
}

/** Scaled dot-product attention. The keys and values may have fewer heads than the queries. */
export function attend(b: Composer, query: Value, key: Value, value: Value, how: Attending = {}): Attended {
  const [batch, heads, , size] = query.shape;
  demand(
    [query, key, value].every(({ shape }) => shape.length === 4 && shape[0] === batch) &&
      key.shape[1] === value.shape[1] &&
      key.shape[2] === value.shape[2] &&
      key.shape[3] === size,
    "the queries, keys and values don't match",
  );
  const { dtype } = query;
  const { scale = 1 / Math.sqrt(size), softcap, visible, softmaxType = dtype } = how;
  const scores = scoresOf(b, query, repeatHeads(b, key, heads), scale);
  demand(
    [how.bias, visible].every((mask) => !mask || broadcastsTo(mask.shape, scores.shape)),
    "the mask doesn't broadcast to the scores",
  );
  const capped = softcap ? b.op("Mul", [b.op("Tanh", [b.op("Div", [scores, softcap])]), softcap]) : scores;
  const bias = visible ? b.op("Where", [visible, how.bias ?? b.constant(dtype, [], [0]), -Infinity]) : how.bias;
  const biased = bias ? b.op("Add", [capped, bias]) : capped;
  const softmax = b.op("Softmax", [cast(b, biased, softmaxType)], { axis: -1 });
  let weights = cast(b, b.allowing(softmax, rescaled), dtype);
  if (bias && how.zeroWhenBlind) {
    const best = bias.shape.length > 0 ? b.op("ReduceMax", [bias], { axes: [-1] }) : bias;
    weights = b.op("Where", [b.op("Equal", [best, -Infinity]), 0, weights]);
  }
  const values = cast(b, repeatHeads(b, value, heads), dtype);
  if (!bias) return { scores, capped, biased, weights, output: b.op("MatMul", [weights, values]) };
  // A kernel may skip a hidden key, or let its NaN or infinity through. A score reaches no other query's row.
  const keys = scores.shape[3];
  const isWild = (i: number): boolean => mayBeNaN(scores.envelope, i) || magnitudeAt(scores.envelope, i) === Infinity;
  const wildRows = new Set<number>();
  for (let i = 0; i < scores.envelope.lo.length; i++) if (isWild(i)) wildRows.add(Math.floor(i / keys));
  const isLost = (row: number): boolean => wildRows.has(row) || mayBeNaN(weights.envelope, row * keys);
  const output = openWhere(b, sparseProduct(b, weights, values), (i) => isLost(Math.floor(i / values.shape[3])));
  return {
    scores,
    capped,
    biased: openWhere(b, biased, isWild),
    weights: openWhere(b, weights, (i) => wildRows.has(Math.floor(i / keys))),
    output,
  };
}

/**
 * Rotates pairs of elements along the last axis, by angles whose cosines and sines broadcast to half of it. With fewer
 * angles than pairs, the elements at the end pass through. A pair is two neighbours if `interleaved`, and otherwise
 * one element of each half.
 */
export function rotated(b: Composer, x: Value, cos: Value, sin: Value, interleaved: boolean): Value {
  const [last, size, pairs] = [x.shape.length - 1, x.shape.at(-1)!, cos.shape.at(-1)!];
  demand(2 * pairs <= size, "there are more angles than pairs");
  const [first, second] = [0, 1].map((side) =>
    interleaved
      ? b.op("Slice", [x], { starts: [side], ends: [2 * pairs], axes: [last], steps: [2] })
      : sliced(b, x, last, side * pairs, (side + 1) * pairs),
  );
  demand(
    broadcastsTo(cos.shape, first.shape) && broadcastsTo(sin.shape, first.shape),
    "the angles don't fit the input",
  );
  const real = b.op("Sub", [b.op("Mul", [first, cos]), b.op("Mul", [second, sin])]);
  const imaginary = b.op("Add", [b.op("Mul", [first, sin]), b.op("Mul", [second, cos])]);
  const turned = interleaved
    ? [reshapedTo(b, stacked(b, [real, imaginary], last + 1), x.shape.with(last, 2 * pairs))]
    : [real, imaginary];
  return concatenated(b, 2 * pairs < size ? [...turned, sliced(b, x, last, 2 * pairs, size)] : turned, last);
}
