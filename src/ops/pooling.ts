import { TYPES } from "../tensor/dtype.js";
import { blank, type Envelope, exactly, isExact, mayBeNaN, picked, reshaped } from "../tensor/envelope.js";
import { checkedSize, coordinatesOf, range, sameShape, type Shape, sizeOf, stridesOf } from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import { power } from "./binary.js";
import { globalPoolBody } from "./decompositions.js";
import { type Draft, node, type Params } from "./draft.js";
import { divide } from "./interval/arithmetic.js";
import { sqrt } from "./interval/curve.js";
import { absolute, surelyBelow } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { sumRows } from "./interval/sum.js";
import { type Call, defined, demand, exactNumbers, type Family, NoResult, type Operator } from "./operator.js";
import { maxRows, meanRows, sumOfSquares } from "./reduction.js";
import { drawWindow, forward, mapWindows, stridingOf, type Sweep, sweepsOf } from "./window.js";

function poolSweeps(call: Call): Sweep[] {
  const sweeps = sweepsOf(call, call.x.shape.slice(2), call.list("kernel_shape"));
  defined(call.x.shape[1] > 0, "a pool with no channels");
  if (sweeps.every((sweep) => tapsWithin(sweep, false).every(Boolean))) return sweeps;
  // Where padding counts, such a window is zero. Runtimes refuse it all the same, so it is never generated.
  const isZero = call.node.op === "LpPool" || Boolean(call.node.attrs.count_include_pad);
  throw new NoResult(isZero ? "undecidable" : "undefined", "a window holds only padding");
}

const pooled = (call: Call, rule: (indices: Int32Array, grid: Shape) => Envelope): Envelope =>
  mapWindows(call.x.shape.slice(0, 2), poolSweeps(call), forward, rule);

/** For each step, how many of the window's taps lie on the input, or on the input and its pads. */
function tapsWithin(sweep: Sweep, padded: boolean): number[] {
  const [start, end] = padded ? [-sweep.before, sweep.size + sweep.after] : [0, sweep.size];
  return range(checkedSize([sweep.steps])).map((step) => {
    const tapsBefore = (at: number): number =>
      Math.min(sweep.kernel, Math.max(0, Math.ceil((at - forward(sweep, step, 0)) / sweep.dilation)));
    return tapsBefore(end) - tapsBefore(start);
  });
}

const POOLS: Family = { plainest: ["MaxPool", "AveragePool", "LpPool"] };
const GLOBAL_POOLS: Family = { plainest: ["GlobalMaxPool", "GlobalAveragePool"] };

const pool = (
  evaluate: Operator["evaluate"],
  params: (draft: Draft) => Params,
  outputs?: (draft: Draft) => number,
): Operator => ({
  family: POOLS,
  siblings: POOLS.plainest,
  takes: { ranks: [3, 5] },
  evaluate,
  draw(draft, x) {
    const [window, ceil_mode] = [drawWindow(draft, x.shape.slice(2)), draft.rng.maybe(0, 1, 1)];
    // With steps of 1, there is nothing to round up.
    const strides = window.strides ?? (ceil_mode ? window.kernel_shape.map(() => draft.rng.between(2, 3)) : undefined);
    return node([x], { ...window, strides, ceil_mode, ...params(draft) }, outputs?.(draft));
  },
});

/** Among equal maxima, the spec doesn't say whose index is given. */
function maxIndices(call: Call, indices: Int32Array, [count, taps]: Shape): Envelope {
  const { x } = call;
  const sizes = x.shape.slice(2);
  const columnStrides = stridesOf(sizes.toReversed()).reverse();
  const columnMajor = (index: number): number =>
    coordinatesOf(index % sizeOf(sizes), sizes).reduce(
      (sum, at, axis) => sum + at * columnStrides[axis],
      index - (index % sizeOf(sizes)),
    );
  const out = blank("int64", [count]);
  for (let i = 0; i < count; i++) {
    const window = [...indices.subarray(i * taps, (i + 1) * taps)].filter((index) => index >= 0);
    // Beside a NaN any tap may win, and among NaNs and least numbers alone, none.
    const unranked = window.some((index) => mayBeNaN(x, index));
    const open = unranked && window.every((index) => mayBeNaN(x, index) || x.lo[index] === -Infinity);
    const possible = window.filter((index) => unranked || !window.some((other) => surelyBelow(x, index, x, other)));
    const spelled = call.flag("storage_order") ? possible.map(columnMajor) : possible;
    [out.lo[i], out.hi[i]] = open ? TYPES.int64.range : [Math.min(...spelled), Math.max(...spelled)];
  }
  return out;
}

