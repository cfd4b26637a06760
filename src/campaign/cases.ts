import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadCases } from "../cases/feed.js";
import { generateCase, mutateCase } from "../generators/case.js";
import { withDataSets } from "../generators/data-sets.js";
import { aimedCase } from "../generators/focus.js";
import { casesFrom } from "../generators/from-model.js";
import type { FedGraph } from "../generators/graph.js";
import type { Pair } from "../generators/rewrites/draw.js";
import { Rng } from "../tensor/rng.js";
import type { Plan, Settings, State } from "./state.js";

/** A guided campaign's corpus has a folder for each seed, so that a later campaign doesn't change an earlier one's cases. */
export const corpusFolder = (out: string, { seed, shard }: Plan): string =>
  join(out, "corpus", `${Buffer.from(seed).toString("hex").slice(0, 64)}-${shard.number}`);
export const corpusEntry = (folder: string, number: number): string => join(folder, String(number).padStart(5, "0"));

export const corpusSizeAt = ({ corpus }: Pick<State, "corpus">, position: number): number =>
  corpus.sizes.findLast(([from]) => from <= position)?.[1] ?? 0;

/** Gives the case of an index. `corpusSize` is how many corpus entries it may draw on. */
export type CaseSource = (index: number, corpusSize?: number) => Pair;

export function caseSource(plan: Plan, from?: Settings["from"], corpus?: string): CaseSource {
  if (from) return casesFrom(loadCases(from.path, { ...from, seed: plan.seed })[0].subject, plan.seed, plan);
  const parents = new Map<number, FedGraph | undefined>();
  const parentAt = (number: number): FedGraph | undefined => {
    if (!parents.has(number)) {
      const subject = existsSync(corpusEntry(corpus!, number))
        ? loadCases(corpusEntry(corpus!, number))[0].subject
        : undefined;
      parents.set(number, subject && { graph: subject.model, inputs: subject.inputs });
    }
    return parents.get(number);
  };
  return (index, corpusSize = 0) => {
    const rng = corpusSize > 0 ? new Rng(`${plan.seed}:${index}:parent`) : undefined;
    const parent = rng?.chance(0.5) ? parentAt(rng.below(corpusSize)) : undefined;
    const pair = parent
      ? mutateCase(plan.seed, index, plan, parent)
      : ((plan.aims && aimedCase(plan.seed, index, plan, plan.aims)) ?? generateCase(plan.seed, index, plan));
    return withDataSets(new Rng(`${plan.seed}:${index}:data`), pair, plan);
  };
}
