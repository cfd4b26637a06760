// What goes into and comes out of a node's subgraphs, which the shrinker learns by running them.
import { withSubgraphs } from "../graph/edit.js";
import {
  type Dim,
  type Graph,
  hasBranches,
  hasSubgraphs,
  isSymbol,
  type Node,
  type Port,
  portOf,
  readsOf,
  subgraphsOf,
} from "../graph/graph.js";
import { demand } from "../ops/operator.js";
import type { Envelope } from "../tensor/envelope.js";
import type { TensorType } from "../tensor/tensor.js";
import { evaluateNode, type Lookup } from "../oracles/envelopes.js";

interface Run {
  readonly inputs: readonly Envelope[];
  readonly outputs: readonly Envelope[];
  /** One for each of the subgraph's annotations. */
  readonly annotations: readonly (TensorType | undefined)[];
}

type Runs = ReadonlyMap<Graph, readonly Run[]>;

const typeOf = (value?: Envelope): TensorType | undefined =>
  value && !value.container ? { dtype: value.dtype, shape: value.shape } : undefined;

const canRun = (node: Node, lookup: Lookup): boolean =>
  hasSubgraphs(node) && [...readsOf(node), ...node.outputs.filter(Boolean)].every(lookup);

/** Every run of each subgraph, nested ones too. Nothing if the node reads a value that has no envelope. */
export function runsOf(node: Node, opset: number, lookup: Lookup): Runs | undefined {
  if (!canRun(node, lookup)) return undefined;
  const runs = new Map<Graph, Run[]>();
  evaluateNode(node, opset, lookup, {
    onRun(subgraph, inputs, outputs, inner) {
      const annotations = subgraph.annotations?.map(({ name }) => typeOf(inner(name))) ?? [];
      (runs.get(subgraph) ?? runs.set(subgraph, []).get(subgraph)!).push({ inputs, outputs, annotations });
    },
  });
  return runs;
}

/** Finds the values inside subgraphs too, as of their first run. Those run only once one is asked for. */
export function deepLookup({ nodes, opset }: Graph, lookup: Lookup): Lookup {
  let inside: Lookup[] | undefined;
  function lookupsInside(): Lookup[] {
    const first = new Map<Graph, Lookup>();
    for (const node of nodes.filter((own) => canRun(own, lookup)))
      evaluateNode(node, opset, lookup, { onRun: (own, _in, _out, inner) => first.has(own) || first.set(own, inner) });
    return [...first.values()];
  }
  return (name) => lookup(name) ?? (inside ??= lookupsInside()).find((own) => own(name))?.(name);
}

/** The size of each of the model's symbols in each data set. */
type Symbols = ReadonlyMap<string, readonly number[]>;

/** A port that all values fit, which come by data set. What it has left open stays open. */
function portFor(old: Port, bySet: readonly (readonly TensorType[])[], symbols: Symbols): Port {
  const values = bySet.flat();
  const [{ name }, [first]] = [old, values];
  if (first.container) return old.verbatimType && old.dtype === first.dtype ? old : portOf(name, first);
  if (!(old.shape ?? old.verbatimType) || values.some(({ shape }) => shape.length !== first.shape.length))
    return { name, dtype: first.dtype };
  const shape = first.shape.map((size, axis): Dim => {
    const dim = old.shape?.length === first.shape.length ? old.shape[axis] : undefined;
    const holds = (symbol: string): boolean =>
      bySet.every((own, set) => own.every((value) => value.shape[axis] === symbols.get(symbol)?.[set]));
    if (typeof dim === "string") return !isSymbol(dim) || holds(dim) ? dim : "";
    return values.every((value) => value.shape[axis] === size) ? size : ([...symbols.keys()].find(holds) ?? "");
  });
  return { name, dtype: first.dtype, shape };
}

function retyped(node: Node, runsBySet: readonly Runs[], symbols: Symbols): Node {
  const typed = withSubgraphs(node, (subgraph) => {
    const own = runsBySet.map((runs) => runs.get(subgraph) ?? []);
    demand(own.flat().length > 0, "a subgraph can't run");
    const portsOf = (side: keyof Run): Port[] =>
      (subgraph[side] ?? []).flatMap((port, at) => {
        const bySet = own.map((runs) => runs.map((run) => run[side][at]!));
        return bySet.flat().every(Boolean) ? [portFor(port, bySet, symbols)] : [];
      });
    return {
      ...subgraph,
      inputs: portsOf("inputs"),
      outputs: portsOf("outputs"),
      ...(subgraph.annotations && { annotations: portsOf("annotations") }),
      nodes: subgraph.nodes.map((inner) => retyped(inner, runsBySet, symbols)),
    };
  });
  const types = subgraphsOf(node).map((subgraph) => {
    const [{ outputs }] = runsBySet.flatMap((runs) => runs.get(subgraph) ?? []);
    return outputs.map(({ container, dtype }) => [container, dtype]).join();
  });
  demand(!hasBranches(node) || new Set(types).size === 1, "the branches differ in type");
  return typed;
}

/**
 * The graph with its subgraphs declared as they now are. There is a lookup for each data set. Throws if a subgraph
 * isn't valid, even one that is skipped.
 */
export function withRetypedSubgraphs(graph: Graph, lookups: readonly Lookup[]): Graph {
  if (!graph.nodes.some(hasSubgraphs)) return graph;
  const symbols = new Map<string, number[]>();
  for (const { name, shape = [] } of graph.inputs.filter((port) => lookups.every((lookup) => lookup(port.name))))
    for (const [axis, dim] of shape.entries())
      if (isSymbol(dim))
        symbols.set(
          dim,
          lookups.map((lookup) => lookup(name)!.shape[axis]),
        );
  const nodes = graph.nodes.map((node) => {
    const runs = lookups.map((lookup) => runsOf(node, graph.opset, lookup));
    return runs.every((own) => own !== undefined) ? retyped(node, runs, symbols) : node;
  });
  return { ...graph, nodes };
}
