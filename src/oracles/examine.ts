// Judges a case of any size and depth. Where its own envelopes don't settle it, each graph gets an inquiry.
import type { Case, Graph } from "../graph/graph.js";
import { BUDGET, type Budget, costOfWhole, fits, requireAffordable } from "./budget.js";
import { agreementOf, agreementText, partingText } from "./deep/agreement.js";
import { conclude, type Conclusion, type Premises } from "./deep/conclude.js";
import { Inquiry } from "./deep/inquiry.js";
import { failureOf, Probe, type ProbeOptions } from "./deep/probe.js";
import { tried } from "./judge.js";
import { withoutRuntimeFaults } from "./optimized/runtime-faults.js";
import { type Bounds, boundsOf, NotEquivalent, type Plan } from "./plan.js";
import { type Job, type Outcome, type Runner, withSettings } from "./runner.js";
import { type Judgement, MOSTLY, outranks, SIDES } from "./verdict.js";

/** A deep model's own envelopes are likely to be blind, and are worth no more than this. */
const DEEP_SECONDS = 0.5;
/** Outputs that are this tight need no inquiry. */
const SETTLED = 0.9;

export type ExamineOptions = Premises & Partial<ProbeOptions>;

export interface Examination extends Conclusion {
  readonly random?: readonly string[];
  /** Whether the graphs were bounded from end to end. */
  readonly isBoundedWhole: boolean;
  /** What that would cost for the model. */
  readonly wholeCost: Budget;
}

function isWorthBounding(probe: Probe): boolean {
  const cost = costOfWhole(probe.graph, probe.shapes);
  return fits(cost, probe.options.budget) && (probe.levels.isShallow() || cost.seconds <= DEEP_SECONDS);
}

/** One job at a time, as each may hold a large model. */
function oneByOne(runner: Runner, subject: Case, { onActivity }: ExamineOptions): Runner {
  async function run(jobs: readonly Job[]): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const job of jobs) {
      onActivity?.(`running the ${job.subject?.model === subject.model ? "model" : "equivalent"} with ${job.config}`);
      outcomes.push(...(await runner.run([job])));
      if (outcomes.at(-1)!.kind === "hang") break;
    }
    return outcomes;
  }
  return { ...withSettings(runner, {}), run };
}

async function inquiriesOf(probes: readonly Probe[]): Promise<Inquiry[] | undefined> {
  const inquiries: Inquiry[] = [];
  for (const probe of probes) {
    const inquiry = await Inquiry.open(probe);
    if (!inquiry) return undefined;
    inquiries.push(inquiry);
  }
  return inquiries;
}

/** Adds to a proof that two graphs are not equivalent where they part. */
async function withParting(error: NotEquivalent, probes: readonly Probe[]): Promise<NotEquivalent> {
  const [model, equivalent] = (await inquiriesOf(probes)) ?? [];
  const agreement = model && (await agreementOf([model, equivalent], () => true));
  if (!agreement?.parting) return error;
  if (agreement.within === "rounding") return new NotEquivalent(`${error.message}. ${partingText(agreement.parting)}`);
  return new NotEquivalent(agreementText({ ...agreement, within: "no" }));
}

function needsInquiry(
  { verdict, tight, faults, difference }: Judgement,
  { sides, optimizes }: Plan,
  probes: readonly Probe[],
): boolean {
  const [{ graph, envelopes }] = sides;
  if (faults.length > 0)
    return !optimizes && verdict.startsWith("wrong") && probes.some(({ levels }) => levels.flowing.length > 1);
  if (sides.length > 1 || !graph.outputs.every(({ name }) => envelopes.has(name))) return true;
  // A single node has been judged from its own operands already.
  return graph.nodes.length > 1 && (tight < SETTLED || difference !== undefined);
}

export async function examine(subject: Case, runner: Runner, options: ExamineOptions = {}): Promise<Examination> {
  const { budget = BUDGET, onActivity } = options;
  const probes = SIDES.flatMap((side) => {
    const graph = subject[side];
    return graph ? [new Probe(side, graph, subject.inputs, runner, { budget, onActivity })] : [];
  });
  for (const probe of probes) {
    requireAffordable(probe.graph, probe.shapes, budget);
    if (await probe.survey()) requireAffordable(probe.graph, probe.shapes, budget);
  }
  const isBoundedWhole = probes.every(isWorthBounding);
  const bound = (graph: Graph): Bounds => {
    if (!isBoundedWhole)
      return { envelopes: new Map(), gaps: probes.find((probe) => probe.graph === graph)!.outline.gaps };
    onActivity?.("computing the envelopes");
    return boundsOf(graph, subject.inputs, runner.profile);
  };
  const executing = runner.optimizes ? withSettings(runner, { needsValues: true }) : runner;
  const first = oneByOne(isBoundedWhole ? runner : executing, subject, options);
  const {
    plan,
    outcomes,
    judgement: whole,
  } = await tried(subject, first, { lastOnly: true }, bound).catch(async (error: unknown) => {
    throw error instanceof NotEquivalent && !options.isDerived ? await withParting(error, probes) : error;
  });
  const hasRun = outcomes.some(({ kind }) => kind === "ran");
  const isOpen = hasRun && needsInquiry(whole, plan, probes);
  const inquiries = isOpen ? await inquiriesOf(probes) : undefined;
  const runs =
    inquiries && runner.optimizes && isBoundedWhole
      ? await oneByOne(executing, subject, options).run(plan.steps.map(({ job }) => job))
      : outcomes;
  const concluded = inquiries && (await conclude(inquiries, plan, runs, whole, options));
  const isUnseen = isOpen && outranks("unsupported", whole.verdict) && whole.tight < MOSTLY;
  const examination: Conclusion = concluded
    ? runner.optimizes
      ? await withoutRuntimeFaults(concluded, whole, subject, runner)
      : concluded
    : { ...whole, proofs: [], verdict: isUnseen ? "inconclusive" : whole.verdict };
  const random = [...new Set(probes.flatMap((probe) => probe.random.map(({ op }) => op)))];
  return {
    ...examination,
    reason: examination.reason ?? (examination.verdict === "inconclusive" ? failureOf(probes) : undefined),
    models: probes.reduce((sum, { models }) => sum + models, whole.models),
    random: examination.tightNodes && random.length > 0 ? random : undefined,
    isBoundedWhole,
    wholeCost: costOfWhole(subject.model, probes[0].shapes),
  };
}
