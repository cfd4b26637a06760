// RNN, GRU and LSTM differ only in their cell: the step from one state to the next.
import { range, type Shape } from "../tensor/shape.js";
import type { Composed, Composer } from "./composition.js";
import { type Draft, node, type Params, type Span, type Value } from "./draft.js";
import { type Call, defined, demand } from "./operator.js";
import {
  demandShape,
  filled,
  isWithin,
  permuted,
  reshapedTo,
  sliceAt,
  sliced,
  stacked,
  summed,
  swallowingNaN,
  swapLastAxes,
} from "./parts.js";

type Activation = (x: Value) => Value;

interface Kind {
  /** How many of alpha and beta it takes. */
  readonly parameters: number;
  /** For those that are no operator of the same name, and so have no defaults. */
  readonly build?: (b: Composer, x: Value, alpha: number, beta: number) => Value;
}

const ACTIVATIONS: Readonly<Record<string, Kind>> = {
  Relu: { parameters: 0 },
  Tanh: { parameters: 0 },
  Sigmoid: { parameters: 0 },
  Softsign: { parameters: 0 },
  Softplus: { parameters: 0 },
  LeakyRelu: { parameters: 1 },
  Elu: { parameters: 1 },
  HardSigmoid: { parameters: 2 },
  ThresholdedRelu: {
    parameters: 1,
    // At the threshold itself, this text and the operator's differ.
    build: (b, x, alpha) =>
      b.either(
        () => b.op("ThresholdedRelu", [x], { alpha }),
        () => b.op("Where", [b.op("Less", [x, alpha]), 0, x]),
      ),
  },
  Affine: { parameters: 2, build: (b, x, alpha, beta) => b.op("Add", [b.op("Mul", [x, alpha]), beta]) },
  ScaledTanh: {
    parameters: 2,
    build: (b, x, alpha, beta) => b.op("Mul", [b.op("Tanh", [b.op("Mul", [x, beta])]), alpha]),
  },
};

function activationsOf(b: Composer, call: Call, defaults: readonly string[]): Activation[] {
  const names = (call.node.attrs.activations as readonly string[] | undefined) ?? defaults;
  // RNN's own default names two, whatever the direction.
  demand(
    names.length === defaults.length || (defaults.length === 1 && names.length === 2),
    "the activations' count is wrong",
  );
  const queues = ["activation_alpha", "activation_beta"].map((name) => [...(call.numbers(name) ?? [])]);
  const activations = names.map((name): Activation => {
    const op = Object.keys(ACTIVATIONS).find((known) => known.toLowerCase() === name.toLowerCase());
    demand(op, "an activation is unknown");
    const { parameters, build } = ACTIVATIONS[op];
    const taken = queues.slice(0, parameters).map((queue) => queue.shift());
    const [alpha, beta] = taken;
    defined(!build || !taken.includes(undefined), `${op} has no default parameters`);
    return (x) => build?.(b, x, alpha!, beta!) ?? b.op(op, [x], { alpha, beta });
  });
  defined(queues.flat().length === 0, "the spec doesn't say which activations skip a parameter");
  return activations;
}

/** One direction of a layer. A gate is named by its place among the rows of the weights. */
interface Direction {
  readonly activations: readonly Activation[];
  clipped(x: Value): Value;
  /** The gate's share of the step's input, with its bias. */
  fed(gate: number): Value;
  /** The gate's share of a hidden state, with its bias. */
  recalled(gate: number, hidden: Value): Value;
  peephole(gate: number, cell: Value): Value | undefined;
}

interface Cell {
  readonly gates: number;
  readonly activations: readonly string[];
  /** The hidden state, and for LSTM the cell state too. */
  readonly states: number;
  next(b: Composer, call: Call, direction: Direction, state: readonly Value[]): Value[];
  params?(draft: Draft): Params;
}

const DIRECTIONS = ["forward", "reverse", "bidirectional"] as const;
const WEIGHTS: Span = [-0.7, 0.7];

function drawActivations({ rng }: Draft, count: number): Params {
  const activations = range(count).map(() => rng.pick(Object.keys(ACTIVATIONS)));
  const [activation_alpha, activation_beta] = [0, 1].map((at) => {
    const values = activations
      .filter((name) => ACTIVATIONS[name].parameters > at)
      .map(() => rng.pick([0.25, 0.5, 0.7]));
    return values.length > 0 ? values : undefined;
  });
  return { activations, activation_alpha, activation_beta };
}

