import type { Backend } from "../executor/backend.js";
import { optionsText } from "../executor/options.js";
import { pruned } from "../graph/edit.js";
import { type Case, upTo } from "../graph/graph.js";
import { curingSwitches, localize } from "../oracles/blame.js";
import { firstFailingNode } from "../oracles/cut-out.js";
import { analyze } from "../oracles/envelopes.js";
import { explain } from "../oracles/explain.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import { hasLongSide, shortened } from "../oracles/shrink/long-sides.js";
import { specimenOf } from "../oracles/shrink/shrink.js";
import { stopFor } from "../oracles/stages.js";
import { symptomOf } from "../oracles/symptom.js";
import type { Fault, Judgement } from "../oracles/verdict.js";
import { isLong } from "../tensor/shape.js";
import { causeOf } from "./cause.js";
import type { Suspect } from "./diagnosis.js";
import { Investigation } from "./investigation.js";
import { lossinessOf } from "./lossy.js";
import { longSideNames } from "./threshold.js";

/** The graph of a pair that has the fault, alone. */
export const failingGraph = (subject: Case, { side, dataSet }: Fault): Case =>
  upTo({ model: subject[side]!, inputs: subject.inputs, earlier: subject.earlier }, dataSet);

/** Most failures need no earlier run, and all that follows is cheaper without. */
export async function withoutHistory(suspect: Suspect, backend: Backend): Promise<Suspect> {
  if (!suspect.subject.earlier?.length) return suspect;
  const subject = { ...suspect.subject, earlier: undefined };
  const investigation = new Investigation(backend, suspect);
  const fault = await investigation.shown(subject, { timeoutSeconds: investigation.brief });
  return fault ? { ...suspect, subject, fault } : suspect;
}

/** The suspect with all its sides short, if it then still fails. */
async function whenShort(suspect: Suspect, backend: Backend): Promise<Suspect | undefined> {
  const { model, inputs } = suspect.subject;
  if (![...inputs.values(), ...model.constants.values()].some(({ shape }) => shape.some(isLong))) return suspect;
  const specimen = specimenOf(recipeOf(suspect.subject));
  const short = specimen && shortened(specimen);
  if (!short || hasLongSide(short)) return undefined;
  const [subject, investigation] = [caseOf(short), new Investigation(backend, suspect)];
  const fault = await investigation.shown(subject, { timeoutSeconds: investigation.brief });
  return fault && { ...suspect, subject, fault };
}

/** The passes that cure a failure, and its first wrong node. */
async function placeOf(
  suspect: Suspect,
  investigation: Investigation,
  backend: Backend,
  needsSize: boolean,
): Promise<string[]> {
  const [{ subject, fault, options }, { greeting }] = [suspect, backend];
  const fails = async (disable: readonly string[]): Promise<boolean> =>
    (await investigation.shown(subject, { disable })) !== undefined;
  const passes =
    fault.config === backend.configs[0]
      ? []
      : await curingSwitches(backend.switchesUnder(fault.config, options), fails);
  const narrow = passes.find((pass) => greeting.narrowSwitches.includes(pass));
  const location = narrow ? undefined : await localize(subject, fault, backend, { options });
  // A rare fault of a pass would otherwise wait behind all the hits of a common one.
  if (narrow && fault.output !== undefined) {
    const outputs = subject.model.outputs.filter(({ name }) => name === fault.output);
    const own = { ...subject, model: pruned({ ...subject.model, outputs }) };
    return [...passes, ...causeOf({ subject: own, symptom: investigation.symptom, pass: narrow }, greeting).traits!];
  }
  if (!location) return passes;
  if (location.hiddenByExposure) return backend.switches.length === 0 ? [`before ${location.node.op}`] : passes;
  if (needsSize) {
    const { envelopes } = analyze(subject.model, subject.inputs, { profile: backend.profileUnder(options) });
    return [...passes, location.node.op, ...longSideNames(location.node, (name) => envelopes.get(name)?.shape)];
  }
  const { ops = [], traits = [] } = causeOf(
    { subject, symptom: investigation.symptom, kernel: location.node },
    greeting,
  );
  return [...passes, ...ops, ...traits];
}

/** An error at a known place of the compilation. Its message and stack are all its cause, so shrinking tells no more. */
export const isPlain = ({ verdict, place }: Fault): boolean => verdict === "error" && stopFor(place) !== undefined;

/** A first guess at a failure's cause, for a compilation or a few. Only a few cases of each bucket are shrunk. */
export async function bucketOf(
  subject: Case,
  { verdict, faults: [fault], difference }: Judgement,
  backend: Backend,
  options: BackendOptions = backend.set,
): Promise<string> {
  if (!fault) return `${verdict} ${explain(subject, difference!)?.magnifier.op}`;
  if (isPlain(fault)) {
    const { gist, frames = [], place } = symptomOf(fault, backend);
    return [verdict, place!.stage, gist, ...frames, place!.pass ?? ""].join(" ").trim().slice(0, 2000);
  }
  const whole = await withoutHistory(
    { subject: failingGraph(subject, fault), fault, options, byTolerance: false },
    backend,
  );
  // A fault that needs a size would otherwise wait behind all the hits of a small one in the same operator.
  const short = await whenShort(whole, backend);
  const suspect = short ?? whole;
  const lossiness = await lossinessOf(suspect, backend);
  if (lossiness) return `${verdict} lossy ${optionsText(lossiness.cure)}`;
  const investigation = new Investigation(backend, suspect);
  const { gist, frames = [] } = investigation.symptom;
  const words = [verdict, fault.config, gist, ...frames];
  if (fault.place?.pass) words.push(`in ${fault.place.pass}`);
  if (suspect.subject.earlier?.length) words.push("after other runs");
  if (!short) words.push("large");
  // Many passes can leave a graph broken, and whatever meets it next complains in the same words.
  const isAftermath = verdict === "error" && investigation.optimizedOnly && !fault.place?.pass;
  if (fault.output !== undefined || isAftermath)
    words.push(...(await placeOf(suspect, investigation, backend, !short)));
  const last =
    isAftermath && backend.switches.length === 0
      ? await firstFailingNode(suspect.subject, (prefix) => investigation.shown(prefix))
      : await investigation.fatalNode(suspect.subject);
  if (last) words.push(`at ${last.op}`);
  return words.join(" ").slice(0, 2000);
}
