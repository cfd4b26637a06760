// Measures what rounding alone can do: the model is run a few times with every rounded result moved a little, and
// the noise of a value is how far that moved it. It needs no envelope, and runs at the backend's speed.
import { type Node, portOf, readsOf } from "../../graph/graph.js";
import { FLOATS, isFloat, TYPES } from "../../tensor/dtype.js";
import { mayBeNaN } from "../../tensor/envelope.js";
import { Rng } from "../../tensor/rng.js";
import { numbersOf, type Tensor, tensorOf, type Tensors } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { downstreamOf } from "../random.js";
import { distanceOf, typicalOf } from "./distance.js";
import type { Probe } from "./probe.js";
import type { Vouched } from "./vouch.js";
import { type Bound, isBound, walk } from "./walk.js";

/** By value. One that is absent wasn't measured. */
export type Noise = ReadonlyMap<string, number>;

/** A difference of more than this many times the noise is suspect. */
const FAR = 10;
/** Two machine epsilons, in roundings. */
const ROUNDINGS = 4;
/** The relative error that an operator without an envelope is granted, unless its type rounds more coarsely. */
const UNKNOWN_ERROR = 2 ** -14;

export const isFarBeyond = (distance: number, noise: number | undefined): boolean =>
  noise !== undefined && distance > FAR * noise;

/** By value: how far each element is moved at most. */
type Moves = Map<string, Float64Array>;

const canAdd = ({ dtype }: Tensor): boolean => FLOATS.includes(dtype);

const roundingOf = ({ dtype }: Tensor): number => ROUNDINGS * TYPES[dtype].precision!.unit;

function roundingMoves(tensor: Tensor): Float64Array {
  const relative = roundingOf(tensor);
  return numbersOf(tensor).map((value) => (Number.isFinite(value) ? relative * Math.abs(value) : 0));
}

/** What the last rounding alone does to a result. Its noise is no less, and takes runs to measure. */
export const leastNoiseOf = (tensor: Tensor): number =>
  isFloat(tensor.dtype) ? roundingMoves(tensor).reduce((most, own) => Math.max(most, own), 0) : 0;

const isMultipleOf = (step: number, tensor: Tensor): boolean =>
  numbersOf(tensor).every((value) => Number.isInteger(value / step));

/** The results that a backend may round. Short numbers computed from shapes are sizes and scales, and are exact. */
const roundedResults = ({ levels }: Probe, { values, exact, arbitrary }: Vouched): [string, Tensor][] =>
  [...values].filter(([name, tensor]) => {
    const producer = levels.producerOf(name);
    if (!producer || !canAdd(tensor) || exact.has(producer) || arbitrary.has(name)) return false;
    return !(levels.fixed.has(name) && isMultipleOf(2 ** -6, tensor));
  });

/** Gives the share of its reach, from -1 to 1, by which the next element moves. */
type Stirring = () => number;

/** A move is tried with its opposite, so that a value next to a threshold crosses it in one of the two runs. */
const randomStirrings = (seed: string): Stirring[] =>
  [1, -1].map((sign) => {
    const rng = new Rng(seed);
    return () => {
      const draw = rng.unit() - 0.5;
      return sign * (draw + Math.sign(draw) / 2);
    };
  });

/** An approximation's errors may all lean one way. They add up in a sum, where random ones cancel. */
const LEANING: readonly Stirring[] = [() => 1, () => -1];

/** Moved inputs show the cancellation inside the first nodes. Whole numbers may be counts or masks. */
function stirredInput(tensor: Tensor, next: Stirring): Tensor {
  if (!canAdd(tensor) || isMultipleOf(1, tensor)) return tensor;
  const reach = roundingMoves(tensor);
  const moved = numbersOf(tensor).map((value, i) => value + reach[i] * next());
  return tensorOf(tensor.dtype, tensor.shape, moved);
}

