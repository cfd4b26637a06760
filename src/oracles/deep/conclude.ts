// From the inquiries into a case's graphs to its verdict.
import type { Case } from "../../graph/graph.js";
import { nameText, nodeLabel } from "../../graph/text.js";
import type { Tensors } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { type Bounded, NotEquivalent, type Plan } from "../plan.js";
import type { Outcome } from "../runner.js";
import { type Fault, gravestOfEachRun, type Judgement, MOSTLY } from "../verdict.js";
import { type Agreement, agreementOf, agreementText } from "./agreement.js";
import { type Inquiry, suspicionOf } from "./inquiry.js";
import { excerptsAround } from "./isolate.js";
import { isFarBeyond } from "./noise.js";
import type { Proof, Site } from "./proof.js";

/** What is known of a case besides its graphs and inputs. */
export interface Premises {
  /** Stored outputs, as a witness where there is no envelope. */
  readonly answers?: Tensors;
  /** The pair is known to be equivalent, so a difference between its graphs is the backend's doing. */
  readonly isDerived?: boolean;
}

export interface Conclusion extends Judgement {
  /** Every proved fault of a node or a stretch of nodes, the worst first. */
  readonly proofs: readonly Proof[];
  /** Small models that may have the first fault, when the case's own envelopes don't show it. */
  readonly excerpts?: () => Iterable<Case>;
  /** When it was judged node by node: the share of the computing nodes that were judged tightly in every run. */
  readonly tightNodes?: number;
  /** How many nodes were judged one by one, and how many were left out to keep within the budget. */
  readonly nodes?: { readonly judged: number; readonly pastBudget: number };
  readonly agreement?: Agreement;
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
  { isDerived }: Premises,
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

export async function conclude(
  inquiries: readonly Inquiry[],
  plan: Plan,
  outcomes: readonly Outcome[],
  whole: Judgement,
  options: Premises,
): Promise<Conclusion> {
  const { proofs, suspected, departure, judged } = await judgeRuns(inquiries, plan, outcomes, whole);
  const isClean = whole.faults.length + proofs.length + suspected.length === 0;
  const stored = isClean && options.answers ? await inquiries[0].witnessed(options.answers) : undefined;
  const pair =
    isClean && !stored?.suspected && inquiries.length > 1 ? await compared(inquiries, plan, options) : undefined;
  const proved = gravestOfEachRun([...whole.faults, ...proofs.map(([, { fault }]) => fault)]);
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
  const isBounded = Math.max(whole.tight, judged) >= MOSTLY;
  const isWitnessed = !isBounded && stored?.isConfirmed === true;
  const hasEvidence = !open && (isBounded || isWitnessed);
  const isRounding =
    hasEvidence || difference?.againstExact || (!open && !isFarBeyond(difference?.distance ?? 0, noise ?? 0));
  const site = whole.faults.length > 0 ? undefined : (proofs.find(([, { fault }]) => fault === faults[0]) ?? departure);
  const count = (nodes: (inquiry: Inquiry) => ReadonlySet<unknown>): number =>
    inquiries.reduce((sum, inquiry) => sum + nodes(inquiry).size, 0);
  return {
    ...whole,
    verdict: faults[0]?.verdict ?? (difference && isRounding ? "precision" : hasEvidence ? "ok" : "inconclusive"),
    judgedBy:
      proved.length === 0 && (faults.length > 0 || withoutEnvelope.length > 0 || isWitnessed)
        ? "tolerance"
        : "envelope",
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
