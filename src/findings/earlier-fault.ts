// A wrong shape or index makes the next node throw or compute nonsense. Such a failure only follows from an earlier fault.
import type { Backend } from "../executor/backend.js";
import { innerPortOf } from "../graph/declared.js";
import { pruned } from "../graph/edit.js";
import { type Case, type Node, type Port } from "../graph/graph.js";
import { analyze } from "../oracles/envelopes.js";
import { caseOf, type Recipe, recipeOf } from "../oracles/recipe.js";
import { candidatesOf, specimenOf } from "../oracles/shrink/shrink.js";
import { dropLastNodes, inlineBranches } from "../oracles/shrink/structure.js";
import { inlineRounds } from "../oracles/shrink/subgraphs.js";
import { stopFor } from "../oracles/stages.js";
import { judgeIfValid, sameSymptom, shows, symptomOf, withLeastOptimized } from "../oracles/symptom.js";
import { isFinding } from "../oracles/verdict.js";
import type { Suspect } from "./diagnosis.js";

/** Every start of a graph of so many nodes is tried. A larger one is mostly one fused pattern and what trips over it. */
const FEW_NODES = 8;
const LAST_NODES = 2;

/** A way to look at the outputs of a graph. */
type Reading = (subject: Case) => Case;

const asValues: Reading = (subject) => subject;

/** A compiler that infers a wrong shape for a right value folds that shape into this result. */
const asShapes: Reading = ({ model, ...rest }) => {
  const reads = model.outputs.map(({ name, shape }) => ({ name, read: `${name}_shape`, rank: shape?.length ?? "" }));
  const nodes = reads.map(({ name, read }): Node => ({ op: "Shape", inputs: [name], outputs: [read], attrs: {} }));
  const outputs = reads.map(({ read, rank }): Port => ({ name: read, dtype: "int64", shape: [rank] }));
  return { ...rest, model: { ...model, nodes: [...model.nodes, ...nodes], outputs } };
};

/** It folds none that has a symbolic side. */
const asFixedShapes: Reading = ({ model, inputs }) => {
  const ports = model.inputs.map((port) => ({ ...port, shape: inputs.get(port.name)!.shape }));
  return asShapes({ model: { ...model, inputs: ports }, inputs });
};

export interface EarlierFault extends Suspect {
  /** The values that are wrong, and how they are read. */
  readonly names: readonly string[];
  readonly reading: Reading;
}

/** Another fault than the suspect's, that the first nodes of a small graph have by themselves. */
export async function earlierFaultIn(
  small: Recipe,
  suspect: Suspect,
  backend: Backend,
): Promise<EarlierFault | undefined> {
  const [specimen, { length }] = [specimenOf(small), small.graph.nodes];
  const prefixes = [...(specimen ? candidatesOf(specimen, dropLastNodes) : [])].filter(
    ({ graph }) => length <= FEW_NODES || graph.nodes.length >= length - LAST_NODES,
  );
  const { verdict, config, place } = suspect.fault;
  // What a compilation fails of can't be a wrong value, which takes a run to see.
  const settings = { options: suspect.options, runs: 4, until: stopFor(place) };
  const looks: [Reading, string][] = [[asValues, config]];
  if (verdict === "error" && !settings.until) looks.push([asShapes, backend.configs.at(-1)!]);
  for (const [reading, own] of looks) {
    for (const prefix of prefixes) {
      const [subject, configs] = [reading(caseOf(prefix)), withLeastOptimized(backend, own)];
      const [fault] = (await judgeIfValid(subject, backend, { ...settings, configs }))?.faults ?? [];
      if (!fault || !isFinding(fault.verdict)) continue;
      const at = subject.model.outputs.findIndex(({ name }) => name === fault.output);
      const names = prefix.graph.outputs.filter((_, place) => at < 0 || place === at).map(({ name }) => name);
      const isOwn = at < 0 && sameSymptom(symptomOf(fault, backend), symptomOf(suspect.fault, backend));
      if (!isOwn) return { ...suspect, subject, fault, names, reading };
    }
  }
  return undefined;
}

/** A value inside a subgraph can be made an output only once that subgraph is inlined. */
function withValuesOutside(subject: Case, names: readonly string[]): Case {
  const holds = (nodes: readonly Node[]): boolean =>
    nodes.some(({ outputs }) => outputs.some((name) => names.includes(name)));
  const specimen = !holds(subject.model.nodes) && specimenOf(recipeOf(subject));
  if (!specimen) return subject;
  for (const reducer of [inlineBranches, inlineRounds])
    for (const inlined of candidatesOf(specimen, reducer)) if (holds(inlined.graph.nodes)) return caseOf(inlined);
  return subject;
}

/** That fault as the original graph has it, at the same values. If it has none there, shrinking brought it in. */
export async function inOriginal(
  { names, reading, fault: earlier }: EarlierFault,
  original: Suspect,
  backend: Backend,
): Promise<Suspect | undefined> {
  const opened = withValuesOutside(original.subject, names);
  const { model, inputs } = opened;
  const { envelopes } = analyze(model, inputs);
  const outputs = names.flatMap((name) => (envelopes.has(name) ? innerPortOf(opened, name, envelopes.get(name)!) : []));
  const prefix = pruned({ ...model, outputs });
  if (outputs.length === 0 || prefix.nodes.length === model.nodes.length) return undefined;
  const settings = { configs: withLeastOptimized(backend, earlier.config), options: original.options };
  for (const own of reading === asShapes ? [asShapes, asFixedShapes] : [reading]) {
    const subject = own({ ...opened, model: prefix });
    // A wrong shape derails whatever reads it, though shrinking may have made it show in another way.
    const fault =
      (await shows(subject, symptomOf(earlier, backend), backend, { options: original.options })) ??
      (await judgeIfValid(subject, backend, settings))?.faults.find(({ verdict }) => verdict === "wrong-type");
    if (fault) return { ...original, subject, fault };
  }
  return undefined;
}
