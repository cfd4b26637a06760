import { isFloat } from "../tensor/dtype.js";
import {
  anything,
  blank,
  copyOf,
  either,
  type Envelope,
  exactly,
  include,
  joined,
  magnitudeAt,
  type OpenEnvelope,
  picked,
  reshaped,
  retyped,
  setAnything,
  setInteger,
} from "../tensor/envelope.js";
import { permutedIndices, range } from "../tensor/shape.js";
import { allowance, precisionOf } from "./allowance.js";
import { reduceMeanBody } from "./decompositions.js";
import { node, type Span } from "./draft.js";
import { isPowerOfTwo, multiply, over, square, subtract } from "./interval/arithmetic.js";
import { throughFloats } from "./interval/convert.js";
import { exp, log, sqrt } from "./interval/curve.js";
import { limitsOf } from "./interval/integer.js";
import { expanded, foldedRows, fromRows, rowsOf, selectedAlong } from "./interval/layout.js";
import { absolute, maximum, minimum } from "./interval/order.js";
import { storeWidened } from "./interval/rounding.js";
import { add, runningSums, sumRows } from "./interval/sum.js";
import { type Family, normalizedAxes, type Operator } from "./operator.js";

type RowRule = (rows: Envelope) => Envelope;

const filled = ({ dtype, shape }: Envelope, value: number): Envelope =>
  expanded(exactly(dtype, [], [value]), [shape[0]]);

function extreme(combine: typeof maximum, ofNothing: 0 | 1): RowRule {
  return (rows) => {
    if (rows.shape[1] > 0) return foldedRows(rows, combine);
    if (isFloat(rows.dtype)) return filled(rows, ofNothing ? Infinity : -Infinity);
    const limit = blank(rows.dtype, []);
    setInteger(limit, 0, limitsOf(rows.dtype)[ofNothing]);
    return expanded(limit, [rows.shape[0]]);
  };
}

export const maxRows = extreme(maximum, 0);
export const minRows = extreme(minimum, 1);

export const meanRows: RowRule = (rows) =>
  rows.shape[1] === 0
    ? anything(rows.dtype, [rows.shape[0]])
    : throughFloats(rows, (floats) => {
        const mean = over(sumRows(floats), rows.shape[1]);
        if (isFloat(rows.dtype)) return mean;
        // The sum may be taken in the integer type, and overflow.
        const [open, sums] = [copyOf(mean), sumRows(rows)];
        for (let i = 0; i < open.lo.length; i++) if (sums.lo[i] !== sums.hi[i]) setAnything(open, i);
        return open;
      });

/** A step that is exact in one order of the factors may round in another, so each but the first is charged for. */
function allowForAnyOrder(out: OpenEnvelope, row: number, rows: Envelope): void {
  const [, length] = rows.shape;
  let [lo, hi, steps] = [1, 1, -1];
  for (let k = row * length; k < (row + 1) * length; k++) {
    const corners = [lo * rows.lo[k], lo * rows.hi[k], hi * rows.lo[k], hi * rows.hi[k]];
    [lo, hi] = [Math.min(...corners), Math.max(...corners)];
    if (rows.lo[k] !== rows.hi[k] || !isPowerOfTwo(rows.lo[k])) steps++;
  }
  if (!Number.isFinite(lo + hi)) return;
  const [least, most] = [out.lo[row], out.hi[row]];
  storeWidened(out, row, lo, hi, precisionOf(rows.dtype), allowance.product.relative * Math.max(0, steps));
  [out.lo[row], out.hi[row]] = [Math.min(least, out.lo[row]), Math.max(most, out.hi[row])];
}

/** Open wherever some order of the factors would overflow on the way. One that underflows loses what it had. */
export function productRows(rows: Envelope): Envelope {
  const [count, length] = rows.shape;
  if (length === 0) return filled(rows, 1);
  const out = copyOf(foldedRows(retyped(rows, rows.dtype), multiply));
  const { max, normal } = precisionOf(rows.dtype);
  const most = isFloat(rows.dtype) ? max / 2 : Number(limitsOf(rows.dtype)[1]);
  for (let i = 0; i < count && length > 2; i++) {
    if (isFloat(rows.dtype) && out.lo[i] < out.hi[i]) allowForAnyOrder(out, i, rows);
    let [large, small] = [1, 1];
    for (let k = i * length; k < (i + 1) * length; k++) {
      large *= Math.max(1, magnitudeAt(rows, k));
      small *= Math.min(1, magnitudeAt(rows, k) || 1);
    }
    if (large > most) setAnything(out, i);
    else if (small < 2 * normal)
      [out.lo[i], out.hi[i]] = [out.lo[i] - 2 * normal * large, out.hi[i] + 2 * normal * large];
  }
  return out;
}