/** The states after each step, in the order of time. Past its length, a sequence's state stands still. */
function sweep(
  b: Composer,
  order: readonly number[],
  start: Value[],
  step: (time: number, state: Value[]) => Value[],
  lengths?: Value,
): { outputs: Value[]; last: Value[] } {
  const outputs: Value[] = [];
  let last = start;
  for (const time of order) {
    const next = step(time, last);
    const active = lengths && b.op("Less", [time, lengths]);
    outputs[time] = active ? b.op("Where", [active, next[0], 0]) : next[0];
    last = active ? last.map((old, at) => b.op("Where", [active, next[at], old])) : next;
  }
  return { outputs, last };
}

const recurrent = (cell: Cell): Composed => ({
  parameters: ["sequence_lens"],
  takes: { ranks: [3, 3] },
  body(b, call, [given, weights, recurrence, bias, lengths, ...rest]) {
    const [initial, peepholes] = [rest.slice(0, cell.states), rest[2]];
    demand(given.shape.length === 3 && recurrence.shape.length === 3, "X and R must have rank 3");
    const batchFirst = call.flag("layout");
    const timeFirst = (x: Value): Value => (batchFirst ? permuted(b, x, [1, 0, 2]) : x);
    const x = timeFirst(given);
    const [steps, batch, width] = x.shape;
    const direction = call.choice("direction", DIRECTIONS);
    const [count, size] = [direction === "bidirectional" ? 2 : 1, call.number("hidden_size", recurrence.shape[2])];
    demandShape(weights, [count, cell.gates * size, width], "W");
    demandShape(recurrence, [count, cell.gates * size, size], "R");
    demandShape(bias, [count, 2 * cell.gates * size], "B");
    demandShape(lengths, [batch], "sequence_lens");
    demandShape(peepholes, [count, 3 * size], "P");
    for (const state of initial)
      demandShape(state, batchFirst ? [batch, count, size] : [count, batch, size], "an initial state");
    defined(
      x.envelope.lo.length * size > 0 && (!lengths || isWithin(lengths, 1, steps)),
      "a sequence is empty or too long",
    );
    const limit = call.number("clip", Infinity);
    demand(limit > 0, "clip must be positive");
    const activations = activationsOf(
      b,
      call,
      range(count).flatMap(() => cell.activations),
    );
    const column = lengths && reshapedTo(b, lengths, [batch, 1]);
    const sweeps = range(count).map((side) => {
      const gatesOf = (all: Value | undefined, parts: number): Value[] => {
        const own = all && sliceAt(b, all, 0, side);
        return own ? range(parts).map((gate) => sliced(b, own, 0, gate * size, (gate + 1) * size)) : [];
      };
      const [biases, peeps] = [gatesOf(bias, 2 * cell.gates), gatesOf(peepholes, 3)];
      const product = (left: Value, right: Value, gate: number): Value =>
        summed(b, b.op("MatMul", [left, right]), biases[gate]);
      const fed = gatesOf(weights, cell.gates).map((rows, gate) => product(x, swapLastAxes(b, rows), gate));
      const columns = gatesOf(recurrence, cell.gates).map((rows) => swapLastAxes(b, rows));
      const start = range(cell.states).map((at) =>
        initial[at] ? sliceAt(b, initial[at], Number(batchFirst), side) : filled(b, x.dtype, [batch, size], 0),
      );
      const step = (time: number, state: Value[]): Value[] =>
        cell.next(
          b,
          call,
          {
            activations: activations.slice(side * cell.activations.length),
            // Kernels clamp the gates even with no clip, and the spec doesn't rank NaN.
            clipped: (sum) =>
              swallowingNaN(b, limit < Infinity ? b.op("Clip", [sum], { min: -limit, max: limit }) : sum),
            fed: (gate) => sliceAt(b, fed[gate], 0, time),
            recalled: (gate, hidden) => product(hidden, columns[gate], cell.gates + gate),
            peephole: (gate, memory) => peeps[gate] && b.op("Mul", [memory, peeps[gate]]),
          },
          state,
        );
      return sweep(
        b,
        side === 1 || direction === "reverse" ? range(steps).reverse() : range(steps),
        start,
        step,
        column,
      );
    });
    const all = stacked(
      b,
      sweeps.map(({ outputs }) => stacked(b, outputs, Number(batchFirst))),
      batchFirst ? 2 : 1,
    );
    return [
      all,
      ...range(cell.states).map((at) =>
        stacked(
          b,
          sweeps.map(({ last }) => last[at]),
          Number(batchFirst),
        ),
      ),
    ];
  },
  draw(draft, x) {
    const { rng } = draft;
    const layout = draft.opset >= 14 && rng.chance(0.08) ? 1 : undefined;
    const [steps, batch] = layout ? [x.shape[1], x.shape[0]] : x.shape;
    const direction = rng.maybe(...DIRECTIONS, "bidirectional");
    const [count, size] = [direction === "bidirectional" ? 2 : 1, draft.dim()];
    const sometimes = (chance: number, shape: Shape): Value | undefined =>
      rng.chance(chance) ? draft.operand(x.dtype, shape, WEIGHTS) : undefined;
    if (steps > (draft.has("large") ? 80 : 8)) return undefined;
    const drawn = node(
      [
        x,
        draft.weights(x.dtype, [count, cell.gates * size, x.shape[2]], WEIGHTS),
        draft.weights(x.dtype, [count, cell.gates * size, size], WEIGHTS),
        sometimes(0.6, [count, 2 * cell.gates * size]),
        rng.chance(0.3)
          ? draft.given(
              "int32",
              [batch],
              range(batch).map(() => rng.between(1, steps)),
            )
          : undefined,
        ...range(cell.states).map(() => sometimes(0.5, layout ? [batch, count, size] : [count, batch, size])),
        cell.states > 1 ? sometimes(0.25, [count, 3 * size]) : undefined,
      ],
      {
        hidden_size: size,
        direction,
        layout,
        clip: rng.chance(0.2) ? rng.pick([0.5, 1, 3]) : undefined,
        ...(rng.chance(0.2) ? drawActivations(draft, count * cell.activations.length) : {}),
        ...cell.params?.(draft),
      },
      rng.between(1, 1 + cell.states),
    );
    // A kernel that needn't keep every step's state takes another path.
    return drawn.outputs > 1 && rng.chance(0.3) ? { ...drawn, omitted: [0] } : drawn;
  },
});

