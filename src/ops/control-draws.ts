// Draws the operators that run a subgraph. With the feature `richSubgraphs`, they are as exporters write them.
import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { range, type Shape, sizeOf } from "../tensor/shape.js";
import { sameType } from "../tensor/tensor.js";
import type { Composer } from "./composition.js";
import { type Draft, type Drawn, node, type Value } from "./draft.js";
import { SETTLED_OPSET } from "./old-opsets.js";
import { cast } from "./parts.js";

export const emptySequence = (b: Composer, dtype: DType): Value =>
  b.op("SequenceEmpty", [], { dtype: TYPES[dtype].code });

const sometimes = (draft: Draft, chance: number): boolean => draft.has("richSubgraphs") && draft.rng.chance(chance);

/** A successor of `x`, which now and then has a subgraph of its own. */
function stepFrom(draft: Draft, x: Value, others: readonly Value[] = []): Value {
  if (!sometimes(draft, 0.1)) return draft.successor(x, others);
  const [result] = draft.rng.chance(0.7) ? draft.add("If", drawIf(draft, x)) : draft.add("Loop", drawLoop(draft, x));
  return !result.container && sameType(result, x) ? result : draft.successor(x, others);
}

/** Now and then a sequence of values like `x`, for a subgraph to read from outside. */
const drawOuterSequence = (draft: Draft, x: Value): Value | undefined =>
  draft.opset >= SETTLED_OPSET && sometimes(draft, 0.2)
    ? draft.op("SequenceConstruct", [x, draft.operand(x.dtype, x.shape)])
    : undefined;

/** Now and then with no name for one of several results. */
const omitting = (draft: Draft, drawn: Drawn): Drawn =>
  drawn.outputs > 1 && sometimes(draft, 0.4) ? { ...drawn, omitted: [draft.rng.below(drawn.outputs)] } : drawn;

/** A tracing exporter asks whether a side is 1, and a scripting one also what the values are. */
function drawCondition(draft: Draft, x: Value): Value {
  const { rng } = draft;
  const shape = rng.pick([[], [1]]);
  if (x.shape.length > 0 && sometimes(draft, 0.5)) {
    const [axis, number] = [rng.below(x.shape.length), (value: number) => draft.constant("int64", shape, [value])];
    const side = draft.op("Gather", [draft.op("Shape", [x]), number(axis)]);
    return draft.op("Equal", [side, number(rng.pick([1, x.shape[axis]]))]);
  }
  return isFloat(x.dtype) && sizeOf(x.shape) > 0 && sometimes(draft, 0.3)
    ? draft.op("Greater", [draft.op("ReduceMax", [x], { keepdims: 0 }), 0.75])
    : draft.operand("bool", shape);
}

/** `x` without one of its sides of 1, or twice as long. */
function reshapedBy(draft: Draft, x: Value): Value {
  const axis = x.shape.indexOf(1);
  return axis < 0 ? draft.op("Concat", [x, x], { axis: 0 }) : draft.op("Squeeze", [x], { axes: [axis] });
}

export function drawIf(draft: Draft, x: Value): Drawn {
  const { rng } = draft;
  const [condition, outer] = [drawCondition(draft, x), drawOuterSequence(draft, x)];
  const count = sometimes(draft, 0.5) ? 2 : 1;
  const reshaping = draft.opset >= SETTLED_OPSET && x.shape.length > 0 && sometimes(draft, 0.3) ? rng.below(2) : -1;
  const [then_branch, else_branch] = range(2).map((branch) =>
    draft.subgraph([], () => {
      const from = outer ? draft.op("SequenceAt", [outer, draft.constant("int64", [], [branch])]) : x;
      return range(count).map((at) => (at === 0 && branch === reshaping ? reshapedBy : stepFrom)(draft, from));
    }),
  );
  return omitting(draft, node([condition], { then_branch, else_branch }, count));
}

/** Values for a subgraph to carry from round to round. */
const drawCarried = (draft: Draft, x: Value, least: number): Value[] =>
  range(draft.rng.pick([least, 1, 1, 2])).map((at) => (at === 0 ? x : draft.operand(x.dtype, x.shape)));

