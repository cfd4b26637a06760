// A wrong shape or index makes the next node throw or compute nonsense. Such a failure only follows from an earlier fault.
import type { Backend } from "../executor/backend.js";
import { innerPortOf } from "../graph/declared.js";
import { pruned } from "../graph/edit.js";
import { analyze } from "../oracles/envelopes.js";
import { caseOf, type Recipe } from "../oracles/recipe.js";
import { candidatesOf, specimenOf } from "../oracles/shrink/shrink.js";
import { dropLastNodes } from "../oracles/shrink/structure.js";
import { stopFor } from "../oracles/stages.js";
import { judgeIfValid, sameSymptom, shows, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { isFinding } from "../oracles/verdict.js";
import type { Suspect } from "./diagnosis.js";

const MOST_NODES = 6;

/** Another fault than the suspect's, that the first nodes of a small graph have by themselves. */
export async function earlierFaultIn(small: Recipe, suspect: Suspect, backend: Backend): Promise<Suspect | undefined> {
  const specimen = small.graph.nodes.length <= MOST_NODES ? specimenOf(small) : undefined;
  const { config, place } = suspect.fault;
  // What a compilation fails of can't be a wrong value, which takes a run to see.
  const settings = {
    configs: withLeastOptimized(backend, config),
    options: suspect.options,
    runs: 4,
    until: stopFor(place),
  };
  for (const prefix of specimen ? candidatesOf(specimen, dropLastNodes) : []) {
    const [fault] = (await judgeIfValid(caseOf(prefix), backend, settings))?.faults ?? [];
    if (!fault || !isFinding(fault.verdict)) continue;
    const isOwn =
      fault.output === undefined && sameSymptom(symptomOf(fault, backend), symptomOf(suspect.fault, backend));
    if (!isOwn) return { ...suspect, subject: caseOf(prefix), fault };
  }
  return undefined;
}

/** That fault as the original graph has it, at the same values. If it has none there, shrinking brought it in. */
export async function inOriginal(earlier: Suspect, original: Suspect, backend: Backend): Promise<Suspect | undefined> {
  const { model, inputs } = original.subject;
  const { envelopes } = analyze(model, inputs);
  const names = earlier.fault.output ?? earlier.subject.model.outputs.map(({ name }) => name);
  const outputs = [names]
    .flat()
    .flatMap((name) => (envelopes.has(name) ? innerPortOf(original.subject, name, envelopes.get(name)!) : []));
  const subject = { ...original.subject, model: pruned({ ...model, outputs }) };
  if (outputs.length === 0 || subject.model.nodes.length === model.nodes.length) return undefined;
  const fault = await shows(subject, symptomOf(earlier.fault, backend), backend, { options: original.options });
  return fault && { ...original, subject, fault };
}
