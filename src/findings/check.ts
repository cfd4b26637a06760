// What `check` says of a case, to a terminal, as JSON and in the library.
import type { Backend } from "../executor/backend.js";
import type { Case, Node } from "../graph/graph.js";
import { nameText } from "../graph/text.js";
import { runnersFor } from "../oracles/sequence.js";
import type { Tensors } from "../tensor/tensor.js";
import { fitsEnvelope } from "../oracles/answers.js";
import { BUDGET, fits } from "../oracles/budget.js";
import { type Examination, examine, type ExamineOptions } from "../oracles/examine.js";
import type { Agreement } from "../oracles/deep/agreement.js";
import type { Proof } from "../oracles/deep/proof.js";
import { differenceText, explain } from "../oracles/explain.js";
import { boundsOf } from "../oracles/plan.js";
import { shrinkable } from "../oracles/shrinkable.js";
import { type Difference, type Fault, outranks, type Verdict } from "../oracles/verdict.js";
import { failingGraph } from "./diagnosis.js";
import { type Lossiness, lossinessOf, lossinessText } from "./lossy.js";

export interface NodeName {
  readonly op: string;
  readonly output: string;
}

/** A node whose result is outside its envelope. */
export interface FaultyNode extends Fault, NodeName {
  readonly output: string;
  /** The nodes that were judged together, this one last. An optimizer may have fused them. */
  readonly stretch: readonly NodeName[];
}

export interface Report {
  readonly verdict: Verdict;
  /** `tolerance` for a fault that is only suspected, and for a model with an operator that has no envelope. */
  readonly judgedBy: "envelope" | "tolerance";
  /** The share of output elements whose envelope is tight. */
  readonly tight: number;
  /** Whether a compiled model gave values. */
  readonly ran: boolean;
  /** Where the stored outputs lie, whatever the backend did. */
  readonly expected: "inside" | "outside" | null;
  /** Which of the data sets this speaks of, from 0, where there are several. */
  readonly dataSet?: number;
  readonly message?: string;
  /** One for each run that has any. */
  readonly faults: readonly Fault[];
  /** The worst first. */
  readonly faultyNodes?: readonly FaultyNode[];
  /** The first fault is inexact on purpose, and these options of the backend cure it. */
  readonly byDesign?: Lossiness;
  readonly difference?: Difference & { readonly source?: NodeName; readonly magnifier?: NodeName };
  /** How the two graphs of a pair compare. */
  readonly agreement?: Agreement;
  readonly withoutEnvelope?: readonly string[];
  readonly random?: readonly string[];
  /** The share of the computing nodes that were judged tightly. */
  readonly tightNodes?: number;
  /** How many nodes were judged one by one. */
  readonly pieces?: number;
  /** How many nodes were left out to keep within the budget. */
  readonly pastBudget?: number;
  /** The flaws of the user's files, if the backend got a mended copy. */
  readonly mended?: readonly string[];
  /** The case damages its process. These cases ran after it, and the faults are those that the last then showed. */
  readonly corrupts?: readonly string[];
  /** A failure that was seen once, and that could be put down to no case. */
  readonly doubt?: string;
  /** With a baseline: whether the head has a fault that the baseline lacks, and what the baseline makes of the case. */
  readonly regression?: boolean;
  readonly baseline?: { readonly backend: string; readonly verdict: Verdict; readonly unjudged?: string };
}

/** Why a report is no evidence that all is well: the backend gave no value that a tight envelope could be held to. */
export function whyUnjudged({
  verdict,
  ran,
  tight,
  tightNodes = 0,
  message,
  withoutEnvelope,
  doubt,
}: Report): string | undefined {
  if (verdict === "unsupported") return `the backend declines it: ${message}`;
  if (verdict !== "inconclusive") return undefined;
  if (ran && Math.max(tight, tightNodes) > 0) return doubt;
  if (withoutEnvelope && !message) return `there is no envelope for ${withoutEnvelope.map(nameText).join(", ")}`;
  return message ?? (ran ? "none of its envelopes is tight" : "nothing ran");
}

