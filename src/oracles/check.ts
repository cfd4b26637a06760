import type { Case } from "../graph/graph.js";
import { examine as examineWhole } from "./examine.js";
import type { Runner } from "./runner.js";
import { shrinkable } from "./shrinkable.js";
import type { Judgement } from "./verdict.js";

/** Judges a case, and gives the part of it that its faults speak of. */
export async function examine(given: Case, runner: Runner): Promise<Judgement & { subject: Case }> {
  const { subject, judgement } = await shrinkable(given, await examineWhole(given, runner), runner);
  return { ...judgement, subject };
}
