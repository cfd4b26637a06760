// Finds the first value at which two graphs part.
import { readsOf } from "../../graph/graph.js";
import { isFloat, TYPES } from "../../tensor/dtype.js";
import { sameShape } from "../../tensor/shape.js";
import { elementOf, numbersOf, type Tensor, tensorOf } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { MOSTLY } from "../verdict.js";
import { typicalOf } from "./distance.js";
import type { Inquiry } from "./inquiry.js";
import { isFarBeyond, type Noise } from "./noise.js";
import { type Bound, isBound, walk } from "./walk.js";

export type Pair = readonly [model: Inquiry, equivalent: Inquiry];

export interface Parting {
  readonly op: string;
  /** The value's name in the model. */
  readonly output: string;
  /** The value of the other graph that stands in its place, where one does. */
  readonly counterpart?: string;
}

/** A difference that has lasted over this many values is taken to stay. */
const MOST_HOPS = 8;
const GROSS_SHARE = 0.1;

export const widerOf = (noises: readonly Noise[], a: string, b = a): number | undefined =>
  noises[0].has(a) && noises[1].has(b) ? Math.max(noises[0].get(a)!, noises[1].get(b)!) : undefined;

export const tightWidthOf = (pair: Pair): number => Math.max(...pair.map(({ probe }) => probe.tightWidth));

/** Most values are unlike, which their first elements show. */
function isLike(a: Tensor, b: Tensor, noise = 0): boolean {
  if (!sameShape(a.shape, b.shape)) return false;
  const unit = Math.max(TYPES[a.dtype].precision?.unit ?? 0, TYPES[b.dtype].precision?.unit ?? 0);
  for (let i = 0; i < a.data.length; i++) {
    const [x, y] = [Number(elementOf(a, i)), Number(elementOf(b, i))];
    if (x === y || Object.is(x, y)) continue;
    if (!Number.isFinite(x - y) || isFarBeyond(Math.abs(x - y), noise + unit * Math.abs(x))) return false;
  }
  return true;
}

/** The values that lead to `output` and have no match in the other graph, with no matched value after them. */
function unmatchedBefore(output: string, [own, other]: Pair, noises: readonly Noise[]): string[] {
  const { graph, levels } = own.probe;
  const matches = (name: string, candidate: string): boolean => {
    const [ours, theirs] = [own.vouched.values.get(name), other.vouched.values.get(candidate)];
    return Boolean(ours && theirs && isLike(ours, theirs, widerOf(noises, name, candidate)));
  };
  const names = [...other.vouched.values.keys()];
  // Layers may give much the same values, so a value with a namesake isn't matched to one that has its own.
  const unclaimed = names.filter((name) => !matches(name, name));
  const isMatched = (name: string): boolean =>
    matches(name, name) || (other.vouched.values.has(name) ? unclaimed : names).some((each) => matches(name, each));
  const [wanted, unmatched]: [Set<string>, string[]] = [new Set([output]), []];
  for (const node of graph.nodes.toReversed()) {
    const open = node.outputs.filter(
      (name) => name === output || (wanted.has(name) && !levels.fixed.has(name) && !isMatched(name)),
    );
    if (open.length > 0) for (const name of readsOf(node)) wanted.add(name);
    unmatched.push(...open.filter((name) => own.vouched.values.has(name)));
  }
  return unmatched.reverse();
}

function partingAt({ probe }: Inquiry, output: string | undefined, counterpart?: string): Parting | undefined {
  const node = probe.levels.producerOf(output ?? "");
  return node && { op: node.op, output: output!, counterpart };
}

/** Values match by name, and else by shape and value. One without a match may just be computed otherwise there. */
export function partingBefore(
  output: string,
  [model, equivalent]: Pair,
  noises: readonly Noise[],
): Parting | undefined {
  const ours = unmatchedBefore(output, [model, equivalent], noises);
  const theirs = unmatchedBefore(output, [equivalent, model], noises.toReversed());
  const [nodeOf, theirNodeOf] = [model, equivalent].map(
    ({ probe }) =>
      (name: string) =>
        probe.levels.producerOf(name)!,
  );
  const named = ours.find((name) => theirs.includes(name));
  if (named && !readsOf(nodeOf(named)).some((name) => ours.includes(name))) return partingAt(model, named, named);
  for (const name of ours) {
    const { shape } = model.vouched.values.get(name)!;
    const counterpart = theirs.find(
      (other) =>
        theirNodeOf(other).op === nodeOf(name).op && sameShape(shape, equivalent.vouched.values.get(other)!.shape),
    );
    if (counterpart && name !== output) return partingAt(model, name, counterpart);
  }
  return partingAt(model, ours[0]);
}

