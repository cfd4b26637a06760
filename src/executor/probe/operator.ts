// Which types and traits of an operator a backend refuses. Only `unsupported` counts as a refusal.
import type { FedGraph } from "../../generators/graph.js";
import type { Probe } from "../../generators/probes.js";
import { traitKeys } from "../../generators/space.js";
import type { Signature } from "../../graph/signature.js";
import { range } from "../../tensor/shape.js";
import { type Prober, type Question, questionOf } from "./prober.js";

/** A survey ends after so many draws in a row have brought nothing new. */
const PATIENCE = { whileAllAreTaken: 10, afterARefusal: 48 };
const MOST_SURVEYED = 200;
/** Of an operator that is often refused for its attributes, a few refused draws say nothing about their type. */
const DRAWS_PER_TYPE = { usual: 4, ofTheFirst: 8, ifFussy: 16 };
/** A trait of a single refused draw may be a bystander. */
const REFUSALS = { toBlame: 2, toSettle: 3 };

function traitsOf({ signature }: Probe, { graph: { nodes, constants }, inputs }: FedGraph): string[] {
  const node = nodes.findLast(({ op }) => op === signature.op);
  if (!node) return [];
  const rank = (inputs.get(node.inputs[0]) ?? constants.get(node.inputs[0]))?.shape.length ?? 0;
  return traitKeys(signature, node, (name) => constants.has(name), rank);
}

/** By each key that is refused: a model that was refused for it, and can be put to the backend again. */
export type Refusals = Record<string, Question>;

interface Witness {
  readonly question: Question;
  /** Of its type and its traits. */
  readonly keys: readonly string[];
}

/** What has been learned of one version of an operator. */
class Survey {
  /** The traits of the draws that were taken. */
  readonly #taken = new Set<string>();
  /** The traits of each refused draw of the surveyed type. */
  readonly #refused: string[][] = [];
  /** Every refused draw. */
  readonly #witnesses: Witness[] = [];

  constructor(readonly prober: Prober) {}

  get takesSome(): boolean {
    return this.#taken.size > 0;
  }

  get isFussy(): boolean {
    return this.takesSome && this.#refused.length > 0;
  }

