import type { DType } from "../tensor/dtype.js";
import { type Tensor, tensorOf, type Tensors, type TensorType } from "../tensor/tensor.js";
import { domainOf } from "./domain.js";
import type { Spelling } from "./spelling.js";

/** A size, or the name of a symbolic one. The empty name stands for an unknown size. */
export type Dim = number | string;

/** An unknown size that the file gives as the number -1, as PaddlePaddle's exporter does. */
export const MINUS_ONE = "-1";

/** Whether it is a name that stands for one size throughout. */
export const isSymbol = (dim: Dim | undefined): dim is string =>
  typeof dim === "string" && dim !== "" && dim !== MINUS_ONE;

export const hasOpenSide = ({ shape }: Port): boolean => shape?.some((dim) => typeof dim === "string") ?? false;

/** An input or output as the model declares it. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  /** Absent when even the rank is left open. */
  readonly shape?: readonly Dim[];
  /**
   * For an output or a subgraph's input that isn't declared as a tensor of a type that we know: its encoded TypeProto,
   * which is empty when it has none. Any value fits such a port, and `dtype` only stands in.
   */
  readonly verbatimType?: Uint8Array;
}

/** Whether a number is an int or a float is up to the operator's signature. */
export type Attribute = number | string | readonly number[] | readonly string[] | Tensor | Graph;
export type AttributeType = "float" | "int" | "string" | "tensor" | "graph" | "floats" | "ints" | "strings";
export type Attrs = Readonly<Record<string, Attribute>>;

export interface Node {
  /** With its domain in front, unless that is ONNX's own: `Gelu`, but `com.microsoft.Gelu`. */
  readonly op: string;
  readonly name?: string;
  /** The version of that domain, where it isn't 1. It is kept here so that it goes wherever the node goes. */
  readonly domainVersion?: number;
  /** The empty name stands for an omitted optional operand. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  /** Only those that the model spells out. */
  readonly attrs: Attrs;
  /** The types of the attributes that no signature speaks for. */
  readonly attributeTypes?: ReadonlyMap<string, AttributeType>;
  /** The attributes that `attrs` holds only roughly, or not at all. */
  readonly verbatim?: ReadonlyMap<string, VerbatimAttribute>;
  /** The calls of local functions that it lies within, outermost first. The nodes of one call share its object. */
  readonly within?: readonly FunctionCall[];
}

export interface FunctionCall {
  readonly name: string;
  /** Where the attributes of its nodes come from, unless the body spells them out. */
  readonly attributes?: "passed" | "defaults";
}

/** An attribute as its file had it. It is written back for as long as the node's own is still `rough`. */
export interface VerbatimAttribute {
  readonly rough?: Attribute;
  readonly encoded: Uint8Array;
}

/** How a file writes a graph, apart from what the graph computes. `form.ts` says what of it is still in force. */
export interface Form {
  /** The types that `value_info` declares. They hold on every data set. */
  readonly annotations?: readonly Port[];
  /** The initializers that are listed as inputs too. A given tensor overrides one. */
  readonly defaults?: readonly Port[];
  /** All initializers are listed as inputs, and are constant all the same, as in IR version 3. */
  readonly listsInitializers?: true;
  /** The name of every node. The spec asks for different ones, but ONNX's checker doesn't. */
  readonly sharedNodeName?: string;
  /** Its weights lie in a file of their own. */
  readonly hasExternalData?: true;
  /** How a lifter is to write its values. `spelling.ts` says which of these are still in force. */
  readonly spellings?: ReadonlyMap<string, Spelling>;
}

/** Nodes stand in an order in which they can run. A subgraph may read the values of the graphs around it. */
export interface Graph extends Form {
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
  /** Data sets that the same compiled model runs first, in this order. */
  readonly earlier?: readonly Tensors[];
}

export const dataSetsOf = ({ inputs, earlier = [] }: Pick<Case, "inputs" | "earlier">): Tensors[] => [
  ...earlier,
  inputs,
];

/** The case as it stands when the data set at `position` runs. */
export const upTo = (subject: Case, position?: number): Case =>
  position === undefined || position === subject.earlier?.length
    ? subject
    : { ...subject, inputs: dataSetsOf(subject)[position], earlier: subject.earlier?.slice(0, position) };

