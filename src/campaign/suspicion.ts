import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { examine } from "../oracles/examine.js";
import { type BackendOptions, withSettings } from "../oracles/runner.js";
import { shrinkable } from "../oracles/shrinkable.js";
import type { Judgement, RunName } from "../oracles/verdict.js";

export interface CloserLook {
  readonly models: number;
  /** The nodes that are proved to be at fault, as a case of their own. */
  readonly proved?: { readonly subject: Case; readonly judgement: Judgement };
  /** What is suspected otherwise. */
  readonly doubt?: string;
}

/** Two runs differ where the envelopes are too wide to tell, so the case is examined as a real model is. */
export async function closerLook(
  subject: Case,
  backend: Backend,
  options: BackendOptions,
  runs: readonly RunName[],
): Promise<CloserLook> {
  const runner = withSettings(backend, { options }, [
    ...new Set([backend.configs[0], ...runs.map(({ config }) => config)]),
  ]);
  const examination = await examine(subject, runner, { isDerived: true });
  const { faults, excerpts, models } = examination;
  const cutOut = excerpts && (await shrinkable(subject, examination, runner));
  return cutOut?.judgement.judgedBy === "envelope" ? { models, proved: cutOut } : { models, doubt: faults[0]?.message };
}
