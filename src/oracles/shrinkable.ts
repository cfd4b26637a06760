import type { Case } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import type { Conclusion } from "./deep/conclude.js";
import { judge } from "./judge.js";
import type { Runner } from "./runner.js";
import type { Judgement } from "./verdict.js";

/**
 * Where shrinking starts. The shrinker judges a graph by its own envelopes, so a fault that took an inquiry to find
 * must first be cut out. If no excerpt has it, the whole case shrinks under the noise.
 */
export async function shrinkable(
  subject: Case,
  examination: Conclusion,
  runner: Runner,
): Promise<{ subject: Case; judgement: Judgement }> {
  if (!examination.excerpts) return { subject, judgement: examination };
  const [{ verdict, config, suspicion }] = examination.faults;
  for (const excerpt of examination.excerpts()) {
    try {
      const judgement = await judge(excerpt, runner, { byTolerance: suspicion !== undefined });
      const faults = judgement.faults.filter((fault) => fault.verdict === verdict && fault.config === config);
      if (faults.length > 0) return { subject: excerpt, judgement: { ...judgement, verdict, faults } };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  }
  return { subject, judgement: { ...examination, judgedBy: "tolerance" } };
}