interface DataSet {
  readonly subject: Case;
  readonly answers: Tensors;
  readonly mended?: readonly string[];
}

const nameOf = ({ op, outputs }: Node): NodeName => ({ op, output: outputs[0] });

function faultyNodeOf({ fault, stretch }: Proof): FaultyNode {
  const computing = stretch.filter(({ op }) => op !== "Constant");
  return { ...fault, op: stretch.at(-1)!.op, output: fault.output!, stretch: computing.map(nameOf) };
}

/** Whether stored answers lie inside the envelopes that hold for any backend. */
function expectation({ subject: { model, inputs }, answers }: DataSet): Report["expected"] {
  const { envelopes } = boundsOf(model, inputs);
  const bounded = [...answers].filter(([name]) => envelopes.has(name));
  const outside = bounded.some(([name, answer]) => !fitsEnvelope(name, answer, envelopes.get(name)!));
  return outside ? "outside" : bounded.length === answers.size ? "inside" : null;
}

function reportOn(set: DataSet, examination: Examination, { budget = BUDGET }: ExamineOptions): Report {
  const { verdict, judgedBy, tight, faults, proofs, difference, nodes, reason, wholeCost } = examination;
  const explanation =
    verdict === "precision" && examination.isBoundedWhole ? explain(set.subject, difference!) : undefined;
  const [source, magnifier] = [explanation?.source, explanation?.magnifier].map((node) => node && nameOf(node));
  return {
    verdict,
    judgedBy,
    tight,
    ran: examination.ran ?? false,
    expected: set.answers.size > 0 && fits(wholeCost, budget) ? expectation(set) : null,
    message: faults[0]?.message ?? (verdict === "precision" ? differenceText(difference!, explanation) : reason),
    faults,
    faultyNodes: proofs.length > 0 ? proofs.map(faultyNodeOf) : undefined,
    difference: difference && { ...difference, source, magnifier },
    agreement: examination.agreement,
    withoutEnvelope: examination.withoutEnvelope,
    random: examination.random,
    tightNodes: examination.tightNodes,
    pieces: nodes?.judged,
    pastBudget: nodes?.pastBudget || undefined,
    mended: set.mended,
  };
}

async function designBehind(given: Case, examination: Examination, backend: Backend): Promise<Lossiness | undefined> {
  if (examination.verdict !== "wrong-result" || backend.greeting.lossy.length === 0) return undefined;
  const { subject, judgement } = await shrinkable(given, examination, backend);
  if (subject === given && !examination.isBoundedWhole) return undefined;
  const [fault] = judgement.faults;
  const byTolerance = judgement.judgedBy === "tolerance";
  const found = await lossinessOf(
    { subject: failingGraph(subject, fault), fault, options: backend.set, byTolerance },
    backend,
  );
  return found && { ...found, text: lossinessText(found) };
}

/** The worst of a case's data sets. */
export async function reportOf(
  sets: readonly DataSet[],
  backend: Backend,
  options: ExamineOptions = {},
): Promise<Report> {
  const reports: Report[] = [];
  const runners = runnersFor(
    sets.map(({ subject }) => subject),
    backend,
  );
  for (const [dataSet, set] of sets.entries()) {
    const examination = await examine(set.subject, runners[dataSet], { ...options, answers: set.answers });
    const byDesign = await designBehind(set.subject, examination, backend);
    reports.push({ ...reportOn(set, examination, options), byDesign, dataSet: sets.length > 1 ? dataSet : undefined });
    // The other data sets could only show another fault, and a large model takes long.
    if (examination.proofs.length > 0 && !examination.isBoundedWhole) break;
  }
  const worst = reports.reduce((a, b) => (outranks(b.verdict, a.verdict) ? b : a));
  const answered = reports.map(({ expected }) => expected);
  return {
    ...worst,
    tight: reports.reduce((sum, { tight }) => sum + tight, 0) / reports.length,
    ran: reports.some(({ ran }) => ran),
    expected: answered.includes("outside") ? "outside" : answered.includes("inside") ? "inside" : null,
  };
}
