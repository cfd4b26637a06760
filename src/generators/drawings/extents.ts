// Tensors and slices that ordinary cases seldom have, and for which compilers have code of their own.
import { type Span, type Value } from "../../ops/draft.js";
import { subjectTypes } from "../../ops/kin.js";
import { OPERATORS } from "../../ops/table.js";
import { isFloat } from "../../tensor/dtype.js";
import type { Rng } from "../../tensor/rng.js";
import { range } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { elementCount, need } from "../builder.js";
import { Drawing, type FedGraph } from "../graph.js";
import { any } from "../patterns/pattern.js";
import { MOST_ELEMENTS, type Sketch } from "../sketch.js";
import type { CaseSpace } from "../space.js";

const OPS = (
  "Add Mul Max Where Cast Transpose Transpose Slice Concat Pad Gather GatherElements ScatterElements ScatterND " +
  "ReduceSum ReduceSum ReduceMax ReduceMean ArgMax CumSum MatMul Softmax TopK"
).split(" ");
const TALL_ROWS = 2 ** 14;
const TRIES = 3;

const dtypeOf = (b: Sketch) => b.dtype(["float32", "float32", "float64", "float16", "int32", "int64"]);

/** A few nodes in a row after what `begin` makes, whatever ranks their operators are usually drawn for. */
function chain(drawing: Drawing, begin: (b: Sketch) => Value, ops = OPS, most = 4): FedGraph | undefined {
  const { sketch: b, rng } = drawing;
  let last = b.attempt(() => begin(b));
  for (let [left, tries] = [rng.between(1, most), 0]; last && left > 0 && tries < TRIES * most; tries++) {
    const [op, x]: [string, Value] = [rng.pick(ops), last];
    const next = b.attempt(() => {
      const drawn = x.shape.length > 0 && subjectTypes(op, b.opset).includes(x.dtype) && OPERATORS.get(op)!.draw!(b, x);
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

const VECTOR_OPS = (
  "Add Sub Mul Div Mod Pow Max Min Neg Abs Sign Round Floor Clip Where Equal Less BitwiseAnd BitwiseNot BitShift Not " +
  "Xor Cast Cast Cast Transpose Pad Slice Concat GatherElements ScatterElements Trilu CumSum"
).split(" ");
const REDUCTIONS = "ReduceSum ReduceProd ReduceMax ReduceMin ArgMax ArgMin".split(" ");

/** Rows that fill a few vector registers and leave a tail, in every type, as each has its own lanes and masks. */
export const vectorRows = (rng: Rng, space: CaseSpace): FedGraph | undefined =>
  chain(
    new Drawing(rng, space),
    (b) => {
      const side = rng.pick([16, 32, 64]) + rng.pick([0, 1, 3, 7]);
      const shape = rng.pick([[side], [rng.between(2, 5), side], [side, rng.between(2, 5)], [17, Math.min(side, 35)]]);
      // A lane that wasn't loaded holds 0, which shows only if no element is on its other side.
      const x = b.input(b.tensor(rng.pick(b.support.dtypes), shape, rng.maybe<Span>([1, 100], [-100, -1])));
      if (rng.chance(0.6)) return x;
      const made = any(b, VECTOR_OPS, rng.chance(0.5) ? b.op("Transpose", [x]) : x);
      return any(b, REDUCTIONS, rng.chance(0.5) ? b.op("Reshape", [made], { shape: [-1] }) : made);
    },
    [...VECTOR_OPS, ...REDUCTIONS, ...REDUCTIONS],
    6,
  );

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
