// Models that are derived from a user's: with more outputs, or with fewer nodes.
import { type Case, type Graph, type Node, type Port, portOf, readsOf } from "../graph/graph.js";
import { withMoreOutputs } from "../onnx/encode.js";
import { isFloat } from "../tensor/dtype.js";
import type { Tensor } from "../tensor/tensor.js";

/** `graph` with these values as further outputs. */
export function exposing(graph: Graph, ports: readonly Port[]): Graph {
  const present = new Set(graph.outputs.map(({ name }) => name));
  const more = ports.filter(({ name }) => name && !present.has(name));
  return more.length > 0 ? withMoreOutputs(graph, more) : graph;
}

/** A shape or an axis, which compilers need as a constant. */
export const isStructural = ({ dtype, data }: Tensor): boolean =>
  !isFloat(dtype) && dtype !== "bool" && data.length <= 8;

/** `nodes` of `graph` as a model of their own. What they read from the rest comes from `values`. */
export function excerpt(
  graph: Graph,
  nodes: readonly Node[],
  outputs: readonly Port[],
  values: (name: string) => Tensor,
): Case {
  const produced = new Set(nodes.flatMap((node) => node.outputs));
  const [inputs, constants] = [new Map<string, Tensor>(), new Map<string, Tensor>()];
  for (const name of new Set(nodes.flatMap(readsOf))) {
    if (produced.has(name)) continue;
    const tensor = graph.constants.get(name) ?? values(name);
    (graph.constants.has(name) || isStructural(tensor) ? constants : inputs).set(name, tensor);
  }
  return {
    model: {
      ...graph,
      nodes,
      outputs,
      constants,
      inputs: [...inputs].map(([name, tensor]) => portOf(name, tensor)),
    },
    inputs,
  };
}
