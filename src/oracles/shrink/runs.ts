// What goes into and comes out of a node's subgraphs, which the shrinker learns by running them.
import { withSubgraphs } from "../../graph/edit.js";
import {
  type Graph,
  hasBranches,
  hasSubgraphs,
  type Node,
  type Port,
  portOf,
  readsOf,
  subgraphsOf,
} from "../../graph/graph.js";
import { demand } from "../../ops/operator.js";
import type { Envelope } from "../../tensor/envelope.js";
import { evaluateNode, type Lookup } from "../envelopes.js";

interface Run {
  readonly inputs: readonly Envelope[];
  readonly outputs: readonly Envelope[];
}

/** Every run of each subgraph, nested ones too. Nothing if the node reads a value that has no envelope. */
export function runsOf(node: Node, opset: number, lookup: Lookup): Map<Graph, Run[]> | undefined {
  if (!hasSubgraphs(node) || ![...readsOf(node), ...node.outputs.filter(Boolean)].every(lookup)) return undefined;
  const runs = new Map<Graph, Run[]>();
  evaluateNode(node, opset, lookup, {
    onRun: (subgraph, inputs, outputs) =>
      void (runs.get(subgraph) ?? runs.set(subgraph, []).get(subgraph)!).push({ inputs, outputs }),
  });
  return runs;
}

/** A port that all of `values` fit. */
function portFor({ name }: Port, values: readonly Envelope[]): Port {
  const [first] = values;
  if (first.container) return portOf(name, first);
  const ranked = values.every(({ shape }) => shape.length === first.shape.length);
  const shape = first.shape.map((dim, axis) => (values.every((value) => value.shape[axis] === dim) ? dim : ""));
  return { name, dtype: first.dtype, shape: ranked ? shape : undefined };
}

function retyped(node: Node, runs: ReadonlyMap<Graph, readonly Run[]>): Node {
  const typed = withSubgraphs(node, (subgraph) => {
    const own = runs.get(subgraph);
    demand(own, "a subgraph can't run");
    const [inputs, outputs] = (["inputs", "outputs"] as const).map((side) =>
      subgraph[side].map((port, at) =>
        portFor(
          port,
          own.map((run) => run[side][at]),
        ),
      ),
    );
    return { ...subgraph, inputs, outputs, nodes: subgraph.nodes.map((inner) => retyped(inner, runs)) };
  });
  const types = subgraphsOf(typed).map(({ outputs }) => outputs.map(({ dtype }) => dtype).join());
  demand(!hasBranches(node) || new Set(types).size === 1, "the branches differ in type");
  return typed;
}

/** The node with its subgraphs' ports declared as they now are. Throws if one isn't valid, even one that is skipped. */
export function withRetypedSubgraphs(node: Node, opset: number, lookup: Lookup): Node {
  const runs = runsOf(node, opset, lookup);
  return runs ? retyped(node, runs) : node;
}
