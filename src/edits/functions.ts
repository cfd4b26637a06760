import { withSubgraphs } from "../graph/edit.js";
import { allNodes, type FunctionCall, type Graph } from "../graph/graph.js";
import type { Reducer } from "./reducer.js";

function withCallsChanged(graph: Graph, change: (call: FunctionCall) => FunctionCall[]): Graph {
  const nodes = graph.nodes.map((node) => {
    const within = node.within?.flatMap(change);
    return {
      ...withSubgraphs(node, (inner) => withCallsChanged(inner, change)),
      within: within?.length ? within : undefined,
    };
  });
  return { ...graph, nodes };
}

/** Inlines all calls of local functions or one, or has a body spell out its attributes. */
export const inlineFunctions: Reducer = function* (specimen) {
  const changing = (change: (call: FunctionCall) => FunctionCall[]) => ({
    ...specimen,
    graph: withCallsChanged(specimen.graph, change),
  });
  const calls = new Set(allNodes(specimen.graph).flatMap(({ within = [] }) => within));
  if (calls.size > 1) yield changing(() => []);
  for (const call of calls) {
    yield changing((each) => (each === call ? [] : [each]));
    const plain = { name: call.name };
    if (call.attributes) yield changing((each) => [each === call ? plain : each]);
  }
};