/** Noise grows with depth, so two models may part early and still end within it, as a quantized one does. */
export function firstNamedParting([model, equivalent]: Pair, noises: readonly Noise[]): Parting | undefined {
  const name = model.probe.levels.flowing
    .flatMap(({ outputs }) => outputs)
    .find((each) => {
      const [ours, theirs] = [model, equivalent].map(({ vouched }) => vouched.values.get(each));
      const noise = widerOf(noises, each);
      return ours && theirs && noise !== undefined && !isLike(ours, theirs, noise);
    });
  return partingAt(model, name, name);
}

const isConvertible = (a: Tensor, b: Tensor): boolean =>
  sameShape(a.shape, b.shape) && (a.dtype === b.dtype || (isFloat(a.dtype) && isFloat(b.dtype)));

const convertedTo = ({ dtype }: Tensor, tensor: Tensor): Tensor =>
  dtype === tensor.dtype ? tensor : tensorOf(dtype, tensor.shape, numbersOf(tensor));

/** Graphs of two float types round otherwise at every node, so there many elements must be far outside. */
function isGrossly({ actual, envelope: { lo, hi } }: Bound, tightWidth: number): boolean {
  const typical = typicalOf(actual);
  const far = numbersOf(actual).filter(
    (value, i) => Math.max(lo[i] - value, value - hi[i]) > tightWidth * Math.max(Math.abs(value), typical),
  );
  return far.length > GROSS_SHARE * lo.length;
}

/**
 * In a chaotic model the noise hides any difference. So each graph's nodes are judged on the other's values, wherever
 * the two share names. A name may stand for two things, so the difference must last for as long as envelopes see.
 */
export function provedParting(pair: Pair, suspect?: string): Parting | undefined {
  const [model, equivalent] = pair;
  const { levels } = model.probe;
  const isShared = (name: string): boolean => {
    const [ours, theirs] = pair.map(({ vouched }) => vouched.values.get(name));
    return Boolean(ours && theirs && isConvertible(ours, theirs)) && !model.vouched.arbitrary.has(name);
  };
  const shared = new Set(levels.flowing.flatMap(({ outputs }) => outputs).filter(isShared));
  const crossings = [pair, [equivalent, model]].map(([{ probe, vouched }, other]) => ({
    probe,
    isBounded: (name: string): boolean => vouched.bounded.has(probe.levels.producerOf(name)!),
    values: [...vouched.values].flatMap(([name, own]): [string, Tensor][] => {
      if (shared.has(name)) return [[name, convertedTo(own, other.vouched.values.get(name)!)]];
      return probe.levels.fixed.has(name) ? [[name, own]] : [];
    }),
  }));
  const crossed = (targets: readonly string[]): Bound[] =>
    crossings.flatMap(({ probe, isBounded, values }) => {
      const given = new Map(values.filter(([name]) => shared.has(name) || probe.levels.fixed.has(name)));
      return [...walk(probe, given, targets.filter(isBounded))].filter(isBound);
    });
  const isMixed = model.probe.tightWidth !== equivalent.probe.tightWidth;
  const apartIn = (bounds: readonly Bound[]): string[] => {
    const outside = bounds
      .filter((bound) => bound.kind === "outside" && (!isMixed || isGrossly(bound, tightWidthOf(pair))))
      .map(({ name }) => name);
    return outside.filter((name, at) => outside.indexOf(name) < at);
  };

  const isOutput = (name: string): boolean => model.probe.graph.outputs.some((port) => port.name === name);
  function lasts(name: string): boolean {
    let still = [name];
    for (let hops = 0; hops < MOST_HOPS; hops++) {
      for (const each of still) shared.delete(each);
      const bounds = crossed(nextShared(model, still, shared));
      const next = apartIn(bounds);
      const haveMet = bounds.every(({ envelope }) => tightShare(envelope) >= MOSTLY);
      if (next.length === 0) return still.some(isOutput) || (!haveMet && hops > 0);
      still = next;
    }
    return true;
  }

  const apart = apartIn(crossed([...shared].filter((name) => name === (suspect ?? name))));
  for (const [at, name] of apart.entries()) {
    if (!shared.has(name) || !lasts(name)) continue;
    // A later difference might undo this one, out of the envelopes' sight.
    return apart.slice(at + 1).some((later) => shared.has(later)) ? undefined : partingAt(model, name, name);
  }
  return undefined;
}

/** The first values of `shared` that are computed from `names`. */
function nextShared({ probe }: Inquiry, names: readonly string[], shared: ReadonlySet<string>): string[] {
  const [reached, next]: [Set<string>, string[]] = [new Set(names), []];
  for (const node of probe.levels.flowing) {
    if (!readsOf(node).some((name) => reached.has(name))) continue;
    for (const name of node.outputs)
      if (shared.has(name)) next.push(name);
      else reached.add(name);
  }
  return next;
}
