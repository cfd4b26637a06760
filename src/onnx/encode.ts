// The field numbers are those of onnx.proto.
import { domainOf, typeNameOf } from "../graph/domain.js";
import { annotationsOf, defaultsOf, isIr3, nodeNamesOf, usesExternalData } from "../graph/form.js";
import { FUNCTION_DOMAIN, hasFunctions, type LocalFunction, withCalls, type WrittenNode } from "../graph/functions.js";
import {
  type Attribute,
  type AttributeType,
  type Graph,
  hasSubgraphs,
  isGraph,
  isTensor,
  type Node,
  type Port,
  subgraphsOf,
} from "../graph/graph.js";
import { attributeType } from "../graph/signature.js";
import { TYPES } from "../tensor/dtype.js";
import { packedBytesOf, type Tensor } from "../tensor/tensor.js";
import { origins } from "./origin.js";
import { EXTERNAL_NOTE } from "./external-note.js";
import { SPELLINGS_KEY, storedSpellings } from "./spellings.js";
import { WireWriter, writeTensorType } from "./wire.js";

/** AttributeProto's types: the enum's number and the field that holds the value. */
export const ATTRIBUTE_TYPES = {
  float: [1, 2],
  int: [2, 3],
  string: [3, 4],
  tensor: [4, 5],
  graph: [5, 6],
  floats: [6, 7],
  ints: [7, 8],
  strings: [8, 9],
} as const satisfies Record<AttributeType, unknown>;

/** The first opset of each IR version from 5 on. */
const IR_OPSETS = [10, 11, 12, 15, 19, 21, 23, 24, 25];

/** A vendor's operator may take a type that is newer than the graph's opset. */
function irVersionOfTypes({ inputs, outputs, constants, nodes }: Graph): number {
  let version = 0;
  for (const { dtype } of [...inputs, ...outputs, ...constants.values()])
    version = Math.max(version, TYPES[dtype].irVersion ?? 0);
  return Math.max(version, ...nodes.filter(hasSubgraphs).flatMap(subgraphsOf).map(irVersionOfTypes));
}

/** The lowest that can hold the opset, the types and the functions, so that old backends take the model. */
export const irVersionOf = (graph: Graph, functions: readonly LocalFunction[]): number =>
  Math.max(
    (isIr3(graph) ? 3 : 4) + IR_OPSETS.filter((first) => first <= graph.opset).length,
    irVersionOfTypes(graph),
    ...new Set(functions.map(({ defaults }) => (Object.keys(defaults.attrs).length > 0 ? 9 : 8))),
  );

export const PRODUCER = "equifuzz";

const out = new WireWriter();

function writeTensor(tensor: Tensor, name: string): void {
  out.bytes(9, packedBytesOf(tensor));
  if (name) out.string(8, name);
  out.int(2, TYPES[tensor.dtype].code);
  for (let axis = tensor.shape.length - 1; axis >= 0; axis--) out.int(1, tensor.shape[axis]);
}

function writePort(field: number, port: Port): void {
  const mark = out.length;
  if (!port.verbatimType) writeTensorType(out, TYPES[port.dtype].code, port.shape);
  else if (port.verbatimType.length > 0) out.bytes(2, port.verbatimType);
  out.string(1, port.name);
  out.close(field, mark);
}

function writeValue(field: number, value: Attribute, floats: boolean): void {
  const mark = out.length;
  if (typeof value === "string") out.string(field, value);
  else if (typeof value === "number") out[floats ? "float" : "int"](field, value);
  else if (isTensor(value) || isGraph(value)) {
    if (isTensor(value)) writeTensor(value, "");
    else writeGraph(value);
    out.close(field, mark);
  } else for (let i = value.length - 1; i >= 0; i--) writeValue(field, value[i], floats);
}

function writeAttributes(field: number, node: Node, opset: number): void {
  const verbatim =
    node.verbatim && new Map([...node.verbatim].filter(([name, { rough }]) => node.attrs[name] === rough));
  verbatim?.forEach(({ encoded }) => out.bytes(field, encoded));
  for (const name of Object.keys(node.attrs).reverse()) {
    if (verbatim?.has(name)) continue;
    const mark = out.length;
    const type = attributeType(node, name, opset);
    out.int(20, ATTRIBUTE_TYPES[type][0]);
    writeValue(ATTRIBUTE_TYPES[type][1], node.attrs[name], type[0] === "f");
    out.string(1, name);
    out.close(field, mark);
  }
}

