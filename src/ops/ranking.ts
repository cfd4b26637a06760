import type { DType } from "../tensor/dtype.js";
import {
  blank,
  copyOf,
  either,
  type Envelope,
  exactly,
  isExact,
  markMaybeNaN,
  mayBeNaN,
  type OpenEnvelope,
  picked,
  reshaped,
  setAnything,
} from "../tensor/envelope.js";
import { range, sizeOf } from "../tensor/shape.js";
import { charge } from "../tensor/work.js";
import { allowance, innerUnit, precisionOf } from "./allowance.js";
import { logSoftmaxBody, softmaxBody } from "./decompositions.js";
import { node } from "./draft.js";
import { converted } from "./interval/convert.js";
import { expanded, foldedRows, fromRows, rowsOf } from "./interval/layout.js";
import { equal, surelyAtMost, surelyBelow } from "./interval/order.js";
import { store, storeWidened } from "./interval/rounding.js";
import { defined, demand, type Family, type Operator } from "./operator.js";

/** Whether element i surely ranks before element j. */
type Precedes = (i: number, j: number) => boolean;

function ranking(rows: Envelope, largest: boolean, lastWins = false): Precedes {
  return (i, j) => {
    const beats = i < j !== lastWins ? surelyAtMost : surelyBelow;
    return largest ? beats(rows, j, rows, i) : beats(rows, i, rows, j);
  };
}

const pinnedAt = (rows: Envelope, values: Float64Array): Envelope => ({ ...rows, lo: values, hi: values });

function hasNaN(rows: Envelope, row: number): boolean {
  const length = rows.shape[1];
  if (rows.nan) for (let k = row * length; k < (row + 1) * length; k++) if (mayBeNaN(rows, k)) return true;
  return false;
}

/** For each row, the range of positions that may rank first. The spec doesn't rank NaN. */
function winners(rows: Envelope, largest: boolean, lastWins: boolean): Envelope {
  const [count, length] = rows.shape;
  const out = blank("int64", [count]);
  const precedes = ranking(rows, largest, lastWins);
  // The element whose worst case is best rules out the most.
  const precedesAtWorst = ranking(pinnedAt(rows, largest ? rows.lo : rows.hi), largest, lastWins);
  for (let row = 0; row < count; row++) {
    const start = row * length;
    let best = start;
    for (let k = start + 1; k < start + length; k++) if (precedesAtWorst(k, best)) best = k;
    const open = hasNaN(rows, row);
    const possible = range(length).filter((k) => open || start + k === best || !precedes(best, start + k));
    [out.lo[row], out.hi[row]] = [possible[0], possible.at(-1)!];
  }
  return out;
}

const ARG_EXTREMES: Family = { plainest: ["ArgMax"] };
const ROWWISE: Family = { plainest: ["Softmax", "LogSoftmax"] };

const argExtreme = (largest: boolean): Operator => ({
  family: ARG_EXTREMES,
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const axis = call.axis();
    defined(x.shape[axis] > 0, "the extreme of nothing");
    const shape = call.flag("keepdims") ? x.shape.with(axis, 1) : x.shape.toSpliced(axis, 1);
    return reshaped(winners(rowsOf(x, [axis]), largest, call.flag("select_last_index")), shape);
  },
  draw: (draft, x) =>
    node([x], {
      axis: draft.rng.chance(0.8) ? draft.axis(x.shape.length) : undefined,
      keepdims: draft.rng.maybe(0, 1),
      select_last_index: draft.rng.maybe(0, 1),
    }),
});

export const ArgMax = argExtreme(true);
export const ArgMin = argExtreme(false);

