// The stage of triage that makes a failure small: its graph, and the options that it needs.
import type { Backend } from "../executor/backend.js";
import { isPassList, listedPasses, withPassesKept } from "../executor/pass-lists.js";
import { withConstantsFed } from "../graph/edit.js";
import { caseOf, type Recipe, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import { chunksOf } from "../oracles/shrink/reducer.js";
import { shrink } from "../oracles/shrink/shrink.js";
import { tidyNames } from "../oracles/shrink/structure.js";
import type { Suspect, TriageOptions } from "./diagnosis.js";
import { earlierFaultIn, inOriginal } from "./earlier-fault.js";
import type { Finding } from "./finding.js";
import { Investigation } from "./investigation.js";
import { exactOptions, type Lossiness, lossinessOf } from "./lossy.js";
import { sameBugAs } from "./same-bug.js";

const MOST_ATTEMPTS = 12;

export interface Reduction {
  /** The smallest that was found, and how it fails. */
  readonly investigation: Investigation;
  readonly shrunk: boolean;
  /** How often the failure repeated before it was shrunk, unless it always did. */
  readonly unsteady?: Finding["flaky"];
  readonly lossiness?: Lossiness;
  /** The fault of the original case from which this failure follows. */
  readonly earlier?: Suspect;
}

export interface Reducing extends TriageOptions {
  /** The generator made the case, so its names mean nothing. */
  readonly isGenerated: boolean;
  /** Give up where a process with filled memory would do better. */
  readonly mayGiveUp: boolean;
}

async function smallest(
  investigation: Investigation,
  { calls, interrupted, onProgress }: TriageOptions,
  lossiness?: Lossiness,
  isTainted?: (candidate: Recipe) => Promise<unknown>,
): Promise<Recipe> {
  const { faultOf, checks } = await sameBugAs(investigation, lossiness);
  const budget = calls * investigation.attempts * (1 + checks / 2) * (investigation.isDeadly ? 1.5 : 1);
  investigation.spent = 0;
  return shrink(recipeOf(investigation.suspect.subject), {
    async fails(candidate) {
      const subject = caseOf(candidate);
      const fault = !(await isTainted?.(candidate)) && (await faultOf(subject));
      if (fault) onProgress?.(candidate, { ...investigation.suspect, subject, fault });
      return Boolean(fault);
    },
    goesOn: () => investigation.spent < budget && !interrupted?.(),
  });
}

/** Without each listed pass in whose absence it still fails. */
async function withFewestPasses(investigation: Investigation, { subject, options }: Suspect): Promise<BackendOptions> {
  const { backend, symptom, brief: timeoutSeconds } = investigation;
  const listed = listedPasses(options, backend.greeting);
  const without = (gone: readonly string[]): BackendOptions =>
    withPassesKept(options, backend.greeting, (pass) => !gone.includes(pass));
  const spare = listed.length > 1 ? listed.filter((pass) => pass !== symptom.place?.pass) : [];
  let gone: string[] = [];
  for (const chunk of chunksOf(spare)) {
    const more = [...new Set([...gone, ...chunk])];
    const isWorthTrying = more.length > gone.length && more.length < listed.length;
    if (isWorthTrying && (await investigation.shown(subject, { options: without(more), timeoutSeconds }))) gone = more;
  }
  return without(gone);
}

const optionsWithout = (options: BackendOptions, gone: readonly string[]): BackendOptions =>
  Object.fromEntries(Object.entries(options).filter(([key]) => !gone.includes(key)));

/** Without each option in whose absence it fails in just the same way. */
async function withFewestOptions(investigation: Investigation, suspect: Suspect): Promise<Investigation> {
  let { options } = suspect;
  const keys = Object.keys(options);
  // Mostly none is needed, and a slow compiler is spared a compilation for each.
  for (const gone of [...(keys.length > 2 ? [keys] : []), ...keys.map((key) => [key])]) {
    if (!gone.every((key) => key in options)) continue;
    const fewer = optionsWithout(options, gone);
    const fault = await investigation.shown(suspect.subject, { options: fewer, timeoutSeconds: investigation.brief });
    // Without an option that makes the backend exact, a wrong value may be another one.
    const exact = exactOptions(investigation.backend);
    const isExact = gone.some((key) => exact[key] === options[key]) && investigation.attempts === 1;
    if (fault && (!isExact || fault.witness?.actual === suspect.fault.witness?.actual)) options = fewer;
  }
  options = await withFewestPasses(investigation, { ...suspect, options });
  return investigation.about({ ...suspect, options });
}

/** An option may be needed only because it hides that an operand is constant. Feeding the operand says that plainly. */
async function withOperandsFed(investigation: Investigation): Promise<Investigation> {
  const { suspect, backend, brief: timeoutSeconds } = investigation;
  const keys = Object.keys(suspect.options).filter((key) => !isPassList(key, backend.greeting));
  const subject = withConstantsFed(suspect.subject, backend.greeting.dtypes);
  for (const key of subject.inputs.size > suspect.subject.inputs.size ? keys : []) {
    const options = optionsWithout(suspect.options, [key]);
    const fault = await investigation.shown(subject, { options, timeoutSeconds });
    // Feeding them may also bring in another bug, which needs no option and is off by another amount.
    if (fault && fault.witness?.actual === suspect.fault.witness?.actual)
      return investigation.about({ ...suspect, subject, fault, options });
  }
  return investigation;
}

/** Gives nothing when it gives up. */
export async function reduced(given: Suspect, backend: Backend, how: Reducing): Promise<Reduction | undefined> {
  const steadied = new Investigation(backend, given);
  const unsteady = await steadied.flakiness(given.subject);
  const mayGiveUp = how.mayGiveUp && given.fault.verdict === "wrong-result";
  if (unsteady && mayGiveUp) return undefined;
  let lossiness = unsteady ? undefined : await lossinessOf(given, backend);
  if (unsteady?.failures) steadied.attempts = Math.min(MOST_ATTEMPTS, Math.ceil(4 / unsteady.rate));
  const asItIs = { investigation: steadied, shrunk: false, unsteady, lossiness };
  if (unsteady?.failures === 0 || how.calls === 0) return asItIs;

  const investigation = await withOperandsFed(await withFewestOptions(steadied, given));
  const { suspect } = investigation;
  // Where two options were lossy at once, neither was a cure until the other was dropped.
  const hasFewerOptions = Object.keys(suspect.options).length < Object.keys(given.options).length;
  if (!unsteady && hasFewerOptions) lossiness ??= await lossinessOf(suspect, backend);
  let best = await smallest(investigation, how, lossiness);
  const seen = await earlierFaultIn(best, suspect, backend);
  const earlier = seen && (await inOriginal(seen, given, backend));
  if (earlier && how.isGenerated) return { ...asItIs, earlier };
  // Shrinking seldom brings in another fault or makes the failure lossy, so only then is each step checked for that.
  const isLossy = async (candidate: Recipe): Promise<unknown> =>
    !lossiness && !unsteady && lossinessOf({ ...suspect, subject: caseOf(candidate) }, backend);
  const isTainted =
    seen && !earlier
      ? (candidate: Recipe) => earlierFaultIn(candidate, suspect, backend)
      : (await isLossy(best))
        ? isLossy
        : undefined;
  if (isTainted && !how.interrupted?.()) best = await smallest(investigation, how, lossiness, isTainted);

  const tidy = how.isGenerated && caseOf(tidyNames(best));
  // A message may have a name in it where we can't tell.
  const subject =
    tidy && (investigation.symptom.verdict !== "error" || (await investigation.shown(tidy))) ? tidy : caseOf(best);
  // What reads uninitialized memory may have seemed steady so far, or need other nodes just to dirty it.
  const needsCompany =
    !suspect.byTolerance && subject.model[investigation.optimizedOnly ? "outputs" : "nodes"].length > 2;
  if (mayGiveUp && !how.interrupted?.() && (needsCompany || (await investigation.flakiness(subject)))) return undefined;
  // It may be less steady than it seemed, as where a memory pool escapes the filling.
  const fault = await investigation.shown(subject, { attempts: MOST_ATTEMPTS });
  if (!fault) return asItIs;
  return {
    ...asItIs,
    lossiness,
    shrunk: true,
    investigation: await withFewestOptions(investigation, { ...suspect, subject, fault }),
  };
}
