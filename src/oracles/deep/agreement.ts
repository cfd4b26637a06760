// Answers what someone asks who gives two models: do they agree, by how much do they differ, and where do they part?
import { nameText } from "../../graph/text.js";
import { sizeText } from "../compare.js";
import { distanceOf, isSlight } from "./distance.js";
import { isFarBeyond } from "./noise.js";
import {
  firstNamedParting,
  type Pair,
  type Parting,
  partingBefore,
  provedParting,
  tightWidthOf,
  widerOf,
} from "./parting.js";

export interface Agreement {
  /** The output that differs most against its noise. */
  readonly output: string;
  readonly distance: number;
  /** Absent when the outputs are the same, or when rounding may change a shape. */
  readonly noise?: number;
  /**
   * `rounding`: the distance isn't far beyond the noise. `allowance`: it is, but the errors that the operators are
   * allowed could make it. `no`: they couldn't, or envelopes prove that the graphs part.
   */
  readonly within: "rounding" | "allowance" | "no";
  readonly parting?: Parting;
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
  const open = far.filter(({ output, distance }) => !mayDiffer(output, distance));
  for (const each of open) {
    const parting = partingBefore(each.output, pair, noises);
    // A proof at one node is far quicker than measuring again.
    const isApart =
      (parting !== undefined && provedParting(pair, parting.output) !== undefined) ||
      isFarBeyond(each.distance, widerOf([await model.allowed(), await equivalent.allowed()], each.output));
    if (isApart) return { ...each, within: "no", parting };
  }

  const [worst] = measured;
  const isClose = isSlight(worst.distance, model.vouched.values.get(worst.output)!, tightWidthOf(pair));
  const proved = isClose || mayDiffer(worst.output, worst.distance) ? undefined : provedParting(pair);
  if (proved) return { ...worst, within: "no", parting: proved };
  if (far.length > 0) return { ...worst, within: "allowance", parting: partingBefore(worst.output, pair, noises) };
  return { ...worst, within: "rounding", parting: isClose ? undefined : firstNamedParting(pair, noises) };
}

export function partingText({ op, output, counterpart }: Parting): string {
  const other =
    counterpart === undefined || counterpart === output ? "" : `, which is ${nameText(counterpart)} in the other`;
  return `They first part at ${nameText(op)} (${nameText(output)})${other}.`;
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
  const proof =
    within === "no" &&
    !isFarBeyond(distance, noise) &&
    "The noise is no guide here, but envelopes prove the difference.";
  return [opening, sizes, proof, parting && partingText(parting)].filter(Boolean).join(" ");
}