function writeNode(field: number, node: WrittenNode, opset: number, nodeName = ""): void {
  const mark = out.length;
  const domain = domainOf(node.op);
  if (domain) out.string(7, domain);
  node.references?.forEach((reference, name) => {
    const referenceMark = out.length;
    out.string(21, reference.name);
    out.int(20, ATTRIBUTE_TYPES[reference.type][0]);
    out.string(1, name);
    out.close(5, referenceMark);
  });
  writeAttributes(5, node, opset);
  out.string(4, typeNameOf(node.op));
  if (nodeName) out.string(3, nodeName);
  for (let i = node.outputs.length - 1; i >= 0; i--) out.string(2, node.outputs[i]);
  for (let i = node.inputs.length - 1; i >= 0; i--) out.string(1, node.inputs[i]);
  out.close(field, mark);
}

function writeGraph(graph: Graph, defaults: readonly Port[] = []): void {
  for (const port of annotationsOf(graph).toReversed()) writePort(13, port);
  for (const port of graph.outputs.toReversed()) writePort(12, port);
  for (const port of [...graph.inputs, ...defaults].toReversed()) writePort(11, port);
  for (const [name, tensor] of [...graph.constants].reverse()) {
    const mark = out.length;
    writeTensor(tensor, name);
    out.close(5, mark);
  }
  out.string(2, "graph");
  const names = nodeNamesOf(graph);
  for (let i = graph.nodes.length - 1; i >= 0; i--) writeNode(1, graph.nodes[i], graph.opset, names[i]);
}

function writeImports(field: number, imports: ReadonlyMap<string, number>): void {
  for (const [domain, version] of [...imports].reverse()) {
    const mark = out.length;
    out.int(2, version);
    out.string(1, domain);
    out.close(field, mark);
  }
}

function writeFunction(own: LocalFunction, opset: number, imports: ReadonlyMap<string, number>): void {
  const mark = out.length;
  writeAttributes(11, own.defaults, opset);
  out.string(10, FUNCTION_DOMAIN);
  writeImports(9, imports);
  for (const node of own.nodes.toReversed()) writeNode(7, node, opset);
  for (const name of own.required.toReversed()) out.string(6, name);
  for (const name of own.outputs.toReversed()) out.string(5, name);
  for (const name of own.inputs.toReversed()) out.string(4, name);
  out.string(1, own.name);
  out.close(25, mark);
}

function writeSpellings(graph: Graph): void {
  const [mark, stored] = [out.length, storedSpellings(graph)];
  if (stored === undefined) return;
  out.string(2, stored);
  out.string(1, SPELLINGS_KEY);
  out.close(14, mark);
}

const encodings = new WeakMap<Graph, Uint8Array>();

export function encodeModel(graph: Graph): Uint8Array {
  const known = origins.get(graph) ?? encodings.get(graph);
  if (known) return known;
  const { graph: written, functions, imports } = withCalls(graph);
  out.take();
  writeGraph(written, defaultsOf(graph));
  out.close(7, 0);
  for (const own of functions.toReversed()) writeFunction(own, graph.opset, imports);
  writeSpellings(graph);
  writeImports(8, imports);
  if (usesExternalData(graph)) out.string(6, EXTERNAL_NOTE);
  out.string(2, PRODUCER);
  out.int(1, irVersionOf(graph, functions));
  const bytes = out.take();
  encodings.set(graph, bytes);
  return bytes;
}

/** The graph with more outputs, and as much of its file as can be kept. */
export function withMoreOutputs(graph: Graph, ports: readonly Port[]): Graph {
  const [wider, origin] = [{ ...graph, outputs: [...graph.outputs, ...ports] }, origins.get(graph)];
  if (!origin || hasFunctions(graph)) return wider;
  // Protobuf merges a second `graph` field into the first.
  out.take();
  for (const port of ports.toReversed()) writePort(12, port);
  out.close(7, 0);
  origins.set(wider, Buffer.concat([origin, out.take()]));
  return wider;
}

export function encodeTensor(name: string, tensor: Tensor): Uint8Array {
  out.take();
  writeTensor(tensor, name);
  return out.take();
}
