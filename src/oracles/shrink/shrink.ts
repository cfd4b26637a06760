import { createHash } from "node:crypto";
import { deadEndsOf } from "../../graph/edit.js";
import { dataSetsOf } from "../../graph/graph.js";
import { encodeModel } from "../../onnx/encode.js";
import { bytesOf } from "../../tensor/tensor.js";
import type { Recipe } from "../recipe.js";
import { candidateOf } from "./candidate.js";
import { dropDataSets, lowerEarlierSizes } from "./data-sets.js";
import { inlineFunctions } from "./functions.js";
import { bisectSides, mergeSides, shortenSides } from "./long-sides.js";
import { plainOperators, standIns } from "./operators.js";
import { dropAttributes, fixParameters, lowerParameters } from "./parameters.js";
import { type Reducer, type Search, settled, type Specimen } from "./reducer.js";
import { dropGroups, fillEmpty, lowerRanks, lowerSizes } from "./sizes.js";
import {
  bypassNodes,
  cutNodes,
  dropDeadEnds,
  dropFirstNodes,
  dropLastNodes,
  dropOperands,
  dropOutputs,
  dropSteps,
  fixDimensions,
  inlineBranches,
} from "./structure.js";
import { bypassInnerNodes, dropSubgraphPorts, inlineRounds, lowerInnerConstants } from "./subgraphs.js";
import { formulaValues, moderateValues, plainTypes, plainValues } from "./values.js";

/** A stage runs until it is stuck. When a later one gets anywhere, the earlier ones run again. */
const STAGES: readonly Readonly<Record<string, Reducer>>[] = [
  { dropDataSets, shortenSides, moderateValues, fillEmpty },
  { dropSteps, dropDeadEnds, dropOutputs, dropLastNodes, dropFirstNodes, cutNodes, bypassNodes, inlineBranches },
  { inlineRounds, inlineFunctions, dropSubgraphPorts, bypassInnerNodes },
  { dropOperands, fixDimensions, fixParameters, dropAttributes, dropGroups, plainTypes, plainOperators },
  { lowerSizes, lowerEarlierSizes, lowerInnerConstants, lowerParameters, lowerRanks },
  { formulaValues, mergeSides, bisectSides },
  { plainValues },
  { standIns },
];

export const REDUCERS: Readonly<Record<string, Reducer>> = Object.assign({}, ...STAGES) as Record<string, Reducer>;

export const specimenOf = (recipe: Recipe): Specimen | undefined => settled(recipe, deadEndsOf(recipe.graph), true);

function fingerprintOf(recipe: Recipe): string {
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
}

export async function shrink(start: Recipe, { fails, goesOn, onProgress }: ShrinkOptions): Promise<Recipe> {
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

  for (let stage = 0; stage < STAGES.length && goesOn();) {
    const before = best;
    for (const reducer of Object.values(STAGES[stage])) while (await improves(reducer));
    stage = best === before ? stage + 1 : 0;
  }
  return best === first ? start : best;
}
