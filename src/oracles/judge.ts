import type { Case, Graph } from "../graph/graph.js";
import { BUDGET } from "./budget.js";
import { sameBytes } from "./compare.js";
import { decide } from "./decide.js";
import { Inquiry } from "./deep/inquiry.js";
import { Probe } from "./deep/probe.js";
import { type Bounds, type JudgeOptions, type Plan, planOf } from "./plan.js";
import { type Outcome, type Runner, withSettings } from "./runner.js";
import { type Fault, gravestOfEachRun, isDeadly, isFinding, type Judgement, type Side } from "./verdict.js";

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
      const alike = withSettings(runner, { ...first.job, earlier: undefined, covers: false }, [first.job.config]);
      inquiry ??= await Inquiry.open(new Probe(side, graph, inputs, alike, { budget: BUDGET }));
      const fault = await inquiry?.suspected(job.config, new Map(open));
      if (fault) return fault;
    }
  }
  return undefined;
}

type Step = Plan["steps"][number];

interface Trial {
  readonly plan: Plan;
  readonly outcomes: readonly Outcome[];
}

/** A data set that ran before must give the same bits again, so its first result counts as a rerun. */
function withFirstRun(outcome: Outcome, position: number): Outcome {
  const first = outcome.earlier?.[position];
  if (outcome.kind !== "ran" || outcome.rerun || first?.kind !== "ran") return outcome;
  const differs = [...outcome.outputs].some(([name, tensor]) => !sameBytes(first.outputs.get(name) ?? tensor, tensor));
  return differs ? { ...outcome, rerun: first.outputs } : outcome;
}

/** The last data set's judgement, with the faults of them all. Of two that are as grave, the earlier set's comes first. */
function decideAll(subject: Case, { plan, outcomes }: Trial, earlierPlans: readonly Plan[]): Judgement {
  const again = subject.earlier?.indexOf(subject.inputs) ?? -1;
  const last = decide(
    plan,
    outcomes.map((outcome) => withFirstRun(outcome, again)),
  );
  if (earlierPlans.length === 0) return last;
  const earlier = earlierPlans.flatMap((own, dataSet) => {
    // A compilation that failed has no results here, but it tells another configuration's refusal from an error.
    const telling = outcomes.flatMap(({ earlier, kind }, at) =>
      own.steps.length > 0 && (earlier || kind !== "ran") ? [at] : [],
    );
    const steps = telling.map((at) => ({
      ...plan.steps[at],
      bounded: own.sides[plan.sides.indexOf(plan.steps[at].bounded)],
    }));
    const { faults } = decide(
      { ...own, steps },
      telling.map((at) => outcomes[at].earlier?.[dataSet] ?? outcomes[at]),
    );
    const isReached = ({ side, config }: Fault): boolean =>
      plan.steps.some(({ bounded, job }, at) => bounded.side === side && job.config === config && outcomes[at].earlier);
    return faults
      .filter((fault) => isFinding(fault.verdict) && isReached(fault))
      .map((fault) => ({ ...fault, dataSet }));
  });
  const faults = gravestOfEachRun([...earlier, ...last.faults]);
  return earlier.length === 0 ? last : { ...last, verdict: faults[0].verdict, judgedBy: "envelope", faults };
}

/** Runs each graph of a case in each configuration, and holds every result against its graph's own envelope. */
export async function tried(
  subject: Case,
  runner: Runner,
  { byTolerance, lastOnly, first, ...options }: JudgeOptions = {},
  bound?: (graph: Graph) => Bounds,
): Promise<Trial & { readonly judgement: Judgement }> {
  const configs = options.configs ?? [...new Set([...runner.configs, ...(first ?? []).map(({ config }) => config)])];
  const whole = planOf(subject, runner, { ...options, configs, ...(byTolerance && { needsValues: true }) }, bound);
  const earlierPlans = (lastOnly ? [] : (subject.earlier ?? [])).map((inputs) =>
    inputs === subject.inputs
      ? whole
      : planOf({ ...subject, inputs, earlier: undefined }, runner, {
          configs: configs.slice(0, 1),
          options: options.options,
        }),
  );
  const known = new Map<Step, Outcome>();
  async function trialWith(isWanted: (side: Side, config: string) => boolean): Promise<Trial> {
    const wanted = whole.steps.filter((step) => !known.has(step) && isWanted(step.bounded.side, step.job.config));
    if (wanted.length > 0)
      (await runner.run(wanted.map(({ job }) => job))).forEach((outcome, at) => known.set(wanted[at], outcome));
    const steps = whole.steps.filter((step) => known.has(step));
    return { plan: { ...whole, steps }, outcomes: steps.map((step) => known.get(step)!) };
  }
  let trial = await trialWith(
    (side, config) => first?.some((run) => run.side === side && run.config === config) ?? true,
  );
  let judgement = decideAll(subject, trial, earlierPlans);
  const { faults, difference, withoutEnvelope } = judgement;
  if (first && (faults.length > 0 || difference || withoutEnvelope)) {
    // After a graph's crash or hang, each further run of it might cost another process.
    const dead = faults.filter(({ verdict }) => isDeadly(verdict)).map(({ side }) => side);
    const isOpen = (side: Side): boolean =>
      faults.length === 0 || (faults.some((fault) => fault.side === side) && !dead.includes(side));
    trial = await trialWith((side, config) => isOpen(side) && runner.configs.includes(config));
    judgement = decideAll(subject, trial, earlierPlans);
  }
  return { ...trial, judgement };
}

/** The judgement of the envelopes, or else a suspicion about the outputs that have none. */
export async function judge(subject: Case, runner: Runner, options: JudgeOptions = {}): Promise<Judgement> {
  const { plan, outcomes, judgement } = await tried(subject, runner, options);
  const fault = judgement.faults.length === 0 && (await suspected(plan, outcomes, runner, options.byTolerance));
  return fault ? { ...judgement, verdict: fault.verdict, judgedBy: "tolerance", faults: [fault] } : judgement;
}
