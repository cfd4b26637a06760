// Operators that run a subgraph. The body of a loop is its unrolling.
import { type Graph, subgraphsOf } from "../graph/graph.js";
import { either, type Envelope, isExact } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { range, sizeOf } from "../tensor/shape.js";
import { sameType, type TensorType } from "../tensor/tensor.js";
import type { Composed, Composer } from "./composition.js";
import { drawIf, drawLoop, drawScan } from "./control-draws.js";
import type { Value } from "./draft.js";
import { type Call, defined, demand, normalizedAxis, NoResult, type Operator, TooMuchWork } from "./operator.js";
import { sliceAt, stacked } from "./parts.js";

export const If: Operator = {
  rigid: ["cond"],
  takes: { result: true },
  evaluate(call) {
    demand(call.x.lo.length === 1, "the condition must have one element");
    const declared = subgraphsOf(call.node).map(({ outputs }) =>
      outputs.map((port) => (port.verbatimType ? undefined : port.dtype)),
    );
    demand(
      declared.every(({ length }) => length === call.node.outputs.length),
      "a branch has the wrong number of outputs",
    );
    demand(
      declared[0].every((dtype, at) => !dtype || dtype === (declared[1][at] ?? dtype)),
      "the branches differ in type",
    );
    const branch = (name: string): Envelope[] => call.run(call.attribute(name) as Graph);
    if (isExact(call.x)) return branch(call.x.lo[0] ? "then_branch" : "else_branch");
    const [then, otherwise] = [branch("then_branch"), branch("else_branch")];
    if (
      then.length !== otherwise.length ||
      then.some((result, at) => result.container || !sameType(result, otherwise[at]))
    ) {
      throw new NoResult("undecidable", "the branch taken depends on a rounding");
    }
    return then.map((result, at) => either(result, otherwise[at]));
  },
  body: (b, call, [condition]) =>
    b.inlined(call.attribute(b.known(condition, "cond") ? "then_branch" : "else_branch") as Graph, []),
  draw: drawIf,
};

/** The node's subgraph, which has `extra` more outputs than the node. */
export function bodyOf(call: Call, inputs: number, extra = 0): Graph {
  const body = call.attribute("body") as Graph;
  demand(
    body.inputs.length === inputs && body.outputs.length === call.node.outputs.length + extra,
    "the body's inputs and outputs don't match the node's",
  );
  return body;
}

/** One result of every round, joined along a new axis. */
function scanned(b: Composer, elements: readonly Value[], axis = 0): Value {
  defined(elements.length > 0, "the spec doesn't give the shape of what no round has made");
  demand(
    elements.every((element) => !element.container && sameType(element, elements[0])),
    "a scan output must be a tensor that keeps its type and shape",
  );
  return stacked(b, elements, normalizedAxis(axis, elements[0].shape.length + 1));
}

/** Runs a body that no round runs, for the sake of those who watch its types. Gives nothing if it can't be run. */
function rehearse(call: Call, body: Graph, inputs: readonly Value[]): Envelope[] {
  try {
    return call.run(
      body,
      inputs.map(({ envelope }) => envelope),
    );
  } catch (error) {
    if (!(error instanceof InputError || error instanceof NoResult)) throw error;
    return [];
  }
}

function demandCarried(carried: readonly TensorType[], [next, ...results]: readonly TensorType[]): void {
  // What an optional held may come back bare.
  const isKept = ({ dtype, container }: TensorType, at: number): boolean =>
    dtype === results[at].dtype && (container === "optional" || container === results[at].container);
  demand(next.dtype === "bool" && carried.every(isKept), "the body changes a carried value's type");
  demand(sizeOf(next.shape) === 1, "the body's condition must have one element");
}

/** Exporters write a while loop with a trip count that is never reached. */
const ENDLESS = 2 ** 31 - 1;

