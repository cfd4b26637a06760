import { namesOf } from "../graph/edit.js";
import { allGraphs } from "../graph/form.js";
import { allNodes, type Graph, subgraphsOf } from "../graph/graph.js";
import { isAheadOfOpset, SETTLED_OPSET } from "../ops/old-opsets.js";
import { type Lookup, storedEnvelope } from "../oracles/envelopes.js";
import type { Recipe } from "../oracles/recipe.js";
import { InputError } from "../tensor/input-error.js";
import { metered } from "../tensor/work.js";
import { followed } from "./data-sets.js";
import { hasMinusOne, withMinusOne } from "./minus-one.js";
import { settled, type Specimen } from "./reducer.js";

/** Whether a subgraph has a value of a name that a later node around it gives its result. */
function hasShadows({ nodes }: Graph): boolean {
  const inner = new Set<string>();
  return nodes.some((node) => {
    for (const subgraph of subgraphsOf(node)) namesOf(subgraph, inner);
    return node.outputs.some((name) => inner.has(name)) || subgraphsOf(node).some(hasShadows);
  });
}

/** There is a lookup for each data set. */
export function outrunsOpset(graph: Graph, lookups: readonly Lookup[]): boolean {
  if (graph.opset >= SETTLED_OPSET) return false;
  const stored = new Map(allGraphs(graph).flatMap(({ constants }) => [...constants]));
  return lookups.some((lookup) => {
    const known: Lookup = (name) => lookup(name) ?? (stored.has(name) ? storedEnvelope(stored.get(name)!) : undefined);
    return allNodes(graph).some((node) => isAheadOfOpset(node, graph.opset, known));
  });
}

/** Its rank differs between the data sets, and ONNX's checker wants one. */
const hasUnrankedOutput = ({ graph }: Specimen): boolean =>
  graph.outputs.some((port) => !port.shape && !port.verbatimType);

/** What a user's model may have, and a backend may still be right to refuse. No edit brings these about. */
const DOUBTS: readonly ((specimen: Specimen) => boolean)[] = [
  ({ graph }) => hasShadows(graph),
  hasUnrankedOutput,
  ({ graph, lookup, earlierEnvelopes }) =>
    outrunsOpset(graph, [lookup, ...earlierEnvelopes.map((own) => (name: string) => own.get(name))]),
];

/** What a reducer's proposal for `specimen` comes to, if it is valid. */
export function candidateOf(specimen: Specimen, proposal: Recipe): Specimen | undefined {
  const candidate = settled(followed(specimen, proposal), specimen.deadEnds);
  // A node that loses its envelope may just as well have become invalid.
  if (!candidate?.unbounded.every((op) => specimen.unbounded.includes(op))) return undefined;
  if (DOUBTS.some((isDoubtful) => isDoubtful(candidate) && !isDoubtful(specimen))) return undefined;
  if (!hasMinusOne(candidate.graph)) return candidate;
  const graph = withMinusOne(candidate.graph, candidate.inputs);
  if (graph) return { ...candidate, graph };
  return hasMinusOne(specimen.graph) && !withMinusOne(specimen.graph, specimen.inputs) ? candidate : undefined;
}

/** Four times the work of the largest generated case. */
const GROWN_WORK = 2 ** 27;

/** For a proposal that may have grown: a convolution with all its sides long would take minutes to bound. */
export function affordableCandidateOf(specimen: Specimen, proposal: Recipe): Specimen | undefined {
  try {
    return metered({ left: GROWN_WORK }, () => candidateOf(specimen, proposal));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
