import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { examine, type ExamineOptions } from "../oracles/examine.js";
import { runnersFor, sequenceOf } from "../oracles/sequence.js";
import { shrinkable } from "../oracles/shrinkable.js";
import { isFinding, type Judgement } from "../oracles/verdict.js";
import { type Diagnosis, failureOf } from "./diagnosis.js";
import { LiveRecords } from "./live-records.js";
import { diagnosePrecision } from "./precision.js";
import { withItsProgram } from "./sequence.js";
import { Triage, type TriageOptions } from "./triage.js";

/** Someone who asks for one case to be minimized can wait longer than a campaign. */
const PATIENCE = 6;

/** What became of a case of the user's. If it fails, `subject` is the part of it that does. */
export interface Examined {
  readonly original: Case;
  readonly subject: Case;
  readonly judgement: Judgement;
}

/** Of its first data set that fails, or else of its last. */
export async function firstFailing(
  sets: readonly { readonly subject: Case }[],
  backend: Backend,
  strict: boolean,
  options: ExamineOptions = {},
): Promise<Examined> {
  const subjects = sets.map(({ subject }) => subject);
  const runners = runnersFor(subjects, backend);
  for (let at = 0; ; at++) {
    const examination = await examine(subjects[at], runners[at], options);
    const earlier = sequenceOf(subjects.slice(0, at), subjects[at]).map(({ inputs }) => inputs);
    const original = { ...subjects[at], earlier };
    if (isFinding(examination.verdict, strict)) {
      const { subject, judgement } = await shrinkable(original, examination, backend);
      const cut = subject === original && judgement.faults.length > 0 && failureOf(subject, judgement, backend.set);
      const sets = sequenceOf(subjects, subjects[at]).map(({ inputs }) => inputs);
      const kept = cut && (await withItsProgram(cut, sets, backend));
      return kept && kept !== cut
        ? { original, subject: kept.subject, judgement: { ...judgement, faults: [kept.fault] } }
        : { original, subject, judgement };
    }
    if (at === subjects.length - 1) return { original, subject: original, judgement: examination };
  }
}

/** The case's own bug first, and then those that the shrinker slipped into. None if the baseline has it too. */
export async function minimized(
  { subject, judgement }: Examined,
  backend: Backend,
  options: TriageOptions = {},
): Promise<Diagnosis[]> {
  const calls = PATIENCE * backend.shrinkCalls;
  if (judgement.verdict === "precision")
    return [await diagnosePrecision({ subject, judgement, options: backend.set }, backend, { ...options, calls })];
  const triage = new Triage(new LiveRecords(backend, calls), [], options);
  const failure = await triage.unexplained(failureOf(subject, judgement, backend.set));
  if (failure) await triage.first(failure);
  const { bugs, made } = triage.outcome;
  const own = made.findLast(({ bug }) => bugs.includes(bug));
  return own ? [own, ...made.filter(({ bug }) => bug !== own.bug)] : [];
}