  /** Nothing, if no model of the type can be drawn. */
  async takesAny(probe: Probe, attempts: readonly number[]): Promise<boolean | undefined> {
    let answer: false | undefined;
    for (const attempt of attempts) {
      const drawn = probe.draw(attempt);
      if (drawn && (await this.#takes(probe, drawn))) return true;
      if (drawn) answer = false;
    }
    return answer;
  }

  /** Asks about the draws that have a trait which is still in doubt. */
  async survey(probe: Probe): Promise<void> {
    for (let attempt = 0, idle = 0; attempt < MOST_SURVEYED; attempt++) {
      if (idle++ >= (this.#refused.length > 0 ? PATIENCE.afterARefusal : PATIENCE.whileAllAreTaken)) break;
      const drawn = probe.draw(attempt);
      if (!drawn || !this.#isInDoubt(traitsOf(probe, drawn))) continue;
      idle = 0;
      if (!(await this.#takes(probe, drawn))) this.#refused.push(traitsOf(probe, drawn));
    }
  }

  /** The fewest traits that account for the refused draws, and that no taken draw has. */
  refusedTraits(): string[] {
    const chosen: string[] = [];
    for (let open = this.#refused; this.isFussy; open = open.filter((traits) => !traits.includes(chosen.at(-1)!))) {
      const suspects = open.flatMap((traits) => this.#suspectsIn(traits));
      const countOf = (trait: string): number => suspects.filter((other) => other === trait).length;
      const [best] = suspects.toSorted((a, b) => countOf(b) - countOf(a));
      if (countOf(best) < REFUSALS.toBlame) break;
      chosen.push(best);
    }
    return chosen;
  }

  /** Gives each key the draw that has the fewest other reasons to be refused. A type that can't be drawn goes with the first. */
  witnessed(keys: readonly string[]): Refusals {
    const reasonsOf = (witness: Witness): string[] => witness.keys.filter((key) => keys.includes(key));
    const plainest = this.#witnesses.toSorted((a, b) => reasonsOf(a).length - reasonsOf(b).length);
    return Object.fromEntries(
      keys.map((key) => [key, (plainest.find((each) => reasonsOf(each).includes(key)) ?? this.#witnesses[0]).question]),
    );
  }

  #suspectsIn(traits: readonly string[]): string[] {
    return traits.filter((trait) => !this.#taken.has(trait));
  }

  /** An innocent trait may have been refused in bad company, so each new company gets a hearing. */
  #isInDoubt(traits: readonly string[]): boolean {
    const suspects = this.#suspectsIn(traits);
    const isRare = (trait: string): boolean =>
      this.#refused.filter((old) => old.includes(trait)).length < REFUSALS.toSettle;
    const heard = this.#refused.filter((old) => this.#suspectsIn(old).every((trait) => suspects.includes(trait)));
    return suspects.length > 0 && (heard.length < REFUSALS.toBlame || suspects.some(isRare));
  }

  async #takes(probe: Probe, drawn: FedGraph): Promise<boolean> {
    const question = questionOf(drawn, probe.signature.op);
    if ((await this.prober.ask(question)) === "unsupported") {
      this.#witnesses.push({ question, keys: [probe.key, ...traitsOf(probe, drawn)] });
      return false;
    }
    for (const trait of traitsOf(probe, drawn)) this.#taken.add(trait);
    return true;
  }
}

/** `probes` has one for each type. Gives the keys of the refused ones, and with `withTraits` those of refused traits. */
async function refusalsOfVersion(prober: Prober, probes: readonly Probe[], withTraits: boolean): Promise<Refusals> {
  const { attrs, inputs } = probes[0].signature;
  const survey = new Survey(prober);
  const [taken, doubtful]: Probe[][] = [[], []];
  for (const [at, probe] of probes.entries()) {
    // The first type has the most traits, so it gets the most chances to be surveyed. The others try traits on the way.
    const attempts = at === 0 ? range(DRAWS_PER_TYPE.ofTheFirst) : [withTraits ? at + 1 : 0, 1];
    const answer = await survey.takesAny(probe, attempts);
    if (answer !== undefined) (answer ? taken : doubtful).push(probe);
  }
  const [exemplar] = [...taken, ...doubtful];
  if (!exemplar) return {};
  if ((attrs.size > 0 || inputs.length > 1) && (withTraits || doubtful.length > 0)) await survey.survey(exemplar);
  if (!survey.takesSome && taken.length === 0) return survey.witnessed(probes.map(({ key }) => key));
  const refused = withTraits ? survey.refusedTraits() : [];
  const attempts = range(survey.isFussy ? DRAWS_PER_TYPE.ifFussy : DRAWS_PER_TYPE.usual).slice(2);
  for (const probe of doubtful)
    if (probe !== exemplar && !(await survey.takesAny(probe, attempts))) refused.push(probe.key);
  return survey.witnessed(refused);
}

/** Most new versions of an operator only add types. */
const formOf = ({ inputs, outputs, attrs, defaults }: Signature): string =>
  JSON.stringify([[...inputs, ...outputs].map(({ name, optional }) => [name, optional]), [...attrs.keys()], defaults]);

/**
 * `versions` come oldest first. A backend that refuses traits is an importer with one converter for all versions of one
 * form, so an older version is given the refusals of the next, once a spot check has agreed with them.
 */
export async function refusalsOf(prober: Prober, versions: readonly (readonly Probe[])[]): Promise<Refusals> {
  const { refusesTraits } = prober.backend.greeting;
  const all: Refusals = {};
  let newer: { readonly signature: Signature; readonly refused: Refusals } | undefined;
  for (const unordered of versions.toReversed()) {
    const probes = unordered.toSorted((a, b) => Number(b.dtype === "float32") - Number(a.dtype === "float32"));
    const { signature } = probes[0];
    let refused =
      refusesTraits && newer && formOf(newer.signature) === formOf(signature)
        ? Object.fromEntries(
            Object.entries(newer.refused).map(([key, question]) => [
              key.replace(/@\d+/, `@${signature.since}`),
              question,
            ]),
          )
        : undefined;
    const taken = probes.find(({ key }) => !refused?.[key]);
    if (refused && (await new Survey(prober).takesAny(taken ?? probes[0], range(3))) !== (taken !== undefined))
      refused = undefined;
    // A vendor's operator gains attributes without a new version, so an older release may lack any of them.
    refused ??= await refusalsOfVersion(prober, probes, refusesTraits ?? signature.vendor);
    Object.assign(all, refused);
    newer = { signature, refused };
  }
  return all;
}
