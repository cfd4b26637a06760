// Judges a case of any size and depth. Where its own envelopes don't settle it, each graph gets an inquiry.
import type { Case, Graph } from "../graph/graph.js";
import { nameText, nodeLabel } from "../graph/text.js";
import type { Tensors } from "../tensor/tensor.js";
import { tightShare } from "../tensor/tightness.js";
import { BUDGET, type Budget, costOfWhole, fits, requireAffordable } from "./budget.js";
import { decide } from "./decide.js";
import { Inquiry, suspicionOf } from "./deep/inquiry.js";
import { excerptsAround } from "./deep/isolate.js";
import { isFarBeyond } from "./deep/noise.js";
import { type Agreement, agreementOf, agreementText, partingText } from "./deep/pair.js";
import { Probe, type ProbeOptions } from "./deep/probe.js";
import type { Proof, Site } from "./deep/proof.js";
import { type Bounded, type Bounds, boundsOf, NotEquivalent, type Plan, planOf } from "./plan.js";
import type { Outcome, Runner } from "./runner.js";
import { type Fault, gravestFirst, type Judgement, MOSTLY, outranks, SIDES } from "./verdict.js";

/** A deep model's own envelopes are likely to be blind, and are worth no more than this. */
const DEEP_SECONDS = 0.5;
/** Outputs that are this tight need no inquiry. */
const SETTLED = 0.9;

export interface ExamineOptions extends Partial<ProbeOptions> {
  /** Stored outputs, as a witness where there is no envelope. */
  readonly answers?: Tensors;
  /** The pair is known to be equivalent, so a difference between its graphs is the backend's doing. */
  readonly isDerived?: boolean;
}

export interface Examination extends Judgement {
  /** Every proved fault of a node or a stretch of nodes, the worst first. */
  readonly proofs: readonly Proof[];
  /** Small models that may have the first fault, when the case's own envelopes don't show it. */
  readonly excerpts?: () => Iterable<Case>;
  /** When it was judged node by node: the share of the computing nodes that were judged tightly in every run. */
  readonly tightNodes?: number;
  /** How many nodes were judged one by one, and how many were left out to keep within the budget. */
  readonly nodes?: { readonly judged: number; readonly pastBudget: number };
  readonly random?: readonly string[];
  readonly agreement?: Agreement;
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
async function outcomesOf({ steps }: Plan, runner: Runner, { onActivity }: ExamineOptions): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const { bounded, job } of steps) {
    onActivity?.(`running the ${bounded.side} with ${job.config}`);
    outcomes.push(...(await runner.run([job])));
    if (outcomes.at(-1)!.kind === "hang") break;
  }
  return outcomes;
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
  const { noise } = agreement;
  return new NotEquivalent(
    noise === undefined
      ? `${error.message}. ${partingText(agreement.parting)}`
      : agreementText({ ...agreement, within: "no" }),
  );
}

function needsInquiry(
  { verdict, tight, faults, difference, withoutEnvelope }: Judgement,
  probes: readonly Probe[],
): boolean {
  if (faults.length > 0) return verdict.startsWith("wrong") && probes.some(({ levels }) => levels.flowing.length > 1);
  return probes.length > 1 || tight < SETTLED || difference !== undefined || withoutEnvelope !== undefined;
}

const isSettled = ({ envelopes }: Bounded, output: string): boolean =>
  envelopes.has(output) && tightShare(envelopes.get(output)!) === 1;

interface Findings {
  proofs: (readonly [Inquiry, Proof])[];
  suspected: Fault[];
  departure?: readonly [Inquiry, Site];
  judged: number;
}

/** Holds each run of the user's own graphs against the vouched one. */
async function judgeRuns(
  inquiries: readonly Inquiry[],
  plan: Plan,
  outcomes: readonly Outcome[],
  { faults }: Judgement,
): Promise<Findings> {
  const findings: Findings = {
    proofs: inquiries.flatMap((inquiry) => inquiry.vouched.proofs.map((proof) => [inquiry, proof] as const)),
    suspected: [],
    judged: Math.min(...inquiries.map(({ judged }) => judged)),
  };
  for (const [at, outcome] of outcomes.entries()) {
    const { bounded, job } = plan.steps[at];
    const inquiry = inquiries[plan.sides.indexOf(bounded)];
    // A wrong kernel is wrong in every configuration, and a shallow graph's own envelopes have said all.
    if (
      outcome.kind !== "ran" ||
      inquiry.vouched.proofs.length > 0 ||
      (faults.length > 0 && inquiry.probe.levels.isShallow())
    )
      continue;
    const outputs = new Map([...outcome.outputs].filter(([name]) => faults.length > 0 || !isSettled(bounded, name)));
    const { proofs, suspected, departure, judged } = await inquiry.judgeRun(job.config, outputs);
    findings.proofs.push(...proofs.map((proof) => [inquiry, proof] as const));
    if (suspected && findings.suspected.push(suspected) === 1) findings.departure = departure && [inquiry, departure];
    findings.judged = Math.min(findings.judged, judged);
  }
  findings.proofs.sort(([, a], [, b]) => Number(b.severity > a.severity) - Number(a.severity > b.severity));
  return findings;
}

