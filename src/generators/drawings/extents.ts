// Tensors and slices that ordinary cases seldom have, and for which XLA has code of its own.
import type { Value } from "../../ops/draft.js";
import { OPERATORS } from "../../ops/table.js";
import { isFloat } from "../../tensor/dtype.js";
import type { Rng } from "../../tensor/rng.js";
import { range } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { elementCount, need } from "../builder.js";
import { Drawing, type FedGraph } from "../graph.js";
import { MOST_ELEMENTS, type Sketch } from "../sketch.js";
import type { CaseSpace } from "../space.js";

const OPS = (
  "Add Mul Max Where Cast Transpose Transpose Slice Concat Pad Gather GatherElements ScatterElements ScatterND " +
  "ReduceSum ReduceSum ReduceMax ReduceMean ArgMax CumSum MatMul Softmax TopK"
).split(" ");
const TALL_ROWS = 2 ** 14;
const TRIES = 12;

const dtypeOf = (b: Sketch) => b.dtype(["float32", "float32", "float64", "float16", "int32", "int64"]);

/** A few nodes in a row after what `begin` makes, whatever ranks their operators are usually drawn for. */
function chain(drawing: Drawing, begin: (b: Sketch) => Value): FedGraph | undefined {
  const { sketch: b, rng } = drawing;
  let last = b.attempt(() => begin(b));
  for (let [left, tries] = [rng.between(1, 4), 0]; last && left > 0 && tries < TRIES; tries++) {
    const [op, x]: [string, Value] = [rng.pick(OPS), last];
    const next = b.attempt(() => {
      const drawn = x.shape.length > 0 && OPERATORS.get(op)!.draw!(b, x);
      need(drawn);
      const [result] = b.add(op, drawn, true);
      need(tightShare(result.envelope) > 0.85 && (b.has("large") || elementCount(result) <= 2 * MOST_ELEMENTS));
      return result;
    });
    if (next) [last, left] = [next, left - 1];
  }
  return drawing.finish();
}

export const tallRows = (rng: Rng, space: CaseSpace): FedGraph | undefined =>
  chain(new Drawing(rng, space, undefined, 4 * TALL_ROWS), (b) => {
    const rows = TALL_ROWS + rng.pick([1, 2, 7, 16, 1024, rng.below(TALL_ROWS)]);
    return b.input(b.tensor(dtypeOf(b), [rows, ...rng.pick([[], [1], [2], [3], [2, 2]])]));
  });

export const highRanks = (rng: Rng, space: CaseSpace): FedGraph | undefined =>
  chain(new Drawing(rng, space), (b) => {
    const shape = range(rng.between(6, 8)).map(() => rng.pick([1, 2, 2, 2, 3]));
    return b.input(b.tensor(dtypeOf(b), shape));
  });

/** A window of a fixed length, whose start an input decides. */
export const computedSlices = (rng: Rng, space: CaseSpace): FedGraph | undefined =>
  chain(new Drawing(rng, space), (b) => {
    const given = b.input(b.tensor(dtypeOf(b), b.shape([1, 4])));
    let x = rng.chance(0.5) ? given : b.op(isFloat(given.dtype) ? "Tanh" : "Neg", [given]);
    for (const axis of range(rng.between(1, 2)).map(() => rng.below(x.shape.length))) {
      const side = x.shape[axis];
      const length = rng.between(1, side);
      const offsets = b.input(
        tensorOf(
          "int64",
          [4],
          rng.permutation(4).map((at) => at + rng.below(side)),
        ),
      );
      const offset = b.op(rng.pick(["ArgMax", "ArgMin"]), [offsets]);
      const sum = b.op("Add", [offset, b.op("Gather", [offsets, b.constant("int64", [1], [0])])]);
      const starts = b.op(rng.pick(["Mod", "Min"]), [sum, Math.max(1, side - length)]);
      x = b.op("Slice", [x], { starts, ends: b.op("Add", [starts, length]), axes: [axis] });
    }
    return x;
  });