/** A decoder goes on while the greatest score of its one row is under a limit. The condition has a side for the rows. */
function drawScores(draft: Draft, dtype: DType): { first: Value; areLow(scores: Value): Value } {
  const first = draft.row(dtype, draft.rng.between(2, 4));
  const limit = Math.max(...first.envelope.hi) + draft.rng.below(4) + 0.5;
  return {
    first,
    areLow: (scores) => draft.op("Less", [draft.op("ReduceMax", [scores], { axes: [1], keepdims: 0 }), limit]),
  };
}

export function drawLoop(draft: Draft, x: Value): Drawn {
  const { rng } = draft;
  const scores = isFloat(x.dtype) && sometimes(draft, 0.45) ? drawScores(draft, x.dtype) : undefined;
  const rounds = rng.pick([0, 1, 2, 2, 3, 3, 4, 5]);
  const form = scores ? "both" : rng.pick(["for", "for", "both", "both", "while"]);
  const collects = rounds > 0 && rng.chance(0.2);
  const carried = [...drawCarried(draft, x, 1), ...(collects ? [emptySequence(draft, x.dtype)] : [])];
  const count = form === "while" ? undefined : draft.given("int64", [], [rounds]);
  const flag: Shape = form !== "for" && sometimes(draft, 0.3) ? [1] : [];
  const going = scores?.areLow(scores.first) ?? draft.given("bool", flag, [rng.chance(0.95) || form === "for" ? 1 : 0]);
  const stops = form === "while" || (form === "both" && rng.chance(0.5));
  const scans = rounds > 0 ? rng.pick([0, 1, 1, 2]) : 0;
  const [outer, operands] = [drawOuterSequence(draft, x), scores ? [...carried, scores.first] : carried];
  const body = draft.subgraph([draft.constant("int64", [], [0]), going, ...operands], ([round, still, ...inputs]) => {
    const state = inputs.slice(0, carried.length);
    const tensors = state.filter(({ container }) => !container);
    const others = [
      ...tensors,
      ...(rng.chance(0.3) && x.dtype !== "bool" ? [cast(draft, round, x.dtype)] : []),
      ...(outer ? [draft.op("SequenceAt", [outer, draft.op("Mod", [round, 2])])] : []),
    ];
    const fresh = (from: Value): Value => stepFrom(draft, from, others);
    const next = state.map((old, at) => {
      if (old.container) return draft.op("SequenceInsert", [old, fresh(tensors[0])]);
      return at > 0 && sometimes(draft, 0.5) ? draft.op("Identity", [old]) : fresh(old);
    });
    if (scores) next.push(draft.op("Add", [inputs.at(-1)!, 1]));
    const goesOn =
      scores?.areLow(next.at(-1)!) ??
      (stops
        ? draft.op("Less", [round, draft.constant("int64", flag, [rng.below(4)])])
        : draft.op("Identity", [still]));
    return [goesOn, ...next, ...range(scans).map(() => fresh(rng.pick([tensors[0], next[0]])))];
  });
  return omitting(
    draft,
    node([count, form === "for" ? undefined : going, ...operands], { body }, operands.length + scans),
  );
}

export function drawScan(draft: Draft, x: Value): Drawn | undefined {
  const { rng } = draft;
  const axis = rng.chance(0.4) ? draft.axis(x.shape.length) : undefined;
  if (x.shape.at(axis ?? 0)! > 8) return undefined;
  const sources = rng.chance(0.3) ? [x, draft.operand(x.dtype, x.shape)] : [x];
  const element = draft.operand(x.dtype, x.shape.toSpliced(axis ?? 0, 1));
  const states = drawCarried(draft, element, 0);
  const scans = rng.pick([states.length > 0 ? 0 : 1, 1, 1, 2]);
  const body = draft.subgraph([...states, ...sources.map(() => element)], (inputs) => {
    const next = inputs.slice(0, states.length).map((old) => draft.successor(old, inputs.slice(states.length)));
    return [...next, ...range(scans).map(() => draft.successor(rng.pick([...inputs, ...next]), inputs))];
  });
  const each = (count: number, one: () => number): number[] | undefined =>
    count > 0 && rng.chance(0.35) ? range(count).map(one) : undefined;
  return node(
    [...states, ...sources],
    {
      body,
      num_scan_inputs: sources.length,
      scan_input_axes: axis === undefined ? undefined : sources.map(() => axis),
      scan_input_directions: each(sources.length, () => rng.below(2)),
      scan_output_axes: each(scans, () => draft.axis(x.shape.length)),
      scan_output_directions: each(scans, () => rng.below(2)),
    },
    states.length + scans,
  );
}