/** A kernel may start from the least number and so pass over a window of NaNs. */
function poolMax(rows: Envelope): Envelope {
  const result = maxRows(rows);
  return result.nan
    ? {
        ...result,
        lo: result.lo.map((lo, i) => (mayBeNaN(result, i) ? -Infinity : lo)),
        hi: result.hi.map((hi, i) => (mayBeNaN(result, i) ? Math.max(hi, -precisionOf(rows.dtype).max) : hi)),
      }
    : result;
}

export const MaxPool = pool(
  (call) => {
    const values = pooled(call, (indices, grid) => {
      // Padding never wins, so a tap on it may as well repeat one on the input.
      const filled = indices.map((index, at) => {
        for (let tap = at - (at % grid[1]); index < 0; tap++) index = indices[tap];
        return index;
      });
      return poolMax(picked(call.x, grid, filled));
    });
    if (call.node.outputs.length === 1) return values;
    return [values, pooled(call, (indices, grid) => maxIndices(call, indices, grid))];
  },
  ({ rng }) => ({ storage_order: rng.chance(0.1) ? 1 : undefined }),
  ({ rng }) => (rng.chance(0.15) ? 2 : 1),
);

export const AveragePool = pool(
  (call) => {
    const sums = pooled(call, (indices, grid) => sumRows(picked(call.x, grid, indices)));
    const counts = poolSweeps(call)
      .map((sweep) => tapsWithin(sweep, call.flag("count_include_pad")))
      .reduce((outer, inner) => outer.flatMap((count) => inner.map((more) => count * more)));
    return divide(sums, exactly(call.x.dtype, sums.shape.slice(2), counts));
  },
  ({ rng }) => ({ count_include_pad: rng.maybe(0, 1, 1) }),
);

export function normRows(rows: Envelope, p: number): Envelope {
  demand(p > 0, "p must be positive");
  if (p === 1) return sumRows(absolute(rows));
  if (p === 2) return sqrt(sumOfSquares(rows));
  const sums = absolute(sumRows(power(absolute(rows), scalar(rows.dtype, p))));
  return power(sums, scalar(rows.dtype, 1 / p));
}

export const LpPool = pool(
  (call) => pooled(call, (indices, grid) => normRows(picked(call.x, grid, indices), call.number("p"))),
  ({ rng }) => ({ p: rng.maybe(1, 2, 3) }),
);

const globalPool = (rule: (rows: Envelope, call: Call) => Envelope): Operator => ({
  family: GLOBAL_POOLS,
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const { x } = call;
    demand(x.shape.length > 2, "it takes at least one spatial axis");
    defined(sizeOf(x.shape.slice(1)) > 0, "a pool of nothing");
    const rows = reshaped(x, [x.shape[0] * x.shape[1], sizeOf(x.shape.slice(2))]);
    return reshaped(
      rule(rows, call),
      x.shape.map((dim, axis) => (axis < 2 ? dim : 1)),
    );
  },
  draw: ({ rng }, x) => node([x], { p: rng.maybe(1, 2, 3) }),
});

export const GlobalMaxPool: Operator = { ...globalPool(poolMax), body: globalPoolBody("ReduceMax") };
export const GlobalAveragePool: Operator = { ...globalPool(meanRows), body: globalPoolBody("ReduceMean") };
export const GlobalLpPool = globalPool((rows, call) => normRows(rows, call.number("p")));

export const MaxUnpool: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const [x, targets] = call.inputs;
    const kernel = call.list("kernel_shape");
    demand(x.shape.length === kernel.length + 2 && sameShape(targets.shape, x.shape), "the shapes don't match");
    const { strides, pads } = stridingOf(call, kernel);
    const shape = x.shape.map((dim, at) =>
      at < 2 ? dim : (dim - 1) * strides[at - 2] + kernel[at - 2] - pads[at - 2] - pads[at - 2 + kernel.length],
    );
    defined(
      (call.numbers("output_shape") ?? shape).join() === shape.join(),
      "the spec doesn't say which shape the indices count in",
    );
    const sources = new Int32Array(blank(x.dtype, shape).lo.length).fill(-1);
    defined(isExact(targets), "its indices may collide");
    exactNumbers(targets, "indices").forEach((target, source) => {
      defined(sources[target] === -1, "an index is repeated or out of range");
      sources[target] = source;
    });
    return picked(x, shape, sources);
  },
  draw(draft, x) {
    const width = x.shape[3];
    const targets = range(sizeOf(x.shape)).map(
      (at) => (2 * Math.floor(at / width) + draft.rng.below(2)) * 2 * width + 2 * (at % width) + draft.rng.below(2),
    );
    return node([x, draft.given("int64", x.shape, targets)], { kernel_shape: [2, 2], strides: [2, 2] });
  },
};
