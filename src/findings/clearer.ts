// A case that both builds fail holds an old bug beside the new one. An edit may take the old one away.
import { candidateOf } from "../edits/candidate.js";
import { edited, knobsOf } from "../edits/table.js";
import { opsetsAround, underOpset } from "../edits/opsets.js";
import { type Specimen, specimenOf } from "../edits/reducer.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { isFinding } from "../oracles/verdict.js";
import type { Baseline } from "./baseline.js";
import type { Failure } from "./diagnosis.js";
import type { Investigation } from "./investigation.js";
import { type Shrinking, shrunk } from "./reduction.js";

function* editsOf(specimen: Specimen): Generator<Specimen> {
  for (const opset of opsetsAround(specimen).toReversed()) {
    const other = candidateOf(specimen, underOpset(specimen, opset));
    if (other) yield other;
  }
  for (const knob of knobsOf(specimen)) for (const value of knob.to) yield* edited(specimen, knob, value);
}

/** For a case that both builds fail in different ways: a pass without which the head fails as the baseline does. */
export async function dividingPass(small: Investigation, baseline: Baseline): Promise<string | undefined> {
  const { failure, backend, optimizedOnly } = small;
  const { kind, fault: theirs } = await baseline.standing(failure);
  const switches =
    kind === "differs" && optimizedOnly ? backend.switchesUnder(failure.fault.config, failure.options) : [];
  for (const pass of switches.slice(0, backend.shrinkCalls)) {
    const { fault } = await small.result(failure.subject, { disable: [pass] });
    if (fault && baseline.standingAmong([theirs!], fault).kind === "old") return pass;
  }
  return undefined;
}

/** An edit of the failure that the baseline passes, and that the head fails through the passes that set it apart. */
export async function whereBaselinePasses(small: Investigation, baseline: Baseline): Promise<Failure | undefined> {
  const [{ failure, backend }, specimen] = [small, specimenOf(recipeOf(small.failure.subject))];
  if (!specimen || (await baseline.standing(failure)).kind !== "differs") return undefined;
  const dividing = await dividingPass(small, baseline);
  const disable = dividing === undefined ? await small.passesOf(failure.subject) : [dividing];
  let calls = 0;
  for (const candidate of disable.length > 0 ? editsOf(specimen) : []) {
    if (calls++ > backend.shrinkCalls / 2) break;
    const subject = caseOf(candidate);
    const { fault } = await small.result(subject);
    if (!fault || !isFinding(fault.verdict) || fault.suspicion) continue;
    const isNew = (await baseline.standing({ ...failure, subject, fault })).kind === "passes";
    if (isNew && (await small.result(subject, { disable })).kind === "passes") return { ...failure, subject, fault };
  }
  return undefined;
}

/** Whether a small case is an old bug beside something that only the head gets past, such as a new operator. */
export async function shrinksToOldBug(small: Investigation, baseline: Baseline, how: Shrinking): Promise<boolean> {
  if ((await baseline.standing(small.failure)).kind !== "differs") return false;
  const { failure } = await shrunk(small, { ...how, admits: undefined });
  return (await baseline.standing(failure)).kind === "old";
}
