// Answers what someone asks who gives two models: do they agree, by how much do they differ, and where do they part?
import { readsOf } from "../../graph/graph.js";
import { nameText, nodeLabel } from "../../graph/text.js";
import { TYPES } from "../../tensor/dtype.js";
import { sameShape } from "../../tensor/shape.js";
import { elementOf, type Tensor } from "../../tensor/tensor.js";
import { sizeText } from "../compare.js";
import { distanceOf, isSlight } from "./distance.js";
import type { Inquiry } from "./inquiry.js";
import { isFarBeyond, type Noise } from "./noise.js";

type Pair = readonly [model: Inquiry, equivalent: Inquiry];

export interface Parting {
  readonly op: string;
  /** The value's name in the model. */
  readonly output: string;
  /** The value of the other graph that stands in its place, where one does. */
  readonly counterpart?: string;
}

export interface Agreement {
  /** The output that differs most against its noise. */
  readonly output: string;
  readonly distance: number;
  /** Absent when the outputs are the same, or when rounding may change a shape. */
  readonly noise?: number;
  /**
   * `rounding`: the distance isn't far beyond the noise. `allowance`: it is, but the errors that the operators are
   * allowed could make it. `no`: they couldn't.
   */
  readonly within: "rounding" | "allowance" | "no";
  readonly parting?: Parting;
}

const widerOf = (noises: readonly Noise[], a: string, b = a): number | undefined =>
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
function partingBefore(output: string, [model, equivalent]: Pair, noises: readonly Noise[]): Parting | undefined {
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
function firstNamedParting([model, equivalent]: Pair, noises: readonly Noise[]): Parting | undefined {
  const name = model.probe.levels.flowing
    .flatMap(({ outputs }) => outputs)
    .find((each) => {
      const [ours, theirs] = [model, equivalent].map(({ vouched }) => vouched.values.get(each));
      const noise = widerOf(noises, each);
      return ours && theirs && noise !== undefined && !isLike(ours, theirs, noise);
    });
  return partingAt(model, name, name);
}

/** `mayDiffer` clears an output that is known to be legal. Gives nothing when the two have no output to compare. */
export async function agreementOf(
  pair: Pair,
  mayDiffer: (output: string, distance: number) => boolean,
): Promise<Agreement | undefined> {
  const [model, equivalent] = pair;
  const isComparable = (name: string): boolean =>
    pair.every(
      ({ probe, vouched }) => probe.graph.outputs.some((port) => port.name === name) && !vouched.arbitrary.has(name),
    );
  const distances = model.probe.graph.outputs
    .filter(({ name }) => isComparable(name))
    .map(({ name }) => ({
      output: name,
      distance: distanceOf(model.vouched.values.get(name)!, equivalent.vouched.values.get(name)!),
    }));
  if (distances.every(({ distance }) => distance === 0)) return distances[0] && { ...distances[0], within: "rounding" };

  const noises = [await model.noise(), await equivalent.noise()];
  const ratioOf = ({ distance, noise }: { distance: number; noise?: number }): number =>
    distance / (noise ?? distance) || 0;
  const measured = distances
    .map((each) => ({ ...each, noise: widerOf(noises, each.output) }))
    .sort((a, b) => Number(ratioOf(b) > ratioOf(a)) - Number(ratioOf(a) > ratioOf(b)));
  const far = measured.filter(({ distance, noise }) => isFarBeyond(distance, noise));
  if (far.length === 0) {
    const [worst] = measured;
    const isClose = isSlight(worst.distance, model.vouched.values.get(worst.output)!);
    return { ...worst, within: "rounding", parting: isClose ? undefined : firstNamedParting(pair, noises) };
  }
  const open = far.filter(({ output, distance }) => !mayDiffer(output, distance));
  const allowed = open.length > 0 ? [await model.allowed(), await equivalent.allowed()] : [];
  const apart = open.find(({ output, distance }) => isFarBeyond(distance, widerOf(allowed, output)));
  const worst = apart ?? far[0];
  return { ...worst, within: apart ? "no" : "allowance", parting: partingBefore(worst.output, pair, noises) };
}

export function partingText({ op, output, counterpart }: Parting): string {
  const other =
    counterpart === undefined || counterpart === output ? "" : `, which is ${nameText(counterpart)} in the other`;
  return `They first part at ${nodeLabel({ op, inputs: [], outputs: [output], attrs: {} })}${other}.`;
}

export function agreementText({ output, distance, noise, within, parting }: Agreement): string {
  if (distance === 0) return "The two graphs give the same outputs.";
  const against =
    noise === undefined
      ? "and the noise of rounding can't be measured"
      : `where the noise of rounding is ${sizeText(noise)}`;
  const sizes = `${nameText(output)} differs by ${sizeText(distance)}, ${against}.`;
  const opening = {
    rounding: noise === undefined ? "Whether the two graphs agree is open:" : "The two graphs agree within rounding:",
    allowance: "The two graphs differ by more than rounding, but no more than their operators may err:",
    no: "the two graphs are not equivalent:",
  }[within];
  return [opening, sizes, parting && partingText(parting)].filter(Boolean).join(" ");
}