async function noiseUnder(
  probe: Probe,
  { values, arbitrary }: Vouched,
  moves: Moves,
  more: readonly Stirring[],
): Promise<Noise> {
  const { graph, inputs, options } = probe;
  const move = probe.namer("move");
  const { nodes } = probe.interposed(moves, (before, name) => [
    { op: "Add", inputs: [before, move(name)], outputs: [name], attrs: {} },
  ]);
  const ports = [...moves.keys()].map((name) => portOf(move(name), values.get(name)!));
  const model = { ...graph, nodes, inputs: [...graph.inputs, ...ports] };
  const dataSetFor = (next: Stirring): Tensors =>
    new Map([
      ...[...inputs].map(([name, tensor]) => [name, stirredInput(tensor, next)] as const),
      ...[...moves].map(([name, reach]) => {
        const [{ dtype, shape }, moved] = [values.get(name)!, reach.map((most) => most * next())];
        return [move(name), tensorOf(dtype, shape, moved)] as const;
      }),
    ]);
  const watched = [...values.keys()].filter((name) => !arbitrary.has(name));
  const elements = watched.reduce((sum, name) => sum + values.get(name)!.data.length, 1);
  const noise = new Map<string, number>();
  for (const open = [...randomStirrings("first"), ...more]; open.length > 0;) {
    options.onActivity?.("measuring the noise");
    const earlier = open.splice(0, Math.max(1, probe.capacity / elements)).map(dataSetFor);
    const runs = await probe.showAll(watched, undefined, { model, inputs: earlier.pop()!, earlier });
    // A shape or an index may depend on a rounding, and then anything can follow.
    if (!runs) return new Map();
    for (const shown of runs)
      for (const name of watched.filter((each) => shown.has(each)))
        noise.set(name, Math.max(noise.get(name) ?? 0, distanceOf(values.get(name)!, shown.get(name)!)));
  }
  return noise;
}

/** The noise of ordinary rounding. */
export const roundingNoise = (probe: Probe, vouched: Vouched): Promise<Noise> =>
  noiseUnder(
    probe,
    vouched,
    new Map(roundedResults(probe, vouched).map(([name, tensor]) => [name, roundingMoves(tensor)])),
    randomStirrings("second"),
  );

/** From each element to the far end of its envelope. NaN where it may or may not be NaN. */
function allowedMoves({ actual, envelope }: Bound): Float64Array {
  const { lo, hi } = envelope;
  return numbersOf(actual).map((value, i) => {
    if (lo[i] > hi[i] || (lo[i] === hi[i] && !mayBeNaN(envelope, i))) return 0;
    return mayBeNaN(envelope, i) ? NaN : Math.max(value - lo[i], hi[i] - value);
  });
}

/** Whether an integer result is freer than rounding at a tie makes it, as after an overflow. */
const isOpenInteger = ({ envelope }: Bound): boolean =>
  !isFloat(envelope.dtype) && (tightShare(envelope) < 0.99 || envelope.lo.some((lo, i) => envelope.hi[i] - lo > 1));

/**
 * The noise when every node uses up its envelope. It covers what is legal but more than a rounding: the order of a
 * long sum, an approximated function, an overflow that need not happen.
 */
export async function allowedNoise(probe: Probe, vouched: Vouched): Promise<Noise> {
  const { values, bounded, unrounded } = vouched;
  const moves: Moves = new Map();
  for (const [name, tensor] of roundedResults(probe, vouched)) {
    const reach = roundingMoves(tensor);
    const scale = Math.max(2, UNKNOWN_ERROR / roundingOf(tensor));
    const least = roundingOf(tensor) * typicalOf(tensor);
    moves.set(
      name,
      bounded.has(probe.levels.producerOf(name)!) ? reach : reach.map((own) => scale * Math.max(own, least)),
    );
  }
  const isAtHand = (name: string): boolean => values.has(name) || !probe.canShow(name);
  const targets = [...bounded].filter((node) => readsOf(node).every(isAtHand)).flatMap(({ outputs }) => outputs);
  const open: Node[] = [];
  for (const step of walk(probe, values, targets, unrounded)) {
    if (!isBound(step) || step.kind === "outside") continue;
    const reach = moves.get(step.name);
    if (reach)
      moves.set(
        step.name,
        allowedMoves(step).map((own, i) => Math.max(own, reach[i])),
      );
    else if (isOpenInteger(step)) open.push(step.node);
  }
  const unbounded = downstreamOf(probe.graph, open);
  return new Map([...(await noiseUnder(probe, vouched, moves, LEANING))].filter(([name]) => !unbounded.has(name)));
}
