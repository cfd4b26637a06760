// Cuts a case down to the few nodes that still reach what it was the first to reach.
import { candidateOf } from "../edits/candidate.js";
import { type Specimen, specimenOf, withGraph } from "../edits/reducer.js";
import { fed, prefixOf } from "../edits/structure.js";
import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { leastWhere } from "../oracles/bisection.js";
import { caseOf, type Recipe, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import { judgeIfValid } from "../oracles/symptom.js";
import type { Lead } from "./atlas.js";
import type { ReadyCase } from "./cases.js";
import type { Lookout, Reach } from "./lookout.js";
import { nearnessIn } from "./nearness.js";

const MOST_CALLS = 24;
const MOST_NODES = 48;

export interface Conditions {
  readonly options: BackendOptions;
  readonly config: string;
}

/** What one graph reaches in one compilation, or in the cheap stages of a slow one. Nothing if it fails. */
export async function reachOf(
  subject: Case,
  backend: Backend,
  { options, config }: Conditions,
  covers: boolean | readonly number[],
): Promise<Reach | undefined> {
  const judgement = await judgeIfValid(subject, backend, {
    configs: [config],
    options,
    runs: 1,
    logPasses: true,
    covers,
    until: backend.greeting.screening?.until,
  });
  const isSound = judgement && judgement.faults.length === 0 && judgement.models > 0;
  return isSound ? { passes: judgement.passes ?? [], points: judgement.reached ?? [] } : undefined;
}

async function smallest(start: Specimen, keeps: (candidate: Specimen) => Promise<boolean>): Promise<Specimen> {
  let [best, calls] = [start, 0];
  async function takes(from: Specimen, proposal: Recipe): Promise<boolean> {
    const candidate = calls < MOST_CALLS && candidateOf({ ...from, deadEnds: [] }, proposal);
    const isTaken = candidate && (calls++, await keeps(candidate));
    if (isTaken) best = candidate;
    return Boolean(isTaken);
  }
  await leastWhere(start.graph.nodes.length, (count) => takes(start, prefixOf(start, count)));
  const last = best.graph.outputs.filter(({ name }) => best.graph.nodes.at(-1)!.outputs.includes(name));
  if (last.length < best.graph.outputs.length) await takes(best, withGraph(best, { outputs: last }));
  const [head, { nodes }] = [best, best.graph];
  await leastWhere(nodes.length, (count) => takes(head, fed(head, nodes.slice(0, nodes.length - count))));
  for (const [result] of best.graph.nodes.slice(1, -1).map(({ outputs }) => outputs)) {
    const node = best.graph.nodes.find(({ outputs }) => outputs[0] === result);
    if (node) await takes(best, fed(best, [node]));
  }
  return best;
}

/** Nothing if neither graph of the case reaches it by itself. */
export async function cutDown(
  { subject, options, runs }: ReadyCase,
  { wanted }: Lead,
  lookout: Lookout,
): Promise<readonly [ReadyCase, Reach] | undefined> {
  const { backend, map } = lookout;
  const covers = map !== undefined && (typeof wanted === "number" ? [wanted] : true);
  const usual = (["model", "equivalent"] as const).map((side) => ({ side, config: backend.configs.at(-1)! }));
  for (const { side, config } of runs ?? usual) {
    const start = subject[side] && specimenOf(recipeOf({ model: subject[side], inputs: subject.inputs }));
    let reach: Reach | undefined;
    const keeps = async (candidate: Specimen): Promise<boolean> => {
      const own = await reachOf(caseOf(candidate), backend, { options, config }, covers);
      const all: readonly (string | number)[] = own ? [...lookout.namesOf(caseOf(candidate), own), ...own.points] : [];
      if (all.includes(wanted)) reach = own;
      return all.includes(wanted);
    };
    if (!start || !(await keeps(start))) continue;
    const best = await smallest(start, keeps);
    if (best.graph.nodes.length > MOST_NODES) return undefined;
    const group = typeof wanted === "string" ? (nearnessIn(wanted)?.aim ?? wanted) : best.graph.nodes.at(-1)!.op;
    const origin = { group, near: {}, edits: [] };
    return [{ subject: caseOf(best), recipe: best, options, runs: [{ side: "model", config }], origin }, reach!];
  }
  return undefined;
}
