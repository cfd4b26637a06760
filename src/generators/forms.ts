// Draws how each graph of a case is written, apart from what it computes.
import * as files from "../edits/file-forms.js";
import { withMinusOne } from "../edits/minus-one.js";
import * as inner from "../edits/subgraph-forms.js";
import { type Case, dataSetsOf, type Graph, hasOpenSide, hasSubgraphs } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import type { Rng } from "../tensor/rng.js";
import { declaredOn } from "./declaring.js";
import { takesForm } from "./form-support.js";
import { takesBlocks } from "./graph.js";
import { type CaseSpace, refusedTypes } from "./space.js";

/** Puts a form on a graph, or gives nothing. */
type Former = (graph: Graph, rng: Rng, space: CaseSpace, subject: Case) => Graph | undefined;

const withConstantNodes: Former = (graph, rng, space) => {
  // They would exceed the nodes and operators that were asked for.
  if (space.ops || !takesBlocks(space)) return undefined;
  const signature = signatureOf("Constant", graph.opset);
  const [refused, keepsWeights] = [signature ? refusedTypes(space.support, signature) : [], rng.chance(0.5)];
  const own = files.withConstantNodes(
    graph,
    ({ dtype, shape }) => !refused.includes(dtype) && !(keepsWeights && shape.length > 1),
  );
  // The exporter that keeps its weights as initializers writes the rest as plain numbers.
  return keepsWeights ? files.withLiterals(own) : own;
};

const withInitializerOutput: Former = (graph, rng, { support }) => {
  const fitting = [...graph.constants].filter(([, { dtype }]) => support.dtypes.includes(dtype));
  return fitting.length > 0 ? files.withInitializerOutput(graph, rng.pick(fitting)[0]) : undefined;
};

const withListedInitializers: Former = (graph, rng, { support }) => {
  const share = rng.pick([1, 0.5]);
  return files.withListedInitializers(
    graph,
    (name) => support.dtypes.includes(graph.constants.get(name)!.dtype) && rng.chance(share),
  );
};

const withAnnotations: Former = (graph, rng, space, subject) => {
  const [share, withWeights] = [rng.pick([1, 1, 0.5]), rng.chance(0.3)];
  const marked = files.withAnnotations(
    graph,
    (name, { constants }) => (withWeights || !constants.has(name)) && rng.chance(share),
  );
  return declaredOn(marked, [...new Set(dataSetsOf(subject))], space.support);
};

const withUnnamedSides: Former = (graph, rng, _, { inputs }) =>
  graph.inputs.some(hasOpenSide)
    ? (rng.chance(0.7) && withMinusOne(graph, inputs)) || files.withUnnamedSides(graph)
    : undefined;

const withNodeNames: Former = (graph, rng) =>
  rng.chance(0.7)
    ? files.withNodeNames(graph, rng.pick(files.NAMINGS))
    : rng.chance(0.75)
      ? files.withSomeNodeNames(graph, rng)
      : files.withSharedNodeName(graph);

const ofSubgraphs =
  (change: (graph: Graph, rng: Rng) => Graph): Former =>
  (graph, rng) =>
    graph.nodes.some(hasSubgraphs) ? change(graph, rng) : undefined;

/** Exporters mostly leave them open in a model with symbolic sides, and now and then in any. */
const withOpenPorts = (graph: Graph, rng: Rng): Graph =>
  graph.inputs.some(hasOpenSide) || rng.chance(0.3) ? inner.withOpenPorts(graph, rng.pick([1, Infinity])) : graph;

/** Each with its share of the graphs, in the order in which they are put on. */
const FORMS: readonly (readonly [chance: number, Former])[] = [
  [0.4, ofSubgraphs(inner.withInputsHandedOn)],
  [0.4, ofSubgraphs((graph) => inner.withInnerInitializers(graph))],
  [0.8, ofSubgraphs(withOpenPorts)],
  [0.2, withAnnotations],
  [0.3, withUnnamedSides],
  [0.02, withInitializerOutput],
  [0.08, withConstantNodes],
  [0.05, withListedInitializers],
  [0.3, ofSubgraphs(files.withReusedNames)],
  [0.08, (graph, rng) => files.withNumericNames(graph, rng.pick([0, 1, 1, 100]))],
  [0.3, withNodeNames],
  [0.04, files.withExternalData],
];

export function withForms(rng: Rng, subject: Case, space: CaseSpace): Case {
  const formed = (given: Graph): Graph =>
    FORMS.reduce((graph, [chance, former]) => {
      const own = rng.chance(chance) ? former(graph, rng, space, subject) : undefined;
      return own && takesForm(space.support, own) ? own : graph;
    }, given);
  const model = formed(subject.model);
  if (!subject.equivalent) return { ...subject, model };
  // A case folder matches outputs by position, unless the second graph has all the names of the first.
  const hasOwnOutput = model.outputs.length > subject.model.outputs.length;
  const equivalent = formed(subject.equivalent);
  const isAmbiguous = hasOwnOutput && model.outputs.length === equivalent.outputs.length;
  return { ...subject, model: isAmbiguous ? subject.model : model, equivalent };
}
