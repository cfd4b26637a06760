import type { Case } from "../graph/graph.js";
import { decide } from "./decide.js";
import { type JudgeOptions, planOf } from "./plan.js";
import type { Runner } from "./runner.js";
import type { Judgement } from "./verdict.js";

export { boundsOf, type JudgeOptions, NotEquivalent } from "./plan.js";

/** Runs each graph of a case in each configuration, and holds every result against its graph's own envelope. */
export async function judge(subject: Case, runner: Runner, options?: JudgeOptions): Promise<Judgement> {
  const plan = planOf(subject, runner, options);
  return decide(plan, plan.steps.length > 0 ? await runner.run(plan.steps.map(({ job }) => job)) : []);
}
