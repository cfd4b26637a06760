import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { examine } from "../oracles/check.js";
import { isFinding, type Verdict } from "../oracles/verdict.js";
import type { Diagnosis, TriageOptions } from "./diagnosis.js";
import { diagnose } from "./triage.js";

/** Someone who asks for one case to be minimized can wait longer than a campaign. */
const PATIENCE = 6;

/** The diagnosis of the first case that fails, or else the verdict that there is nothing to minimize. */
export async function minimizeFirst(
  subjects: readonly Case[],
  backend: Backend,
  strict: boolean,
  options: Omit<TriageOptions, "calls"> = {},
): Promise<Diagnosis | Verdict> {
  let verdict: Verdict = "ok";
  for (const original of subjects) {
    const judgement = await examine(original, backend);
    verdict = judgement.verdict;
    if (!isFinding(verdict, strict)) continue;
    const diagnosis = await diagnose({ subject: judgement.subject, judgement }, backend, {
      ...options,
      calls: PATIENCE * backend.shrinkCalls,
    });
    return { ...diagnosis, original };
  }
  return verdict;
}
