// A program that keeps a few tensors and updates them in place, as an optimizer's step or a cache does.
import { spelled, type Spelling } from "../../graph/spelling.js";
import type { Value } from "../../ops/draft.js";
import { subjectTypes } from "../../ops/kin.js";
import { cast, sliced } from "../../ops/parts.js";
import type { DType } from "../../tensor/dtype.js";
import type { Rng } from "../../tensor/rng.js";
import { broadcastsTo, range } from "../../tensor/shape.js";
import { sameType } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import { Drawing, type FedGraph } from "../graph.js";
import { drawnOpsOf, needUseful } from "../grow.js";
import { any } from "../patterns/pattern.js";
import type { Sketch } from "../sketch.js";
import type { CaseSpace } from "../space.js";
import { withMarks } from "../spelling.js";

const DTYPES: readonly DType[] = ["float32", "float32", "float32", "float16", "float64", "int64", "int32"];
const ARITHMETIC = ["Add", "Sub", "Mul", "Max", "Neg", "Abs", "Clip", "Where"];
const SCATTERS = ["ScatterND", "ScatterElements"];
const MOVES = ["Identity", "Slice", "Slice", "Transpose", "Gather", "Reshape", "Expand", "Cast", "Pad", "Trilu"];
const TRIES = 40;

type Step = (b: Sketch, x: Value, others: readonly Value[]) => Value;

/** A run of `x` along one axis is replaced by another run, of itself or of another tensor, or by a function of that. */
const assignment: Step = (b, x, others) => {
  const axis = b.rng.below(x.shape.length);
  const side = x.shape[axis];
  need(side > 1);
  const length = b.rng.between(1, side - 1);
  const [to, from] = range(2).map(() => b.rng.between(0, side - length));
  const read = sliced(b, b.rng.pick([x, ...others]), axis, from, from + length);
  const part = b.rng.chance(0.5) ? read : any(b, ARITHMETIC, read);
  const kept = (start: number, end: number): Value[] => (start < end ? [sliced(b, x, axis, start, end)] : []);
  return b.op("Concat", [...kept(0, to), part, ...kept(to + length, side)], { axis });
};

const oneOf =
  (ops?: readonly string[]): Step =>
  (b, x) => {
    const fitting = (ops ?? drawnOpsOf(b.support)).filter((op) => subjectTypes(op, b.opset).includes(x.dtype));
    need(fitting.length > 0);
    return any(b, fitting, x);
  };

const STEPS: readonly Step[] = [
  oneOf(),
  oneOf(),
  oneOf(ARITHMETIC),
  oneOf(SCATTERS),
  oneOf(MOVES),
  oneOf(MOVES),
  assignment,
];

/** A value of `x`'s type that depends on `x`. */
function successor(b: Sketch, x: Value, others: readonly Value[]): Value | undefined {
  const [step, isCombined] = [b.rng.pick(STEPS), b.rng.chance(0.25)];
  for (let tries = 0; tries < TRIES; tries++) {
    const next = b.attempt(() => {
      const made = step(b, x, others);
      need(!made.container && broadcastsTo(made.shape, x.shape));
      const result = isCombined ? b.op(b.rng.pick(["Add", "Sub", "Mul"]), [x, cast(b, made, x.dtype)]) : made;
      need(sameType(result, x));
      needUseful(b, [result], { dtype: x.dtype, loose: false, anyResult: false });
      return result;
    });
    if (next) return next;
  }
  return undefined;
}

export function updates(rng: Rng, space: CaseSpace): FedGraph | undefined {
  const drawing = new Drawing(rng, space);
  const { sketch: b } = drawing;
  const [dtype, shape] = [b.dtype(DTYPES), b.shape([1, 4])];
  const states = b.attempt(() => range(rng.between(1, 3)).map(() => b.input(b.tensor(dtype, shape))));
  if (!states) return undefined;
  const memories = new Map<string, Spelling["memory"]>();
  for (let [steps, at] = [rng.between(3, 7), 0]; steps > 0; steps--) {
    if (rng.chance(0.3)) at = rng.below(states.length);
    const next = successor(b, states[at], states.toSpliced(at, 1));
    if (!next) continue;
    const memory = rng.pick(["input", "input", "input", "input", "argument", undefined] as const);
    memories.set(next.name, memory);
    if (memory !== "input") continue;
    const target = rng.chance(0.25) ? rng.below(states.length) : at;
    // What has been overwritten is offered to no later node.
    b.values.splice(b.values.indexOf(states[target]), 1);
    states[target] = next;
  }
  drawing.shared.push(...states);
  const drawn = drawing.finish();
  if (!drawn) return undefined;
  const graph = [...memories].reduce((own, [name, memory]) => spelled(own, name, { memory }), drawn.graph);
  return { ...drawn, graph: withMarks(rng, graph, 0) };
}
