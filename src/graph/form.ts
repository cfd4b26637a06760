// The form of a graph as its file has it. A graph may remember more, of values that an edit has taken away.
import { withSubgraphs } from "./edit.js";
import { allNodes, fitsPort, type Graph, hasSubgraphs, type Port, portOf, subgraphsOf } from "./graph.js";

/** The graph and all its subgraphs. */
export const allGraphs = (graph: Graph): Graph[] => [graph, ...allNodes(graph).flatMap(subgraphsOf)];

/** Changes a graph and each of its subgraphs, the innermost first. */
export const everywhere = (graph: Graph, change: (own: Graph) => Graph): Graph =>
  change(graph.nodes.some(hasSubgraphs) ? inSubgraphs(graph, change) : graph);

export const inSubgraphs = (graph: Graph, change: (own: Graph) => Graph): Graph => ({
  ...graph,
  nodes: graph.nodes.map((node) => withSubgraphs(node, (inner) => everywhere(inner, change))),
});

/** The values that `value_info` can speak of. Those of a local function are out of its reach. */
export const innerValuesOf = ({ nodes }: Graph): string[] =>
  nodes.flatMap(({ outputs, within }) => (within?.length ? [] : outputs.filter(Boolean)));

export function annotationsOf(graph: Graph): Port[] {
  if (!graph.annotations?.length) return [];
  const own = new Set([...innerValuesOf(graph), ...graph.constants.keys()]);
  return graph.annotations.filter(({ name }) => own.has(name));
}

/** The last IR version in which every initializer had to be an input, which no subgraph's can be. */
export const isIr3 = (graph: Graph): boolean =>
  graph.listsInitializers === true &&
  graph.opset < 10 &&
  allNodes(graph).every((node) => !node.within?.length && subgraphsOf(node).every(({ constants }) => !constants.size));

/** The initializers that are inputs too. */
export function defaultsOf(graph: Graph): Port[] {
  const listed = new Map(graph.defaults?.map((port) => [port.name, port]));
  const names = isIr3(graph) ? graph.constants.keys() : graph.listsInitializers ? [] : listed.keys();
  return [...names].flatMap((name) => {
    const [port, tensor] = [listed.get(name), graph.constants.get(name)];
    return tensor ? [port && fitsPort(port, tensor) ? port : portOf(name, tensor)] : [];
  });
}

/** One for each node, and empty for one without. An edit that copies a node leaves it to this to tell the two apart. */
export function nodeNamesOf({ nodes, sharedNodeName }: Pick<Graph, "nodes" | "sharedNodeName">): string[] {
  const taken = new Set<string>();
  return nodes.map(({ name = "" }) => {
    let free = name;
    for (let copy = 1; taken.has(free); copy++) free = `${name}_${copy}`;
    if (free) taken.add(free);
    return sharedNodeName ?? free;
  });
}

export const sharesNodeNames = (graph: Graph): boolean =>
  allGraphs(graph).some(({ sharedNodeName, nodes }) => sharedNodeName !== undefined && nodes.length > 1);

export const withoutNodeNames = (graph: Graph): Graph =>
  everywhere(graph, (own) => ({
    ...own,
    sharedNodeName: undefined,
    nodes: own.nodes.map((node) => (node.name === undefined ? node : { ...node, name: undefined })),
  }));

export const withoutAnnotations = (graph: Graph): Graph =>
  everywhere(graph, (own) => ({ ...own, annotations: undefined }));

/** What may be external data. Shape inference can't read such a tensor, and the operands that it reads are of lower ranks. */
export const isWeight = (shape: readonly (number | bigint)[]): boolean =>
  shape.length > 1 && shape.every((side) => side > 0);

export const hasWeights = (graph: Graph): boolean =>
  allGraphs(graph).some(({ constants }) => [...constants.values()].some(({ shape }) => isWeight(shape)));

export const usesExternalData = (graph: Graph): boolean => graph.hasExternalData === true && hasWeights(graph);
