// The models of `--corpus`.
import { basename, resolve } from "node:path";
import { loadCases } from "../cases/feed.js";
import { casePathsIn } from "../cases/search.js";
import { specimenOf } from "../edits/reducer.js";
import { whyLeftOut } from "../generators/admission.js";
import type { Case } from "../graph/graph.js";
import { recipeOf } from "../oracles/recipe.js";
import { InputError } from "../tensor/input-error.js";
import type { Start } from "./aims.js";
import { MOST_ENTRIES, unsurveyed } from "./atlas.js";
import { SAME_FILE } from "./nearness.js";
import type { Plan } from "./plan.js";
import type { State } from "./state.js";

/** A team's own test reaches its newest rule, which nothing else may. */
const WEIGHT = 4;
/** Each neighbour of a model is bounded from end to end. */
const MOST = { nodes: 200, elements: 2 ** 18 };

/** Why no case can be made from a model of the user's without changing what it is, if none can. */
function whyUnchanged({ model, inputs }: Case, plan: Plan): string | undefined {
  const elements = [...inputs.values(), ...model.constants.values()].reduce((sum, { data }) => sum + data.length, 0);
  if (model.nodes.length > MOST.nodes || elements > MOST.elements)
    return `it has more than ${MOST.nodes} nodes or ${MOST.elements} given elements. --from rewrites pieces of such a model`;
  const specimen = specimenOf(recipeOf({ model, inputs }));
  return specimen ? whyLeftOut(specimen, plan) : "the spec leaves its results open";
}

/** Each model in the folder is first run as it is. Gives those whose neighbours can be tried. */
export function takeModels(folder: string, state: State): Start[] {
  const { plan } = state;
  const paths = casePathsIn(folder).map((path) => resolve(path));
  if (paths.length === 0) throw new InputError(`${folder}: it holds no cases`);
  state.errands = paths.map((path) => ({ path }));
  state.given = { models: paths.length, verdicts: {}, unusable: [], unchanged: [] };
  // Any of them may lead to an aim. Its neighbours show whether it does.
  const near = Object.fromEntries(
    (plan.aims ?? []).flatMap(({ name, hunks, passes }) =>
      (hunks ?? passes) ? [[name, { distance: SAME_FILE }]] : [],
    ),
  );
  const starts: Start[] = [];
  for (const path of paths) {
    try {
      const subject = starts.length < MOST_ENTRIES.forCode && loadCases(path, { seed: plan.seed })[0].subject;
      const reason = subject ? whyUnchanged(subject, plan) : `the corpus holds ${MOST_ENTRIES.forCode} cases`;
      const traits = { ...unsurveyed(basename(path).slice(0, 100)), near, weight: WEIGHT };
      if (reason === undefined) starts.push({ subject: subject as Case, traits });
      else state.given.unchanged.push({ path, reason });
    } catch (error) {
      // Its run says what is wrong with it.
      if (!(error instanceof InputError)) throw error;
    }
  }
  return starts;
}