function unrolled(b: Composer, call: Call, [count, condition, ...initial]: readonly Value[], most: number): Value[] {
  const body = bodyOf(call, initial.length + 2, 1);
  demand(
    call.node.outputs.length >= initial.length && !call.node.inputs.slice(2).includes(""),
    "a carried value is missing",
  );
  demand(!condition || sizeOf(condition.shape) === 1, "cond must have one element");
  const counter = (round: number): Value => b.constant("int64", [], [round]);
  const rounds: Value[][] = [];
  let [going, carried] = [condition ?? b.constant("bool", [], [1]), initial];
  while (rounds.length < most && b.known(going, "cond")) {
    const [next, ...results] = b.inlined(body, [counter(rounds.length), going, ...carried]);
    demandCarried(carried, [next, ...results]);
    [going, carried] = [next, results.splice(0, initial.length)];
    rounds.push(results);
    // With no cond operand the spec ignores the body's condition, which runtimes obey.
    if (!condition && rounds.length < most)
      defined(b.known(going, "cond") !== 0, "a loop with no condition is told to stop");
  }
  defined(Boolean(count ?? condition), "the loop never ends");
  const rehearsed = rounds.length === 0 ? rehearse(call, body, [counter(0), going, ...carried]) : [];
  if (rehearsed.length > 0) demandCarried(carried, rehearsed);
  const scans = range(call.node.outputs.length - initial.length);
  return [
    ...carried,
    ...scans.map((at) =>
      scanned(
        b,
        rounds.map((results) => results[at]),
      ),
    ),
  ];
}

export const Loop: Composed = {
  parameters: ["M"],
  rigid: ["M", "cond"],
  takes: { position: 2, ranks: [0, 4] },
  body(b, call, operands) {
    demand(call.node.inputs.length >= 2, "its count and its condition may be empty, but must be there");
    const most = operands[0] ? b.known(operands[0], "M") : Infinity;
    try {
      return unrolled(b, call, operands, most);
    } catch (error) {
      throw error instanceof TooMuchWork && most >= ENDLESS ? new NoResult("undecidable", "it may never end") : error;
    }
  },
  draw: drawLoop,
};

function scan(b: Composer, call: Call, operands: readonly Value[]): Value[] {
  const [body, states] = [bodyOf(call, operands.length), operands.length - call.number("num_scan_inputs")];
  const scans = call.node.outputs.length - states;
  demand(states >= 0 && states < operands.length && scans >= 0 && operands.every(Boolean), "num_scan_inputs is wrong");
  const [inputAxes, backwards, outputAxes, prepends] = ["input", "output"].flatMap((side) =>
    ["axes", "directions"].map((what) => {
      const length = side === "input" ? operands.length - states : scans;
      const list =
        call.numbers(`scan_${side}_${what}`) ??
        (side === "input" ? call.numbers(what) : undefined) ??
        Array<number>(length).fill(0);
      demand(
        list.length === length && (what === "axes" || list.every((way) => way === 0 || way === 1)),
        "an attribute is wrong",
      );
      return list;
    }),
  );
  const sources = operands.slice(states);
  const axes = sources.map(({ shape }, at) => normalizedAxis(inputAxes[at], shape.length));
  const length = sources[0].shape[axes[0]];
  demand(
    sources.every(({ shape }, at) => shape[axes[at]] === length),
    "the scan inputs differ in length",
  );
  defined(length > 0, "it scans nothing");
  let state = operands.slice(0, states);
  const rounds = range(length).map((round) => {
    const elements = sources.map((source, at) =>
      sliceAt(b, source, axes[at], backwards[at] ? length - 1 - round : round),
    );
    const results = b.inlined(body, [...state, ...elements]);
    demand(
      state.every((old, at) => sameType(old, results[at])),
      "the body changes a state's type or shape",
    );
    state = results.splice(0, states);
    return results;
  });
  const outputs = range(scans).map((at) =>
    scanned(
      b,
      (prepends[at] ? rounds.toReversed() : rounds).map((results) => results[at]),
      outputAxes[at],
    ),
  );
  return [...state, ...outputs];
}

export const Scan: Composed = {
  takes: { ranks: [1, 4] },
  body(b, call, operands) {
    if (call.signature.since >= 9) return scan(b, call, operands);
    // In opset 8, every operand has a batch axis in front.
    const [lengths, ...batches] = operands;
    if (lengths) throw new NoResult("no-envelope", "with sequence_lens");
    const size = batches[0]?.shape[0];
    demand(size > 0 && batches.every((batch) => batch?.shape[0] === size), "the operands differ in their batch size");
    const results = range(size).map((at) =>
      scan(
        b,
        call,
        batches.map((batch) => sliceAt(b, batch, 0, at)),
      ),
    );
    return results[0].map((_, at) =>
      stacked(
        b,
        results.map((own) => own[at]),
        0,
      ),
    );
  },
  draw: drawScan,
};
