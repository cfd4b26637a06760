import { createHash } from "node:crypto";
import { dataSetsOf } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import { bytesOf } from "../tensor/tensor.js";
import type { Recipe } from "../oracles/recipe.js";
import { candidateOf } from "./candidate.js";
import { bisectSides } from "./long-sides.js";
import { type Reducer, type Search, type Specimen, specimenOf } from "./reducer.js";
import { EDITS, type Stage, STAGES } from "./table.js";

const reducersOf = (stage: Stage): Reducer[] =>
  Object.values(EDITS).flatMap(({ simpler }) => (simpler?.[0] === stage ? [simpler[1]] : []));

/** In the order in which the shrinker tries them. */
export const REDUCERS: readonly Reducer[] = STAGES.flatMap(reducersOf);

export function fingerprintOf(recipe: Recipe): string {
  const { graph, steps } = recipe;
  const hash = createHash("sha1").update(encodeModel(graph)).update(JSON.stringify(steps));
  for (const set of dataSetsOf(recipe)) {
    hash.update("set");
    for (const tensor of set.values()) hash.update(bytesOf(tensor));
  }
  return hash.digest("base64");
}

const isNew = (recipe: Recipe, seen: Set<string>): boolean => seen.size < seen.add(fingerprintOf(recipe)).size;

/** The valid proposals of `reducer` that aren't in `seen`, to which they are added. */
export function* candidatesOf(specimen: Specimen, reducer: Reducer, seen = new Set<string>()): Generator<Specimen> {
  seen.add(fingerprintOf(specimen));
  for (const proposal of reducer(specimen)) {
    const candidate = candidateOf(specimen, proposal);
    if (candidate && isNew(candidate, seen)) yield candidate;
  }
}

export interface ShrinkOptions {
  /** Whether the candidate fails in the same way. */
  readonly fails: (candidate: Recipe) => Promise<boolean>;
  /** Asked before each candidate. The best so far is returned once it says no. */
  readonly goesOn: () => boolean;
  readonly onProgress?: (best: Recipe) => void;
  /** The last stage to go through. */
  readonly until?: Stage;
}

/** A stage runs until it is stuck. When a later one gets anywhere, the earlier ones run again. */
export async function shrink(start: Recipe, { fails, goesOn, onProgress, until }: ShrinkOptions): Promise<Recipe> {
  const first = specimenOf(start);
  if (!first) return start;
  let best: Specimen = first;
  const seen = new Set<string>();

  async function accepts(candidate: Specimen): Promise<boolean> {
    if (!(await fails(candidate))) return false;
    best = candidate;
    onProgress?.(best);
    return true;
  }

  async function improves(reducer: Reducer): Promise<boolean> {
    if (reducer === bisectSides) return searched(bisectSides);
    for (const candidate of candidatesOf(best, reducer, seen)) {
      if (!goesOn()) return false;
      if (await accepts(candidate)) return true;
    }
    return false;
  }

  async function searched(search: Search): Promise<boolean> {
    const [before, steps] = [best, search(best)];
    for (let step = steps.next(); !step.done && goesOn();)
      step = steps.next(isNew(step.value, seen) && (await accepts(step.value)));
    return best !== before && goesOn();
  }

  for (let stage = 0; stage <= STAGES.indexOf(until ?? STAGES.at(-1)!) && goesOn();) {
    const before = best;
    for (const reducer of reducersOf(STAGES[stage])) while (await improves(reducer));
    stage = best === before ? stage + 1 : 0;
  }
  return best === first ? start : best;
}