function topRows(rows: Envelope, k: number, largest: boolean): Envelope[] {
  const [count, length] = rows.shape;
  const precedes = ranking(rows, largest);
  const middles = rows.lo.map((lo, i) => lo / 2 + rows.hi[i] / 2 || 0);
  const guess = ranking(pinnedAt(rows, middles), largest);
  const orders = range(count).map((row) =>
    range(length)
      .map((at) => row * length + at)
      .sort((i, j) => (guess(i, j) ? -1 : 1)),
  );
  const chosen = orders.flatMap((order) => order.slice(0, k));
  const indices = exactly(
    "int64",
    [count, k],
    chosen.map((index) => index % length),
  );
  if (isExact(rows)) return [picked(rows, [count, k], chosen), indices];
  const [atWorst, atBest] = (largest ? [rows.lo, rows.hi] : [rows.hi, rows.lo]).map((bounds) =>
    ranking(pinnedAt(rows, bounds), largest),
  );
  const values: OpenEnvelope = blank(rows.dtype, [count, k]);
  const positions = copyOf(indices);
  orders.forEach((order, row) => {
    const start = row * length;
    const [lows, highs] = [rows.lo, rows.hi].map((bounds) => bounds.slice(start, start + length).sort());
    const unranked = hasNaN(rows, row);
    // A place is settled if the weakest element before it and the strongest one after it surely stay there.
    const [weakest, strongest] = [order.slice(), order.slice()];
    for (let i = 1; i < length; i++) if (atWorst(order[i], weakest[i - 1])) weakest[i] = weakest[i - 1];
    for (let i = length - 2; i >= 0; i--) if (atBest(strongest[i + 1], order[i])) strongest[i] = strongest[i + 1];
    for (let rank = 0, at = row * k; rank < k; rank++, at++) {
      const sorted = largest ? length - 1 - rank : rank;
      [values.lo[at], values.hi[at]] = unranked ? [lows[0], highs[length - 1]] : [lows[sorted], highs[sorted]];
      if (unranked) markMaybeNaN(values, at);
      if (rows.rest) setAnything(values, at);
      const open = unranked || rows.rest !== undefined;
      const settled =
        (rank === 0 || precedes(weakest[rank - 1], order[rank])) &&
        (rank === length - 1 || precedes(order[rank], strongest[rank + 1]));
      if (settled && !open) continue;
      charge(length);
      for (const other of order) {
        if (open || (rows.lo[other] <= values.hi[at] && rows.hi[other] >= values.lo[at])) {
          positions.lo[at] = Math.min(positions.lo[at], other - start);
          positions.hi[at] = Math.max(positions.hi[at], other - start);
        }
      }
    }
  });
  return [values, positions];
}

/** Each element may be any of its row. */
const inAnyOrder = (rows: Envelope): Envelope =>
  expanded(reshaped(foldedRows(rows, either), [rows.shape[0], 1]), rows.shape);

export const TopK: Operator = {
  parameters: ["K"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const axis = call.axis();
    const k = call.number(call.signature.since < 10 ? "k" : "K");
    demand(call.operand("K")?.shape.length !== 0, "K must have rank 1");
    demand(k >= 0 && k <= x.shape[axis], "k is out of range");
    defined(k > 0, "k is 0");
    const results = topRows(rowsOf(x, [axis]), k, call.number("largest", 1) !== 0);
    return results.map((rows) => fromRows(call.number("sorted", 1) ? rows : inAnyOrder(rows), x.shape, axis));
  },
  draw(draft, x) {
    const { rng } = draft;
    const axis = rng.chance(0.7) ? draft.axis(x.shape.length) : undefined;
    const K = [rng.between(1, x.shape.at(axis ?? -1)!)];
    return node([x], { K, axis, largest: rng.maybe(0, 1), sorted: K[0] === 1 ? rng.maybe(0, 1) : rng.maybe(1) }, 2);
  },
};

/** Before opset 13, these operators flatten the input into a matrix at `axis`. */
const rowwise = (rule: (rows: Envelope) => Envelope): Operator => ({
  family: ROWWISE,
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const axis = call.axis();
    if (x.lo.length === 0) return x;
    if (call.signature.since >= 13) return fromRows(rule(rowsOf(x, [axis])), x.shape, axis);
    return reshaped(rule(reshaped(x, [sizeOf(x.shape.slice(0, axis)), sizeOf(x.shape.slice(axis))])), x.shape);
  },
  draw: (draft, x) => node([x], { axis: draft.rng.chance(0.8) ? draft.axis(x.shape.length) : undefined }),
});

