// The rows of the table of edits that say how a case is written, and where its nodes stand.
import { hasWeights } from "../graph/form.js";
import { type Graph, hasOpenSide, hasSubgraphs } from "../graph/graph.js";
import type { Rng } from "../tensor/rng.js";
import { otherConditions } from "./conditions.js";
import * as files from "./file-forms.js";
import { histories, symbolicSides } from "./histories.js";
import { inMinusOne } from "./minus-one.js";
import { oldOpset, otherOpsets } from "./opsets.js";
import { branches, calls, loops } from "./places.js";
import type { Setting } from "./setting.js";
import * as inner from "./subgraph-forms.js";
import type { Row, Stage } from "./table.js";
import type { Variation } from "./variation.js";

/** A form that the shrinker takes off, by giving its setting the first of its values. */
function removable(kind: Row["kind"], stage: Stage, setting: Setting, varied?: Variation): Row {
  const takeOff: NonNullable<Row["simpler"]>[1] = (specimen) => {
    const [plain] = setting.values(specimen, {});
    return setting.valueAt(specimen, {}) === plain ? [] : setting.set(specimen, {}, plain);
  };
  return { kind, simpler: [stage, takeOff], setting, varied };
}

type Change = (graph: Graph, rng: Rng) => Graph;

/** A move for each change, where the graph is one that they apply to. */
const changing =
  (applies: (graph: Graph) => boolean, ...changes: Change[]): Variation =>
  (specimen) =>
    applies(specimen.graph)
      ? changes.map((change) => ({ rng }) => [{ ...specimen, graph: change(specimen.graph, rng) }])
      : [];

const hasConstants = ({ constants }: Graph): boolean => constants.size > 0;
const hasOpenInputs = ({ inputs }: Graph): boolean => inputs.some(hasOpenSide);
const hasInnerValues = (graph: Graph): boolean =>
  graph.nodes.length > 1 || hasConstants(graph) || graph.nodes.some(hasSubgraphs);

const form = (setting: Setting, varied?: Variation): Row => removable("form", "data", setting, varied);

const place = (setting: Setting, varied: Variation): Row => removable("place", "inside", setting, varied);
const hasInnerGraphs = ({ nodes }: Graph): boolean => nodes.some(hasSubgraphs);
const hasLoops = ({ nodes }: Graph): boolean => nodes.some(({ op }) => op === "Loop");

export const FORM_EDITS: Readonly<Record<string, Row>> = {
  branches: { kind: "place", varied: branches },
  loops: { kind: "place", varied: loops },
  calls: { kind: "place", varied: calls },
  conditions: { kind: "place", varied: otherConditions },
  innerInitializers: place(
    inner.innerInitializers,
    changing(hasInnerGraphs, (graph) => inner.withInnerInitializers(graph)),
  ),
  handedOnInputs: place(
    inner.handedOnInputs,
    changing(hasLoops, inner.withInputsHandedOn, (graph, rng) =>
      inner.withInputsHandedOn(inner.withCarriedCapture(graph, rng)),
    ),
  ),
  openPorts: place(
    inner.openPorts,
    changing(hasInnerGraphs, (graph, rng) => inner.withOpenPorts(graph, rng.pick([1, Infinity]))),
  ),
  omittedResults: place(
    inner.omittedResults,
    changing(hasInnerGraphs, (graph, rng) => {
      const spare = rng.pick(inner.spareResultsOf(graph));
      return inner.withOmittedResults(spare ? graph : inner.withCarriedCapture(graph, rng), spare);
    }),
  ),
  vectorConditions: place(
    inner.vectorConditions,
    changing(hasLoops, (graph) => inner.withLoopConditions(graph, [1])),
  ),
  capturedSequences: place(inner.capturedSequences, changing(hasInnerGraphs, inner.withCapturedSequence)),

  symbolicSides: { kind: "shape and type", varied: symbolicSides },
  histories: { kind: "form", varied: histories },
  valueInfo: form(
    files.valueInfo,
    changing(hasInnerValues, (graph) => files.withAnnotations(graph, () => true)),
  ),
  nodeNames: form(
    files.nodeNames,
    changing(({ nodes }) => nodes.length > 1, files.withSomeNodeNames, files.withSharedNodeName),
  ),
  numericNames: form(
    files.numericNames,
    changing(hasInnerValues, (graph, rng) => files.withNumericNames(graph, rng.below(3))),
  ),
  reusedNames: form(files.reusedNames, changing(hasInnerGraphs, files.withReusedNames)),
  constantNodes: form(
    files.constantNodes,
    changing(hasConstants, (graph) => files.withConstantNodes(graph, () => true)),
  ),
  literals: form(
    files.literals,
    changing(hasConstants, (graph) => files.withLiterals(files.withConstantNodes(graph, () => true))),
  ),
  initializerInputs: form(
    files.initializerInputs,
    changing(hasConstants, (graph) => files.withListedInitializers(graph, () => true)),
  ),
  initializerOutputs: form(
    files.initializerOutputs,
    changing(hasConstants, (graph, rng) => files.withInitializerOutput(graph, rng.pick([...graph.constants.keys()]))),
  ),
  minusOne: form(files.minusOne, (specimen) => (hasOpenInputs(specimen.graph) ? [() => inMinusOne(specimen)] : [])),
  unnamedSides: form(files.unnamedSides, changing(hasOpenInputs, files.withUnnamedSides)),
  externalData: form(files.externalData, changing(hasWeights, files.withExternalData)),
  oldOpset: removable("form", "form", oldOpset, otherOpsets),
};
