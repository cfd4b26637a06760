import type { DType } from "../tensor/dtype.js";
import type { Tensors } from "../tensor/tensor.js";
import {
  type Case,
  type Graph,
  hasSubgraphs,
  isGraph,
  type Node,
  type Port,
  readsOf,
  subgraphsOf,
  portOf,
} from "./graph.js";
import { spellingsOf } from "./spelling.js";

type Rename = (name: string) => string;

export function withSubgraphs(node: Node, change: (subgraph: Graph) => Graph): Node {
  if (!hasSubgraphs(node)) return node;
  const attrs = Object.entries(node.attrs).map(([name, value]) => [name, isGraph(value) ? change(value) : value]);
  return { ...node, attrs: Object.fromEntries(attrs) as Node["attrs"] };
}

export function renamedNode(node: Node, rename: Rename): Node {
  const keepingHoles: Rename = (name) => name && rename(name);
  return {
    ...withSubgraphs(node, (subgraph) => renamed(subgraph, rename)),
    inputs: node.inputs.map(keepingHoles),
    outputs: node.outputs.map(keepingHoles),
  };
}

export function renamed(graph: Graph, rename: Rename): Graph {
  const renamedPort = (port: Port): Port => ({ ...port, name: rename(port.name) });
  // What is said of a value that is gone must not come to be said of another.
  const defined = graph.annotations || graph.defaults ? namesOf(graph) : undefined;
  const stillTrue = (ports: readonly Port[]): Port[] => ports.filter(({ name }) => defined!.has(name)).map(renamedPort);
  return {
    ...graph,
    inputs: graph.inputs.map(renamedPort),
    outputs: graph.outputs.map(renamedPort),
    constants: new Map([...graph.constants].map(([name, tensor]) => [rename(name), tensor])),
    nodes: graph.nodes.map((node) => renamedNode(node, rename)),
    ...(graph.annotations && { annotations: stillTrue(graph.annotations) }),
    ...(graph.defaults && { defaults: stillTrue(graph.defaults) }),
    ...(graph.spellings && {
      spellings: new Map([...spellingsOf(graph)].map(([name, spelling]) => [rename(name), spelling])),
    }),
  };
}

/** Makes `nodes` read other values. */
export const redirected = (nodes: readonly Node[], targets: ReadonlyMap<string, string>): Node[] =>
  nodes.map((node) =>
    readsOf(node).some((name) => targets.has(name))
      ? { ...renamedNode(node, (name) => targets.get(name) ?? name), outputs: node.outputs }
      : node,
  );

/** Without the nodes, constants and inputs that neither an output nor one of `roots` needs. */
export function pruned(graph: Graph, roots: Iterable<string> = []): Graph {
  const needed = new Set([...graph.outputs.map(({ name }) => name), ...roots]);
  const nodes: Node[] = [];
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((name) => needed.has(name))) continue;
    nodes.push(node);
    for (const name of readsOf(node)) needed.add(name);
  }
  return {
    ...graph,
    nodes: nodes.reverse(),
    inputs: graph.inputs.filter(({ name }) => needed.has(name)),
    constants: new Map([...graph.constants].filter(([name]) => needed.has(name))),
  };
}

/** The first results of the nodes that nothing needs. */
export function deadEndsOf(graph: Graph): string[] {
  const read = new Set(graph.outputs.map(({ name }) => name));
  for (const node of graph.nodes) for (const name of readsOf(node)) read.add(name);
  return graph.nodes.filter((node) => !node.outputs.some((name) => read.has(name))).map((node) => node.outputs[0]);
}

/** The names that a graph and its subgraphs define. */
export function namesOf(graph: Graph, names = new Set<string>()): Set<string> {
  for (const { name } of graph.inputs) names.add(name);
  for (const name of graph.constants.keys()) names.add(name);
  for (const node of graph.nodes) {
    for (const subgraph of subgraphsOf(node)) namesOf(subgraph, names);
    for (const name of node.outputs) if (name) names.add(name);
  }
  return names;
}

/** A name that isn't among `taken`, to which it is added. */
export function freshName(letter: string, taken: Set<string>): string {
  let number = taken.size;
  while (taken.has(`${letter}${number}`)) number++;
  return (taken.add(`${letter}${number}`), `${letter}${number}`);
}

/** A start for new names that none of `taken` has. */
export function freePrefix(start: string, taken: readonly string[]): string {
  return taken.some((name) => name.startsWith(start)) ? freePrefix(`${start}_`, taken) : start;
}

/** The case with each of its constants of these types as an input. */
export function withConstantsFed({ model, inputs, earlier }: Case, dtypes: readonly DType[]): Case {
  const fed = [...model.constants].filter(([name, { dtype }]) => dtypes.includes(dtype) && !inputs.has(name));
  const withFed = (set: Tensors): Tensors => new Map([...set, ...fed]);
  const constants = new Map([...model.constants].filter(([name]) => !fed.some(([own]) => own === name)));
  return {
    model: { ...model, inputs: [...model.inputs, ...fed.map(([name, tensor]) => portOf(name, tensor))], constants },
    inputs: withFed(inputs),
    earlier: earlier?.map(withFed),
  };
}
