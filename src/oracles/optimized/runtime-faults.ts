// A deep model's envelopes are blind, so an inquiry runs it and the optimizer's result. That runtime may be wrong too.
import type { Case } from "../../graph/graph.js";
import type { Conclusion } from "../deep/conclude.js";
import { type Runner, UNOPTIMIZED } from "../runner.js";
import { shrinkable } from "../shrinkable.js";
import type { Judgement } from "../verdict.js";

/** `whole` is what was known before the inquiry. A fault counts as proved only if envelopes alone show it in an excerpt. */
export async function withoutRuntimeFaults(
  conclusion: Conclusion,
  whole: Judgement,
  subject: Case,
  runner: Runner,
): Promise<Conclusion> {
  const [fault] = conclusion.faults;
  if (!fault) return conclusion;
  if (fault.config === UNOPTIMIZED) {
    const reason = `the runtime gets the model wrong as it is given: ${fault.message}`;
    return { ...whole, verdict: whole.verdict === "ok" ? "ok" : "inconclusive", proofs: [], reason };
  }
  return { ...conclusion, judgedBy: (await shrinkable(subject, conclusion, runner)).judgement.judgedBy };
}
