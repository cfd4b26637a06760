// Finds the first value at which two graphs part.
import { readsOf } from "../../graph/graph.js";
import { TYPES } from "../../tensor/dtype.js";
import { sameShape } from "../../tensor/shape.js";
import { elementOf, sameType, type Tensor } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { MOSTLY } from "../verdict.js";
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

export const widerOf = (noises: readonly Noise[], a: string, b = a): number | undefined =>
  noises[0].has(a) && noises[1].has(b) ? Math.max(noises[0].get(a)!, noises[1].get(b)!) : undefined;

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
  const isMatched = (name: string): boolean => {
    const tensor = own.vouched.values.get(name);
    const isMatch = (candidate: string): boolean =>
      other.vouched.values.has(candidate) &&
      isLike(tensor!, other.vouched.values.get(candidate)!, widerOf(noises, name, candidate));
    return tensor !== undefined && (isMatch(name) || [...other.vouched.values.keys()].some(isMatch));
  };
  const [wanted, unmatched]: [Set<string>, string[]] = [new Set([output]), []];
  for (const node of graph.nodes.toReversed()) {
    const names = node.outputs.filter(
      (name) => name === output || (wanted.has(name) && !levels.fixed.has(name) && !isMatched(name)),
    );
    if (names.length > 0) for (const name of readsOf(node)) wanted.add(name);
    unmatched.push(...names.filter((name) => own.vouched.values.has(name)));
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

/**
 * In a chaotic model the noise hides any difference. So each graph's nodes are judged on the other's values, wherever
 * the two share names. A name may stand for two things, so the difference must last for as long as envelopes see.
 */
export function provedParting(pair: Pair): Parting | undefined {
  const [model, equivalent] = pair;
  const { levels } = model.probe;
  const isShared = (name: string): boolean => {
    const [ours, theirs] = pair.map(({ vouched }) => vouched.values.get(name));
    return Boolean(ours && theirs && sameType(ours, theirs)) && !model.vouched.arbitrary.has(name);
  };
  const shared = new Set(levels.flowing.flatMap(({ outputs }) => outputs).filter(isShared));
  const crossed = (targets: readonly string[]): Bound[] =>
    [pair, [equivalent, model]].flatMap(([own, other]) => {
      const given = new Map([
        ...[...own.vouched.values].filter(([name]) => own.probe.levels.fixed.has(name)),
        ...[...other.vouched.values].filter(([name]) => shared.has(name)),
      ]);
      return [
        ...walk(
          own.probe,
          given,
          targets.filter((name) => own.vouched.bounded.has(own.probe.levels.producerOf(name)!)),
        ),
      ].filter(isBound);
    });
  const apartIn = (bounds: readonly Bound[]): string[] => {
    const outside = bounds.filter(({ kind }) => kind === "outside").map(({ name }) => name);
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

  const apart = apartIn(crossed([...shared]));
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
