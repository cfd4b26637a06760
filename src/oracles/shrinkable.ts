import type { Case } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import type { Conclusion } from "./deep/conclude.js";
import { judge } from "./judge.js";
import type { Runner } from "./runner.js";
import { judgeIfValid, runsToShow, withLeastOptimized } from "./symptom.js";
import type { Judgement } from "./verdict.js";

/** The shrinker runs each of several data sets once, so the repeats that a fault needs become data sets too. */
async function withRepeats(subject: Case, { faults }: Judgement, runner: Runner): Promise<Case> {
  if (!subject.earlier?.length || faults.length === 0) return subject;
  const [{ verdict, config }] = faults;
  const settings = { configs: withLeastOptimized(runner, config), runs: runsToShow(verdict) };
  const shows = async (own: Case): Promise<boolean> =>
    (await judgeIfValid(own, runner, settings))?.faults.some((fault) => fault.verdict === verdict) ?? false;
  if (await shows(subject)) return subject;
  const repeated = { ...subject, earlier: [...subject.earlier.flatMap((set) => [set, set]), subject.inputs] };
  return (await shows(repeated)) ? repeated : subject;
}

/**
 * Where shrinking starts. The shrinker judges a graph by its own envelopes, so a fault that took an inquiry to find
 * must first be cut out. If no excerpt has it, the whole case shrinks under the noise.
 */
export async function shrinkable(
  subject: Case,
  examination: Conclusion,
  runner: Runner,
): Promise<{ subject: Case; judgement: Judgement }> {
  if (!examination.excerpts)
    return { subject: await withRepeats(subject, examination, runner), judgement: examination };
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
