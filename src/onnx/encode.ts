// The field numbers are those of onnx.proto.
import { type Attribute, type Graph, isGraph, isTensor, type Node, type Port } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { TYPES } from "../tensor/dtype.js";
import { bytesOf, type Tensor } from "../tensor/tensor.js";
import { origins } from "./origin.js";
import { WireWriter } from "./wire.js";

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
} as const;

export type AttributeType = keyof typeof ATTRIBUTE_TYPES;

export function attributeType(node: Node, name: string, opset: number): AttributeType {
  const rule = node.domain ? undefined : signatureOf(node.op, opset)?.attrs.get(name);
  if (rule) return rule.type as AttributeType;
  const value = node.attrs[name];
  if (isGraph(value) || isTensor(value)) return isGraph(value) ? "graph" : "tensor";
  const kind = node.floats?.includes(name) ? "float" : typeof [value].flat()[0] === "string" ? "string" : "int";
  return Array.isArray(value) ? `${kind}s` : kind;
}

/** The first opset of each IR version from 5 on. */
const IR_OPSETS = [10, 11, 12, 15, 19, 21, 23, 24, 25];

/** The lowest that can hold the opset, so that old backends take the model. */
export const irVersionOf = (opset: number): number => 4 + IR_OPSETS.filter((first) => first <= opset).length;

export const domainVersion = (domain: string): number => (domain === "ai.onnx.ml" ? 3 : 1);

const out = new WireWriter();

function writeTensor(tensor: Tensor, name: string): void {
  out.bytes(9, bytesOf(tensor));
  if (name) out.string(8, name);
  out.int(2, TYPES[tensor.dtype].code);
  for (let axis = tensor.shape.length - 1; axis >= 0; axis--) out.int(1, tensor.shape[axis]);
}

function writePort(field: number, { name, dtype, shape }: Port): void {
  const mark = out.length;
  for (const dim of shape?.toReversed() ?? []) {
    const dimMark = out.length;
    if (typeof dim === "number") out.int(1, dim);
    else if (dim) out.string(2, dim);
    out.close(1, dimMark);
  }
  if (shape) out.close(2, mark);
  out.int(1, TYPES[dtype].code);
  out.close(1, mark);
  out.close(2, mark);
  out.string(1, name);
  out.close(field, mark);
}

function writeValue(field: number, value: Attribute, floats: boolean, domains: Set<string>): void {
  const mark = out.length;
  if (typeof value === "string") out.string(field, value);
  else if (typeof value === "number") out[floats ? "float" : "int"](field, value);
  else if (isTensor(value) || isGraph(value)) {
    if (isTensor(value)) writeTensor(value, "");
    else writeGraph(value, domains);
    out.close(field, mark);
  } else for (let i = value.length - 1; i >= 0; i--) writeValue(field, value[i], floats, domains);
}

function writeNode(node: Node, opset: number, domains: Set<string>): void {
  const mark = out.length;
  if (node.domain) {
    domains.add(node.domain);
    out.string(7, node.domain);
  }
  for (const name of Object.keys(node.attrs).reverse()) {
    const attributeMark = out.length;
    const type = attributeType(node, name, opset);
    out.int(20, ATTRIBUTE_TYPES[type][0]);
    writeValue(ATTRIBUTE_TYPES[type][1], node.attrs[name], type[0] === "f", domains);
    out.string(1, name);
    out.close(5, attributeMark);
  }
  out.string(4, node.op);
  for (let i = node.outputs.length - 1; i >= 0; i--) out.string(2, node.outputs[i]);
  for (let i = node.inputs.length - 1; i >= 0; i--) out.string(1, node.inputs[i]);
  out.close(1, mark);
}

function writeGraph(graph: Graph, domains: Set<string>): void {
  for (const port of graph.outputs.toReversed()) writePort(12, port);
  for (const port of graph.inputs.toReversed()) writePort(11, port);
  for (const [name, tensor] of [...graph.constants].reverse()) {
    const mark = out.length;
    writeTensor(tensor, name);
    out.close(5, mark);
  }
  out.string(2, "graph");
  for (let i = graph.nodes.length - 1; i >= 0; i--) writeNode(graph.nodes[i], graph.opset, domains);
}

function writeImport(domain: string, version: number): void {
  const mark = out.length;
  out.int(2, version);
  out.string(1, domain);
  out.close(8, mark);
}

const encoded = new WeakMap<Graph, Uint8Array>();

export function encodeModel(graph: Graph): Uint8Array {
  const known = origins.get(graph)?.bytes ?? encoded.get(graph);
  if (known) return known;
  out.take();
  const domains = new Set<string>();
  writeGraph(graph, domains);
  out.close(7, 0);
  for (const domain of domains) writeImport(domain, domainVersion(domain));
  writeImport("", graph.opset);
  out.string(2, "equifuzz");
  out.int(1, irVersionOf(graph.opset));
  const bytes = out.take();
  encoded.set(graph, bytes);
  return bytes;
}

export function encodeTensor(name: string, tensor: Tensor): Uint8Array {
  out.take();
  writeTensor(tensor, name);
  return out.take();
}
