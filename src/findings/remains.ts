// A fix may cure the recorded case and little else. So a bug counts as fixed only if that case's neighbours pass too.
import { candidateOf } from "../edits/candidate.js";
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { spotText } from "../edits/setting.js";
import { withOperator } from "../edits/structure.js";
import { edited, knobsOf } from "../edits/table.js";
import type { Backend } from "../executor/backend.js";
import { OPERATORS } from "../ops/table.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { soundsAlike, symptomOf } from "../oracles/symptom.js";
import { antidoteText } from "./antidotes.js";
import type { Failure } from "./diagnosis.js";
import { Explainer } from "./explanation.js";
import { Investigation } from "./investigation.js";
import { LiveRecords } from "./live-records.js";
import { isOrdinary } from "./ordinary.js";
import { type BugRecord, recordedSymptom } from "./record.js";
import { isUncured } from "./sites.js";

/** Of the compilations that a shrink may take. */
const BUDGET_SHARE = 0.15;

type Recorded = Pick<BugRecord, "subject" | "facts">;

/** The cases one edit away that have none of the record's antidotes in, each with that edit in words. */
function* neighboursOf(specimen: Specimen, { subject, facts }: Recorded): Generator<[Specimen, string]> {
  const { nodes } = specimen.graph;
  // Without an antidote, nothing could tell this bug from another one nearby. Only its relatives are known to have had it.
  const canTell = Boolean(facts.antidotes?.length);
  const siblingsOf = (op: string): readonly string[] => (canTell && OPERATORS.get(op)?.siblings) || [];
  for (const [at, node] of nodes.entries())
    for (const op of new Set([...(facts.relatives?.[at] ?? []), ...siblingsOf(node.op)])) {
      const other = op !== node.op && OPERATORS.has(op) && candidateOf(specimen, withOperator(specimen, node, op));
      if (other) yield [other, `${spotText(specimen, { node: at })} is ${op}`];
    }
  for (const knob of canTell ? knobsOf(specimen) : [])
    for (const value of knob.to) {
      const [other] = edited(specimen, knob, value);
      const positions = [...nodes.keys()];
      if (other?.graph.nodes.length === nodes.length && isUncured({ specimen: other, positions }, facts))
        yield [other, antidoteText(subject, { ...knob, to: [value] })];
    }
}

/** A neighbour that fails as the record did, that its pass and an antidote cure, and that none of the `others` explains. */
export async function remainsOf(
  record: Recorded,
  others: readonly BugRecord[],
  backend: Backend,
): Promise<{ readonly failure: Failure; readonly edit: string } | undefined> {
  const { verdict, config, message, blame, ordinary, antidotes = [] } = record.facts;
  const specimen = specimenOf(recipeOf(record.subject));
  const recorded = { side: "model", config, verdict, message } as const;
  const asked = { subject: record.subject, fault: recorded, options: backend.set, byTolerance: false };
  const [investigation, explainer] = [
    new Investigation(backend, asked),
    new Explainer(new LiveRecords(backend, 0), others),
  ];
  for (const [neighbour, edit] of specimen ? neighboursOf(specimen, record) : []) {
    if (investigation.spent >= BUDGET_SHARE * backend.shrinkCalls) break;
    const subject = caseOf(neighbour);
    if (ordinary && !isOrdinary(subject)) continue;
    const { fault } = await investigation.result(subject);
    if (!fault || !soundsAlike(symptomOf(fault, backend), recordedSymptom(record.facts, backend))) continue;
    const failure = { ...asked, subject, fault };
    const own = investigation.about(failure);
    if (blame.passes.length > 0 && (await own.shown(subject, { disable: blame.passes }))) continue;
    const site = { specimen: neighbour, positions: [...neighbour.graph.nodes.keys()] };
    const { curing } = await explainer.cures(own, antidotes, site);
    if ((antidotes.length === 0 || curing.length > 0) && !(await explainer.explanation(failure)))
      return { failure, edit };
  }
  return undefined;
}
