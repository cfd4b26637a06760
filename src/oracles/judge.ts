import type { Case } from "../graph/graph.js";
import { BUDGET } from "./budget.js";
import { sameBytes } from "./compare.js";
import { decide } from "./decide.js";
import { Inquiry } from "./deep/inquiry.js";
import { Probe } from "./deep/probe.js";
import { type JudgeOptions, type Plan, planOf } from "./plan.js";
import { type Outcome, type Runner, withSettings } from "./runner.js";
import type { Fault, Judgement } from "./verdict.js";

export { boundsOf, type JudgeOptions, NotEquivalent } from "./plan.js";

/** The first run whose outputs are too far from the first configuration's, of those that no envelope speaks for. */
async function suspected(
  { sides, steps, inputs }: Plan,
  outcomes: readonly Outcome[],
  runner: Runner,
  byTolerance = false,
): Promise<Fault | undefined> {
  for (const bounded of sides) {
    const { side, graph, envelopes, gaps } = bounded;
    if (!byTolerance && gaps.length === 0) continue;
    const [first, ...others] = outcomes.flatMap((outcome, at) =>
      steps[at].bounded === bounded && outcome.kind === "ran" ? [{ job: steps[at].job, outputs: outcome.outputs }] : [],
    );
    let inquiry: Inquiry | undefined;
    for (const { job, outputs } of others) {
      const open = [...outputs].filter(
        ([name, tensor]) =>
          (byTolerance || !envelopes.has(name)) && !sameBytes(first.outputs.get(name) ?? tensor, tensor),
      );
      if (open.length === 0) continue;
      const alike = withSettings(runner, first.job, [first.job.config]);
      inquiry ??= await Inquiry.open(new Probe(side, graph, inputs, alike, { budget: BUDGET }));
      const fault = await inquiry?.suspected(job.config, new Map(open));
      if (fault) return fault;
    }
  }
  return undefined;
}

/** Runs each graph of a case in each configuration, and holds every result against its graph's own envelope. */
export async function judge(
  subject: Case,
  runner: Runner,
  { byTolerance, ...options }: JudgeOptions = {},
): Promise<Judgement> {
  const plan = planOf(subject, runner, options);
  const outcomes = plan.steps.length > 0 ? await runner.run(plan.steps.map(({ job }) => job)) : [];
  const judgement = decide(plan, outcomes);
  const fault = judgement.faults.length === 0 && (await suspected(plan, outcomes, runner, byTolerance));
  return fault ? { ...judgement, verdict: fault.verdict, judgedBy: "tolerance", faults: [fault] } : judgement;
}