export const RNN = recurrent({
  gates: 1,
  activations: ["Tanh"],
  states: 1,
  next: (b, _, { activations: [f], clipped, fed, recalled }, [hidden]) => [
    f(clipped(summed(b, fed(0), recalled(0, hidden)))),
  ],
});

export const GRU = recurrent({
  gates: 3,
  activations: ["Sigmoid", "Tanh"],
  states: 1,
  next(b, call, { activations: [f, g], clipped, fed, recalled }, [hidden]) {
    const [update, reset] = [0, 1].map((gate) => f(clipped(summed(b, fed(gate), recalled(gate, hidden)))));
    const kept =
      call.number("linear_before_reset", 0) !== 0
        ? b.op("Mul", [recalled(2, hidden), reset])
        : recalled(2, b.op("Mul", [hidden, reset]));
    const candidate = g(clipped(summed(b, fed(2), kept)));
    return [summed(b, b.op("Mul", [candidate, b.op("Sub", [1, update])]), b.op("Mul", [hidden, update]))];
  },
  params: ({ rng }) => ({ linear_before_reset: rng.maybe(0, 1, 1) }),
});

export const LSTM = recurrent({
  gates: 4,
  activations: ["Sigmoid", "Tanh", "Tanh"],
  states: 2,
  next(b, call, { activations: [f, g, h], clipped, fed, recalled, peephole }, [hidden, memory]) {
    const sum = (gate: number, seen?: Value): Value =>
      clipped(summed(b, fed(gate), recalled(gate, hidden), seen && peephole(gate, seen)));
    const [input, forget, candidate] = [f(sum(0, memory)), f(sum(2, memory)), g(sum(3))];
    const mixed = (admitted: Value, retained: Value): Value =>
      summed(b, b.op("Mul", [memory, retained]), b.op("Mul", [candidate, admitted]));
    // The spec says that the two gates are coupled, but not which one gives way.
    const next = call.flag("input_forget")
      ? b.either(
          () => mixed(input, b.op("Sub", [1, input])),
          () => mixed(b.op("Sub", [1, forget]), forget),
        )
      : mixed(input, forget);
    // It clips "the input of activations", which may or may not take in the cell state.
    const shown = call.attribute("clip")
      ? b.either(
          () => h(next),
          () => h(clipped(next)),
        )
      : h(next);
    return [b.op("Mul", [f(sum(1, next)), shown]), next];
  },
  params: ({ rng }) => ({ input_forget: rng.chance(0.05) ? 1 : undefined }),
});