/** Throws if a user's pair is not equivalent. */
async function compared(
  [model, equivalent]: readonly Inquiry[],
  { sides }: Plan,
  { isDerived }: ExamineOptions,
): Promise<{ agreement?: Agreement; suspected?: Fault }> {
  // Regrouping may move an overflow or cancel otherwise, which noise can miss. Envelopes don't, as long as they see.
  const isLegal = (output: string, distance: number): boolean =>
    sides.every((side) => isSettled(side, output)) ||
    [model, equivalent].every(
      ({ probe: { levels } }, at) =>
        sides[at].envelopes.has(output) && (distance === Infinity ? levels.isShallow() : levels.staysSighted()),
    );
  const agreement = await agreementOf([model, equivalent], isLegal);
  if (agreement?.within !== "no") return { agreement };
  const { output, noise = 0 } = agreement;
  if (isDerived) {
    const run = { side: "equivalent", config: model.probe.runner.configs[0] } as const;
    const values = [equivalent.vouched.values.get(output)!, model.vouched.values.get(output)!] as const;
    return { agreement, suspected: suspicionOf(run, output, values, "in the model", noise) };
  }
  const unjudged = new Set([model, equivalent].flatMap(({ vouched }) => vouched.gaps.map(({ node }) => node.op)));
  const doubt =
    unjudged.size > 0
      ? ` Or the backend is wrong at ${[...unjudged].map(nameText).join(" or ")}, which equifuzz can't judge.`
      : "";
  throw new NotEquivalent(agreementText(agreement) + doubt);
}

async function inquired(
  inquiries: readonly Inquiry[],
  plan: Plan,
  outcomes: readonly Outcome[],
  whole: Judgement,
  options: ExamineOptions,
): Promise<Omit<Examination, "isBoundedWhole" | "wholeCost">> {
  const { proofs, suspected, departure, judged } = await judgeRuns(inquiries, plan, outcomes, whole);
  const isClean = whole.faults.length + proofs.length + suspected.length === 0;
  const stored = isClean && options.answers ? await inquiries[0].witnessed(options.answers) : undefined;
  const pair =
    isClean && !stored?.suspected && inquiries.length > 1 ? await compared(inquiries, plan, options) : undefined;
  const proved = gravestFirst([...whole.faults, ...proofs.map(([, { fault }]) => fault)]).filter(
    (fault, at, all) => all.findIndex(({ side, config }) => side === fault.side && config === fault.config) === at,
  );
  const faults =
    proved.length > 0
      ? proved
      : [...suspected, stored?.suspected, pair?.suspected].filter((fault) => fault !== undefined);

  const gaps = inquiries.flatMap(({ vouched, probe }) =>
    vouched.gaps.filter(({ node }) => !probe.random.includes(node)),
  );
  const withoutEnvelope = [...new Set(gaps.filter(({ kind }) => kind === "no-envelope").map(({ node }) => node.op))];
  const open = gaps.find(({ kind }) => kind === "undefined");
  const noises = inquiries.flatMap((inquiry) => inquiry.measured(whole.difference?.output ?? "") ?? []);
  const noise = noises.length > 0 ? Math.max(...noises) : undefined;
  const difference = whole.difference
    ? { ...whole.difference, noise }
    : inquiries.find(({ vouched }) => vouched.needlessNaN)?.vouched.needlessNaN;
  const hasEvidence = !open && (Math.max(whole.tight, judged) >= MOSTLY || stored?.isConfirmed === true);
  const isRounding =
    hasEvidence || difference?.againstExact || (!open && !isFarBeyond(difference?.distance ?? 0, noise ?? 0));
  const site = whole.faults.length > 0 ? undefined : (proofs.find(([, { fault }]) => fault === faults[0]) ?? departure);
  const count = (nodes: (inquiry: Inquiry) => ReadonlySet<unknown>): number =>
    inquiries.reduce((sum, inquiry) => sum + nodes(inquiry).size, 0);
  return {
    ...whole,
    verdict: faults[0]?.verdict ?? (difference && isRounding ? "precision" : hasEvidence ? "ok" : "inconclusive"),
    judgedBy: proved.length === 0 && (faults.length > 0 || withoutEnvelope.length > 0) ? "tolerance" : "envelope",
    faults,
    difference,
    withoutEnvelope: withoutEnvelope.length > 0 ? withoutEnvelope : undefined,
    reason: open && `${nodeLabel(open.node)}: ${open.reason}`,
    proofs: proofs.map(([, proof]) => proof),
    excerpts: site && (() => excerptsAround(site[0].probe, site[0].vouched, site[1])),
    tightNodes: judged,
    nodes: { judged: count(({ vouched }) => vouched.bounded), pastBudget: count(({ vouched }) => vouched.pastBudget) },
    agreement: pair?.agreement,
  };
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
  let plan: Plan;
  try {
    plan = planOf(subject, runner, {}, bound);
  } catch (error) {
    throw error instanceof NotEquivalent && !options.isDerived ? await withParting(error, probes) : error;
  }
  const outcomes = await outcomesOf(plan, runner, options);
  const whole = decide(plan, outcomes);
  const hasRun = outcomes.some(({ kind }) => kind === "ran");
  const isOpen = hasRun && needsInquiry(whole, probes);
  const inquiries = isOpen ? await inquiriesOf(probes) : undefined;
  const examination = inquiries
    ? await inquired(inquiries, plan, outcomes, whole, options)
    : { ...whole, proofs: [], ...(isOpen && outranks("unsupported", whole.verdict) && whole.tight < MOSTLY && UNSEEN) };
  const random = [...new Set(probes.flatMap((probe) => probe.random.map(({ op }) => op)))];
  return {
    ...examination,
    models: probes.reduce((sum, { models }) => sum + models, whole.models),
    random: random.length > 0 ? random : undefined,
    isBoundedWhole,
    wholeCost: costOfWhole(subject.model, probes[0].shapes),
  };
}

const UNSEEN = {
  verdict: "inconclusive",
  reason: "the backend fails on the model once its inner values are outputs",
} as const;