export const isGraph = (attribute: Attribute): attribute is Graph =>
  typeof attribute === "object" && "nodes" in attribute;

export const isTensor = (attribute: Attribute): attribute is Tensor =>
  typeof attribute === "object" && "data" in attribute;

export const subgraphsOf = (node: Node): Graph[] =>
  hasSubgraphs(node) ? Object.values(node.attrs).filter(isGraph) : [];

export function hasSubgraphs({ attrs }: Node): boolean {
  for (const name in attrs) if (isGraph(attrs[name])) return true;
  return false;
}

/** Whether its subgraphs take no inputs, so that each computes the node's results by itself. */
export const hasBranches = (node: Node): boolean =>
  hasSubgraphs(node) && subgraphsOf(node).every(({ inputs }) => inputs.length === 0);

const captures = new WeakMap<Graph, readonly string[]>();

/** The values that a subgraph reads from the graphs around it. */
export function capturesOf(graph: Graph): readonly string[] {
  if (captures.has(graph)) return captures.get(graph)!;
  const own = new Set([...graph.inputs.map(({ name }) => name), ...graph.constants.keys()]);
  for (const node of graph.nodes) for (const name of node.outputs) own.add(name);
  const read = [...graph.nodes.flatMap(readsOf), ...graph.outputs.map(({ name }) => name)];
  return captures.set(graph, [...new Set(read.filter((name) => !own.has(name)))]).get(graph)!;
}

/** The values that a node needs: its operands and what its subgraphs capture. */
export function readsOf(node: Node): readonly string[] {
  const operands = node.inputs.includes("") ? node.inputs.filter((name) => name !== "") : node.inputs;
  return hasSubgraphs(node) ? [...operands, ...subgraphsOf(node).flatMap(capturesOf)] : operands;
}

/** The nodes of a graph and of its subgraphs. */
export function allNodes(graph: Graph): Node[] {
  const nodes: Node[] = [];
  for (const node of graph.nodes) {
    nodes.push(node);
    if (hasSubgraphs(node)) for (const inner of subgraphsOf(node).flatMap(allNodes)) nodes.push(inner);
  }
  return nodes;
}

export const opsOf = (graph: Graph): string[] => [...new Set(allNodes(graph).map(({ op }) => op))].sort();

/** The version of each domain but ONNX's own that the graph uses. */
export function importsOf(graph: Graph): Map<string, number> {
  const imports = new Map<string, number>();
  for (const { op, domainVersion = 1 } of allNodes(graph)) if (domainOf(op)) imports.set(domainOf(op), domainVersion);
  return imports;
}

export const producerOf = (graph: Graph, name: string): Node | undefined =>
  graph.nodes.find((node) => node.outputs.includes(name));

/** The tensor of a Constant node, which may be written as plain numbers. */
export function storedBy({ op, attrs }: Node): Tensor | undefined {
  const [name, value] = (op === "Constant" && Object.entries(attrs)[0]) || [];
  if (value === undefined || isTensor(value)) return value;
  const [, type, plural] = /^value_(int|float)(s?)$/.exec(name!) ?? [];
  const numbers = [value as number | number[]].flat();
  return type ? tensorOf(type === "int" ? "int64" : "float32", plural ? [numbers.length] : [], numbers) : undefined;
}

/** A container can only be a subgraph's port, which needs no type. */
export const portOf = (name: string, { dtype, shape, container }: TensorType): Port =>
  container ? { name, dtype, verbatimType: new Uint8Array() } : { name, dtype, shape };

export function fitsPort({ dtype, shape, verbatimType }: Port, type: TensorType): boolean {
  if (verbatimType) return true;
  if (dtype !== type.dtype) return false;
  return (
    !shape ||
    (shape.length === type.shape.length &&
      shape.every((dim, axis) => typeof dim === "string" || dim === type.shape[axis]))
  );
}

/** The tensors that feed `graph`, in its order. */
export function inputsOf(graph: Graph, inputs: Tensors): Tensors {
  const fed = new Map<string, Tensor>();
  for (const { name } of graph.inputs) {
    const tensor = inputs.get(name);
    if (tensor) fed.set(name, tensor);
  }
  return fed;
}
