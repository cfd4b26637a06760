// The stage of triage that makes a failure small: its graph, and the options that it needs.
import { shrink } from "../edits/shrink.js";
import { chunksOf } from "../edits/reducer.js";
import { tidyNames } from "../edits/structure.js";
import type { Stage } from "../edits/table.js";
import { isPassList, listedPasses, withPassesKept } from "../executor/pass-lists.js";
import { withConstantsFed } from "../graph/edit.js";
import type { Case } from "../graph/graph.js";
import { analyze } from "../oracles/envelopes.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import type { Fault } from "../oracles/verdict.js";
import { isBounded } from "../tensor/envelope.js";
import { isLong } from "../tensor/shape.js";
import type { Failure } from "./diagnosis.js";
import type { Investigation, Variation } from "./investigation.js";
import { exactOptions } from "./lossy.js";

export interface Shrinking {
  /** The budget counts compilations, not seconds, so that a seed gives the same findings on any machine. */
  readonly calls: number;
  readonly until?: Stage;
  /** What a smaller case must pass under, as the failure does. */
  readonly cures?: readonly Variation[];
  /** Whether a smaller case that fails may be taken. */
  readonly admits?: (candidate: Failure) => Promise<boolean>;
  readonly interrupted?: () => boolean;
  /** Sees each case that is the smallest so far. */
  readonly onProgress?: (best: Failure) => void;
}

/** Whether a wrong value is off by more than a hundredth. */
function isGlaring({ witness }: Fault): boolean {
  if (!witness) return false;
  const actual = Number(witness.actual);
  return ![witness.lo, witness.hi].some((bound) => Math.abs(actual - Number(bound)) <= Math.abs(actual) / 100);
}

function traitsOf({ model, inputs, earlier = [] }: Case): Record<"isEmpty" | "isUnbounded" | "isLong", boolean> {
  const values = [inputs, ...earlier].flatMap((set) => [...analyze(model, set).envelopes.values()]);
  return {
    isEmpty: values.some(({ lo }) => lo.length === 0),
    isUnbounded: values.some((value) => !isBounded(value)),
    isLong: values.some(({ shape }) => shape.some(isLong)),
  };
}

/** Only the graph. It never becomes less like a real model's, nor its error more like rounding. */
export async function smallerGraph(investigation: Investigation, how: Shrinking): Promise<Investigation> {
  const { calls, cures = [], admits, interrupted, onProgress, until } = how;
  const budget = calls * investigation.attempts * (1 + cures.length / 2) * (investigation.isDeadly ? 1.5 : 1);
  let [best, had] = [investigation.failure, traitsOf(investigation.failure.subject)];
  investigation.spent = 0;
  await shrink(recipeOf(best.subject), {
    until,
    goesOn: () => investigation.spent < budget && !interrupted?.(),
    async fails(candidate) {
      const [subject, has] = [caseOf(candidate), traitsOf(caseOf(candidate))];
      if ((has.isEmpty && !had.isEmpty) || (has.isUnbounded && !had.isUnbounded)) return false;
      const { deaths } = investigation.backend.host;
      const fault = await investigation.shown(subject);
      // It has come to crash in another configuration too, which is another bug.
      if (!investigation.isDeadly && investigation.backend.host.deaths > deaths) return false;
      // At its threshold, a long sum lacks only one term.
      const mayFade = has.isLong || subject.model.nodes.length < best.subject.model.nodes.length;
      if (!fault || (!mayFade && isGlaring(best.fault) && !isGlaring(fault))) return false;
      for (const cure of cures) if (await investigation.shown(subject, cure)) return false;
      if (admits && !(await admits({ ...best, subject, fault }))) return false;
      [best, had] = [{ ...best, subject, fault }, has];
      onProgress?.(best);
      return true;
    },
  });
  return investigation.about(best);
}

/** Without each listed pass in whose absence it still fails. */
async function withFewestPasses(investigation: Investigation, { subject, options }: Failure): Promise<BackendOptions> {
  const { backend, symptom } = investigation;
  const listed = listedPasses(options, backend.greeting);
  const without = (gone: readonly string[]): BackendOptions =>
    withPassesKept(options, backend.greeting, (pass) => !gone.includes(pass));
  const spare = listed.length > 1 ? listed.filter((pass) => pass !== symptom.place?.pass) : [];
  let gone: string[] = [];
  for (const chunk of chunksOf(spare)) {
    const more = [...new Set([...gone, ...chunk])];
    const isWorthTrying = more.length > gone.length && more.length < listed.length;
    if (isWorthTrying && (await investigation.shown(subject, { options: without(more) }))) gone = more;
  }
  return without(gone);
}

const optionsWithout = (options: BackendOptions, gone: readonly string[]): BackendOptions =>
  Object.fromEntries(Object.entries(options).filter(([key]) => !gone.includes(key)));

/** Without each option in whose absence it fails in just the same way. */
async function withFewestOptions(investigation: Investigation): Promise<Investigation> {
  const { failure } = investigation;
  let { options } = failure;
  const keys = Object.keys(options);
  // Mostly none is needed, and a slow compiler is spared a compilation for each.
  for (const gone of [...(keys.length > 2 ? [keys] : []), ...keys.map((key) => [key])]) {
    if (!gone.every((key) => key in options)) continue;
    const fewer = optionsWithout(options, gone);
    const fault = await investigation.shown(failure.subject, { options: fewer });
    // Without an option that makes the backend exact, a wrong value may be another one.
    const exact = exactOptions(investigation.backend);
    const isExact = gone.some((key) => exact[key] === options[key]) && investigation.attempts === 1;
    if (fault && (!isExact || fault.witness?.actual === failure.fault.witness?.actual)) options = fewer;
  }
  options = await withFewestPasses(investigation, { ...failure, options });
  return investigation.about({ options });
}

/** An option may be needed only because it hides that an operand is constant. Feeding the operand says that plainly. */
async function withOperandsFed(investigation: Investigation): Promise<Investigation> {
  const { failure, backend } = investigation;
  const keys = Object.keys(failure.options).filter((key) => !isPassList(key, backend.greeting));
  const subject = withConstantsFed(failure.subject, backend.greeting.dtypes);
  for (const key of subject.inputs.size > failure.subject.inputs.size ? keys : []) {
    const options = optionsWithout(failure.options, [key]);
    const fault = await investigation.shown(subject, { options });
    // Feeding them may also bring in another bug, which needs no option and is off by another amount.
    if (fault && fault.witness?.actual === failure.fault.witness?.actual)
      return investigation.about({ subject, fault, options });
  }
  return investigation;
}

/** The graph and the options. */
export async function shrunk(given: Investigation, how: Shrinking): Promise<Investigation> {
  const ifAdmitted = async (old: Investigation, next: Investigation): Promise<Investigation> =>
    ((await how.admits?.(next.failure)) ?? true) ? next : old;
  const start = await ifAdmitted(given, await withOperandsFed(await withFewestOptions(given)));
  const small = await smallerGraph(start, how);
  return ifAdmitted(small, await withFewestOptions(small));
}

/** A message may have a name in it where we can't tell, so the case is run again. */
export async function withTidyNames(investigation: Investigation): Promise<Investigation> {
  const subject = caseOf(tidyNames(recipeOf(investigation.failure.subject)));
  const fault = await investigation.shown(subject);
  return fault ? investigation.about({ subject, fault }) : investigation;
}