/**
 * The relative error of a softmax whose greatest argument is `top`. Besides the sum's own, it has the error of an
 * exponent that is rounded at the size of `top`: in exp(x - logsumexp(x)), or in a kernel that scales x before it
 * subtracts the maximum, or that doesn't subtract it.
 */
function softmaxError(dtype: DType, length: number, top: number): number {
  const own = length + allowance.softmax.relative + Math.abs(top) + Math.log(length);
  const inner = 2 * allowance.exp.argument * Math.abs(top) + allowance.log.relative * Math.log(length);
  return Math.expm1(own * precisionOf(dtype).unit + inner * innerUnit(dtype));
}

/** An element is least when it is at its least and the others are at their greatest. */
function softmaxRows(rows: Envelope, logarithmic: boolean): Envelope {
  const [count, length] = rows.shape;
  const out = blank(rows.dtype, rows.shape);
  const precision = precisionOf(rows.dtype);
  const certainty = 1 + allowance.softmax.relative * precision.unit;
  const [lows, highs] = [new Float64Array(length), new Float64Array(length)];
  for (let start = 0; start < count * length; start += length) {
    let [top, lowTop, lowSum, highSum] = [-Infinity, -Infinity, 0, 0];
    for (let k = start; k < start + length; k++) {
      top = Math.max(top, rows.hi[k]);
      lowTop = Math.max(lowTop, rows.lo[k]);
    }
    const error = softmaxError(rows.dtype, length, Math.max(top, -lowTop));
    const unbounded = hasNaN(rows, start / length) || !(top - lowTop < Infinity);
    if (unbounded || top - lowTop >= 100 || error >= 1) {
      // It is still a probability, or a NaN that an infinity or a NaN brought.
      for (let k = start; k < start + length; k++) {
        [out.lo[k], out.hi[k]] = logarithmic ? [-Infinity, certainty - 1] : [0, certainty];
        if (unbounded) markMaybeNaN(out, k);
      }
      continue;
    }
    for (let k = 0; k < length; k++) {
      // Subtracting the maximum is one rounding, and the exponential's range reduction two more.
      lows[k] = (rows.lo[start + k] - top) * (1 + 3 * precision.unit);
      highs[k] = (rows.hi[start + k] - top) * (1 - 3 * precision.unit);
      lowSum += Math.exp(lows[k]);
      highSum += Math.exp(highs[k]);
    }
    for (let k = 0; k < length; k++) {
      const [least, most] = [Math.exp(lows[k]), Math.exp(highs[k])];
      const greatestSum = Math.max(highSum - most, 0) + least + highSum * 2 ** -50;
      const leastSum = Math.max(lowSum - least - lowSum * 2 ** -50, 0) + most;
      if (logarithmic) {
        const lo = lows[k] < -precision.max ? -Infinity : lows[k] - Math.log(greatestSum);
        storeWidened(out, start + k, lo, highs[k] - Math.log(leastSum), precision, 2, error);
      } else {
        const hi = Math.min((most / leastSum || 0) * (1 + error), certainty) + precision.normal;
        store(out, start + k, Math.max(0, (least / greatestSum) * (1 - error) - precision.normal), hi, precision);
      }
    }
  }
  return out;
}

export const Softmax: Operator = {
  ...rowwise((rows) => softmaxRows(rows, false)),
  body: softmaxBody,
  siblings: ROWWISE.plainest,
};
export const LogSoftmax: Operator = {
  ...rowwise((rows) => softmaxRows(rows, true)),
  body: logSoftmaxBody,
  siblings: ROWWISE.plainest,
};

export const Hardmax = rowwise((rows) => {
  const [count, length] = rows.shape;
  const first = reshaped(winners(rows, true, false), [count, 1]);
  const out = copyOf(converted(equal(first, exactly("int64", [length], range(length))), rows.dtype));
  // Beside a NaN, no element need equal the maximum.
  for (let row = 0; row < count; row++) if (hasNaN(rows, row)) out.lo.fill(0, row * length, (row + 1) * length);
  return out;
});
