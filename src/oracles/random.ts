import { allNodes, type Graph, type Node, producerOf, readsOf, storedBy, subgraphsOf } from "../graph/graph.js";
import { numbersOf, type Tensors } from "../tensor/tensor.js";

const DRAWING = /^(?:Random(?:Normal|Uniform)(?:Like)?|Bernoulli|Multinomial)$/;

/** Whether the spec lets the node's results differ from run to run. */
export function isRandom(node: Node, graph: Graph, inputs: Tensors): boolean {
  const isZero = (name: string): boolean => {
    const producer = producerOf(graph, name);
    const stored = graph.constants.get(name) ?? inputs.get(name) ?? (producer && storedBy(producer));
    return stored !== undefined && numbersOf(stored).every((value) => value === 0);
  };
  const [, ratio, training] = node.inputs;
  if (node.op === "Dropout") return Boolean(training) && !isZero(training) && !(ratio && isZero(ratio));
  return (
    DRAWING.test(node.op) ||
    subgraphsOf(node).some((subgraph) => allNodes(subgraph).some((inner) => isRandom(inner, subgraph, inputs)))
  );
}

/** The results of these nodes, and all that is computed from them. */
export function downstreamOf(graph: Graph, sources: readonly Node[]): Set<string> {
  const [starts, names] = [new Set(sources), new Set<string>()];
  for (const node of starts.size > 0 ? graph.nodes : [])
    if (starts.has(node) || readsOf(node).some((name) => names.has(name)))
      for (const name of node.outputs) names.add(name);
  return names;
}

export const randomNodesOf = (graph: Graph, inputs: Tensors): Node[] =>
  graph.nodes.filter((node) => isRandom(node, graph, inputs));