/** The spec's formula as it stands, or shifted by the maximum so that it can't overflow. An infinite one is the result. */
function logSumExpRows(rows: Envelope): Envelope {
  const plain = log(sumRows(exp(rows)));
  if (rows.shape[1] === 0) return plain;
  const top = maxRows(rows);
  const shift = top.hi.map((most, i) => [most, top.lo[i], 0].find(Number.isFinite)!);
  const shifted = subtract(retyped(rows, rows.dtype), exactly(rows.dtype, [shift.length, 1], shift));
  const out = copyOf(either(plain, add(log(sumRows(exp(shifted))), exactly(rows.dtype, [shift.length], shift))));
  for (const [i, least] of top.lo.entries())
    if (least === top.hi[i] && !Number.isFinite(least)) include(out, i, top, i);
  return out;
}

const REDUCTIONS: Family = { plainest: ["ReduceSum", "ReduceMax", "ReduceMin"] };
const SCANS: Family = { plainest: ["CumSum"] };
const siblings = ["ReduceMean", "ReduceSum", "ReduceMax"];

function reduction(rule: RowRule, span?: Span): Operator {
  return {
    family: REDUCTIONS,
    parameters: ["axes"],
    takes: { span },
    evaluate(call) {
      const { x } = call;
      const given = call.numbers("axes") ?? [];
      const all = given.length === 0 && !call.flag("noop_with_empty_axes");
      const axes = all ? range(x.shape.length) : normalizedAxes(given, x.shape.length).sort((a, b) => a - b);
      const keeps = call.flag("keepdims");
      const shape = x.shape.flatMap((dim, axis) => (axes.includes(axis) ? (keeps ? [1] : []) : [dim]));
      return reshaped(rule(rowsOf(x, axes)), shape);
    },
    draw(draft, x) {
      const { rng } = draft;
      const axes = x.shape.length > 0 && rng.chance(0.8) ? draft.axes(x.shape.length) : rng.maybe([]);
      return node([x], {
        axes,
        keepdims: rng.maybe(0, 0, 1),
        noop_with_empty_axes: rng.chance(axes?.length ? 0.1 : 0.5) ? 1 : undefined,
      });
    },
  };
}

/** The sum may be taken in the integer type, and overflow. */
const ofSum = (sums: Envelope, rule: RowRule): Envelope => throughFloats(sums, rule);

export const ReduceSum: Operator = { ...reduction(sumRows), siblings };
export const ReduceMean: Operator = { ...reduction(meanRows), body: reduceMeanBody, siblings };
export const ReduceMax: Operator = { ...reduction(maxRows), siblings };
export const ReduceMin = reduction(minRows);
export const ReduceProd = reduction(productRows, [-2, 2]);
export const ReduceL1 = reduction((rows) => sumRows(absolute(rows)));
export const ReduceL2 = reduction((rows) => ofSum(sumOfSquares(rows), sqrt));
export const ReduceSumSquare = reduction(sumOfSquares);
export const ReduceLogSum = reduction((rows) => ofSum(sumRows(rows), log), [0.1, 8]);
export const ReduceLogSumExp = reduction((rows) => throughFloats(rows, logSumExpRows));

export function sumOfSquares(rows: Envelope): Envelope {
  const sums = sumRows(square(rows));
  return isFloat(rows.dtype) ? { ...sums, lo: sums.lo.map((lo) => Math.max(lo, 0)) } : sums;
}

function cumulative(scan: RowRule, neutral: number): Operator {
  return {
    family: SCANS,
    parameters: ["axis"],
    rigid: ["axis"],
    takes: { ranks: [1, 5], span: [-2, 2] },
    evaluate(call) {
      const { x } = call;
      const axis = call.axis();
      const [forward, length] = [range(x.shape[axis]), x.shape[axis]];
      const order = call.flag("reverse") ? forward.toReversed() : forward;
      let rows = selectedAlong(rowsOf(x, [axis]), 1, order);
      if (call.flag("exclusive")) {
        const previous = Int32Array.from(rows.lo, (_, i) => (i % length === 0 ? rows.lo.length : i - 1));
        rows = picked(joined([rows, exactly(x.dtype, [], [neutral])]), rows.shape, previous);
      }
      return fromRows(selectedAlong(scan(rows), 1, order), x.shape, axis);
    },
    draw: (draft, x) =>
      node([x, draft.constant(draft.rng.pick(["int32", "int64"]), [], [draft.axis(x.shape.length)])], {
        exclusive: draft.rng.maybe(0, 1),
        reverse: draft.rng.maybe(0, 1),
      }),
  };
}

export const CumSum = cumulative(runningSums, 0);

export const CumProd = cumulative((rows) => {
  const [count, length] = rows.shape;
  if (length === 0) return rows;
  const columns = range(length).map((last) => productRows(selectedAlong(rows, 1, range(last + 1))));
  return picked(joined(columns), rows.shape, permutedIndices([length, count], [1, 0]));
}, 1);
