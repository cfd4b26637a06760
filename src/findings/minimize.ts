import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { examine, type ExamineOptions } from "../oracles/examine.js";
import { runnersFor, sequenceOf } from "../oracles/sequence.js";
import { shrinkable } from "../oracles/shrinkable.js";
import { isFinding, type Verdict } from "../oracles/verdict.js";
import type { Diagnosis, TriageOptions } from "./diagnosis.js";
import { diagnose } from "./triage.js";

/** Someone who asks for one case to be minimized can wait longer than a campaign. */
const PATIENCE = 6;

/** The diagnosis of the first case that fails, or else the verdict that there is nothing to minimize. */
export async function minimizeFirst(
  sets: readonly { readonly subject: Case }[],
  backend: Backend,
  strict: boolean,
  { budget, onActivity, ...options }: Omit<TriageOptions, "calls"> & Pick<ExamineOptions, "budget" | "onActivity"> = {},
): Promise<Diagnosis | Verdict> {
  let verdict: Verdict = "ok";
  const subjects = sets.map(({ subject }) => subject);
  for (const [at, runner] of runnersFor(subjects, backend).entries()) {
    const examination = await examine(subjects[at], runner, { budget, onActivity });
    verdict = examination.verdict;
    if (!isFinding(verdict, strict)) continue;
    const before = sequenceOf(subjects.slice(0, at), subjects[at]);
    const original = { ...subjects[at], earlier: before.map(({ inputs }) => inputs) };
    const failure = await shrinkable(original, examination, backend);
    const diagnosis = await diagnose(failure, backend, {
      ...options,
      calls: PATIENCE * backend.shrinkCalls,
    });
    return { ...diagnosis, original };
  }
  return verdict;
}
