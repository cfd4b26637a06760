// All that is found out about one graph: one run is vouched for, and the others are held against it.
import type { Node } from "../../graph/graph.js";
import { nameText, nodeLabel } from "../../graph/text.js";
import { sameType, type Tensor, type Tensors, typeText } from "../../tensor/tensor.js";
import { elementNamed, elementText, sizeText, widestDifference } from "../compare.js";
import { downstreamOf } from "../random.js";
import type { Fault, RunName } from "../verdict.js";
import { distanceOf, farthestOf, isSlight } from "./distance.js";
import { allowedNoise, isFarBeyond, leastNoiseOf, type Noise, roundingNoise } from "./noise.js";
import type { Probe } from "./probe.js";
import type { Proof, Site } from "./proof.js";
import { Prover } from "./prove.js";
import { shareOf, vouch, type Vouched } from "./vouch.js";

export interface RunFindings {
  readonly proofs: readonly Proof[];
  readonly suspected?: Fault;
  /** Where the suspected fault first shows. */
  readonly departure?: Site;
  /** The share of nodes that are known to be right in this run. */
  readonly judged: number;
}

/** A fault that is only suspected: `actual` is far from `other`, which `source` gave. */
export function suspicionOf(
  run: RunName,
  output: string,
  [actual, other]: readonly [Tensor, Tensor],
  source: string,
  noise: number,
): Fault {
  const { index, distance } = farthestOf(actual, other);
  const fault = { ...run, verdict: "wrong-result", output, suspicion: { distance, noise } } as const;
  if (!sameType(actual, other))
    return {
      ...fault,
      message: `suspected, not proved: ${nameText(output)} is ${typeText(actual)}, but ${typeText(other)} ${source}`,
    };
  const [place, value, expected] = [
    elementNamed(output, actual, index),
    elementText(actual, index),
    elementText(other, index),
  ];
  const count = widestDifference(actual, other)?.count ?? 1;
  return {
    ...fault,
    witness: { ...place, actual: value, lo: expected, hi: expected, count, size: actual.data.length },
    message:
      `suspected, not proved: ${nameText(output)}[${place.index.join(",")}] is ${value}, but ${expected} ${source}. ` +
      `That is a difference of ${sizeText(distance)}, where the noise of rounding is ${sizeText(noise)}`,
  };
}

export class Inquiry {
  #noise?: Noise;
  #allowed?: Noise;

  private constructor(
    readonly probe: Probe,
    readonly vouched: Vouched,
  ) {}

  static async open(probe: Probe): Promise<Inquiry | undefined> {
    const vouched = await vouch(probe);
    return vouched && new Inquiry(probe, vouched);
  }

  /** The share of nodes that the vouched run has judged tightly. */
  get judged(): number {
    return shareOf(this.probe, this.vouched, this.vouched.tight);
  }

