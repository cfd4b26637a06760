import type { Backend } from "../executor/backend.js";
import type { Case } from "../graph/graph.js";
import { curingSwitches, localize } from "../oracles/blame.js";
import { explain } from "../oracles/explain.js";
import { shows, symptomOf } from "../oracles/symptom.js";
import type { Fault, Judgement } from "../oracles/verdict.js";
import { causeOf, isNarrow } from "./signature.js";

/** The graph of a pair that has the fault, alone. */
export const failingGraph = (subject: Case, { side }: Fault): Case => ({
  model: subject[side]!,
  inputs: subject.inputs,
});

/** A first guess at a failure's cause, for a compilation or a few. Only a few cases of each bucket are shrunk. */
export async function bucketOf(
  subject: Case,
  { verdict, faults: [fault], difference }: Judgement,
  backend: Backend,
): Promise<string> {
  if (!fault) return `${verdict} ${explain(subject, difference!)?.magnifier.op}`;
  const symptom = symptomOf(fault);
  const words = [verdict, fault.config, symptom.gist];
  if (fault.output === undefined) return words.join(" ");
  const alone = failingGraph(subject, fault);
  const fails = async (disable: readonly string[]): Promise<boolean> =>
    (await shows(alone, symptom, backend, { disable })) !== undefined;
  const passes = fault.config === backend.configs[0] ? [] : await curingSwitches(backend.switches, fails);
  words.push(...passes);
  const location = passes.some(isNarrow) ? undefined : await localize(alone, fault, backend);
  if (location && !location.hiddenByExposure)
    words.push(...causeOf(alone, symptom, { kernel: location.node }).key.flat().filter(Boolean).map(String));
  else if (location && backend.switches.length === 0) words.push(`before ${location.node.op}`);
  return words.join(" ");
}
