import type { DType } from "../tensor/dtype.js";
import type { Tensor, Tensors, TensorType } from "../tensor/tensor.js";

/** A size, or the name of a symbolic one. The empty name stands for an unknown size. */
export type Dim = number | string;

/** An input or output as the model declares it. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  /** Absent when even the rank is left open. */
  readonly shape?: readonly Dim[];
}

/** Whether a number is an int or a float is up to the operator's signature. */
export type Attribute = number | string | readonly number[] | readonly string[] | Tensor | Graph;
export type Attrs = Readonly<Record<string, Attribute>>;

export interface Node {
  readonly op: string;
  /** Absent for ONNX's own operators. */
  readonly domain?: string;
  /** The empty name stands for an omitted optional operand. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Only those that the model spells out. */
  readonly attrs: Attrs;
  /** For an operator that has no signature: the attributes that hold floats. */
  readonly floats?: readonly string[];
}

/** Nodes stand in an order in which they can run. A subgraph may read the values of the graphs around it. */
export interface Graph {
  readonly opset: number;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly constants: Tensors;
  readonly nodes: readonly Node[];
}

/** One graph, or a pair of equivalent ones whose inputs and outputs match by name. */
export interface Case {
  readonly model: Graph;
  readonly equivalent?: Graph;
  /** The union of both graphs' inputs. */
  readonly inputs: Tensors;
}

export const isGraph = (attribute: Attribute): attribute is Graph =>
  typeof attribute === "object" && "nodes" in attribute;

export const isTensor = (attribute: Attribute): attribute is Tensor =>
  typeof attribute === "object" && "data" in attribute;

export const subgraphsOf = (node: Node): Graph[] => Object.values(node.attrs).filter(isGraph);

export function hasSubgraphs({ attrs }: Node): boolean {
  for (const name in attrs) if (isGraph(attrs[name])) return true;
  return false;
}

/** Whether its subgraphs take no inputs, so that each computes the node's results by itself. */
export const hasBranches = (node: Node): boolean =>
  hasSubgraphs(node) && subgraphsOf(node).every(({ inputs }) => inputs.length === 0);

/** The values that a subgraph reads from the graphs around it. */
export function capturesOf(graph: Graph): string[] {
  const own = new Set([...graph.inputs.map(({ name }) => name), ...graph.constants.keys()]);
  for (const node of graph.nodes) for (const name of node.outputs) own.add(name);
  const read = [...graph.nodes.flatMap(readsOf), ...graph.outputs.map(({ name }) => name)];
  return [...new Set(read.filter((name) => !own.has(name)))];
}

/** The values that a node needs: its operands and what its subgraphs capture. */
export function readsOf(node: Node): readonly string[] {
  const operands = node.inputs.includes("") ? node.inputs.filter((name) => name !== "") : node.inputs;
  return hasSubgraphs(node) ? [...operands, ...subgraphsOf(node).flatMap(capturesOf)] : operands;
}

/** The nodes of a graph and of its subgraphs. */
export const allNodes = (graph: Graph): Node[] =>
  graph.nodes.flatMap((node) => [node, ...subgraphsOf(node).flatMap(allNodes)]);

export const opsOf = (graph: Graph): string[] => [...new Set(allNodes(graph).map(({ op }) => op))].sort();

export const producerOf = (graph: Graph, name: string): Node | undefined =>
  graph.nodes.find((node) => node.outputs.includes(name));

export const portOf = (name: string, { dtype, shape }: TensorType): Port => ({ name, dtype, shape });

/** The tensors that feed `graph`, in its order. */
export function inputsOf(graph: Graph, inputs: Tensors): Tensors {
  const fed = new Map<string, Tensor>();
  for (const { name } of graph.inputs) {
    const tensor = inputs.get(name);
    if (tensor) fed.set(name, tensor);
  }
  return fed;
}