  async noise(): Promise<Noise> {
    return (this.#noise ??= await roundingNoise(this.probe, this.vouched));
  }

  async allowed(): Promise<Noise> {
    return (this.#allowed ??= await allowedNoise(this.probe, this.vouched));
  }

  /** The noise that was measured for an output so far, the wider if both were. */
  measured(output: string): number | undefined {
    return this.#allowed?.get(output) ?? this.#noise?.get(output);
  }

  /** The distance from the vouched run of each output that differs from it and could be expected not to. */
  #distances(outputs: Tensors): [string, number][] {
    const { values, arbitrary } = this.vouched;
    return [...outputs]
      .filter(([name]) => values.has(name) && !arbitrary.has(name))
      .map(([name, tensor]): [string, number] => [name, distanceOf(values.get(name)!, tensor)])
      .filter(([, distance]) => distance > 0);
  }

  /** The outputs that are far from the vouched run's, as measured by `noise`. */
  async #beyond(outputs: Tensors, noise: () => Promise<Noise>): Promise<string[]> {
    const distances = this.#distances(outputs).filter(([name, distance]) =>
      isFarBeyond(distance, leastNoiseOf(this.vouched.values.get(name)!)),
    );
    const measured = distances.length > 0 ? await noise() : undefined;
    return distances.filter(([name, distance]) => isFarBeyond(distance, measured!.get(name))).map(([name]) => name);
  }

  /** A fault, if an output is farther from the vouched run's than any legal arithmetic was seen to move it. */
  async suspected(config: string, outputs: Tensors): Promise<Fault | undefined> {
    const [name] = await this.#beyond(outputs, () => this.allowed());
    if (name === undefined) return undefined;
    const { side, runner } = this.probe;
    const source = config === runner.configs[0] ? "with every value exposed" : `with ${runner.configs[0]}`;
    const noise = (await this.noise()).get(name) ?? this.measured(name)!;
    return suspicionOf({ side, config }, name, [outputs.get(name)!, this.vouched.values.get(name)!], source, noise);
  }

  /** Judges one run of the user's own model. `outputs` lacks those that a tight envelope has settled. */
  async judgeRun(config: string, outputs: Tensors): Promise<RunFindings> {
    const { probe, vouched } = this;
    const isArbitrary = [...outputs.keys()].some((name) => vouched.arbitrary.has(name));
    const distances = this.#distances(outputs);
    if (distances.length === 0 && (!isArbitrary || config === probe.runner.configs[0]))
      return { proofs: [], judged: this.judged };

    const prover = new Prover(probe, vouched, config, outputs);
    const isSuspect = (await this.#beyond(outputs, () => this.noise())).length > 0;
    const isClose =
      !isArbitrary && distances.every(([name, distance]) => isSlight(distance, outputs.get(name)!, probe.tightWidth));
    const departure = isSuspect ? await prover.locate(await this.noise()) : undefined;
    if (prover.isCheap || (prover.proofs.length === 0 && (isSuspect || !isClose)))
      await prover.sweep(prover.isCheap && (isSuspect || !isClose));
    const judged = isClose || prover.proofs.length > 0 ? this.judged : shareOf(probe, vouched, prover.tight);
    if (!isSuspect || prover.proofs.length > 0 || departure?.isAllowed) return { proofs: prover.proofs, judged };

    const fault = await this.suspected(config, outputs);
    const node = departure && probe.levels.producerOf(departure.name);
    const where = node ? `. The runs first part at ${nodeLabel(node)}` : "";
    return { proofs: [], judged, departure, suspected: fault && { ...fault, message: fault.message + where } };
  }

  /**
   * Holds the vouched run against stored outputs, where a node without an envelope stands before them. They may come
   * from other arithmetic altogether, so a plain tolerance must be passed as well as the noise.
   */
  async witnessed(answers: Tensors): Promise<{ suspected?: Fault; isConfirmed: boolean }> {
    const { probe, vouched } = this;
    const isOpen = (node: Node): boolean => !vouched.bounded.has(node) && node.op !== "Constant";
    const unjudged = downstreamOf(probe.graph, probe.graph.nodes.filter(isOpen));
    const names = probe.graph.outputs.map(({ name }) => name).filter((name) => unjudged.has(name));
    const stored = [...answers].filter(([name]) => names.includes(name) && !vouched.arbitrary.has(name));
    const differing = stored.filter(([name, answer]) => {
      const actual = vouched.values.get(name)!;
      return !sameType(actual, answer) || widestDifference(actual, answer);
    });
    const [name] = await this.#beyond(new Map(differing), () => this.allowed());
    const isConfirmed = names.length > 0 && stored.length === names.length && differing.length === 0;
    if (name === undefined) return { isConfirmed };
    const run = { side: probe.side, config: probe.runner.configs[0] };
    const pair = [vouched.values.get(name)!, answers.get(name)!] as const;
    const noise = (await this.noise()).get(name) ?? this.measured(name)!;
    return { isConfirmed, suspected: suspicionOf(run, name, pair, "in the stored outputs", noise) };
  }
}
