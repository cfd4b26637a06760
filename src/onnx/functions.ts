import type { AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto } from "onnx-buf";
import { isOwnDomain, qualified } from "../graph/domain.js";
import type { FunctionCall } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nameText } from "../graph/text.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { requireUnique, requireWellFormedNode } from "./well-formed.js";

const keyOf = (domain: string, name: string, overload: string): string =>
  qualified(domain, name) + (overload && `.:${overload}`);

/** Whether a body's nodes mean the same under the model's opset as under the function's own. */
export function fitsOpset({ node: nodes, opsetImport }: FunctionProto, opset: number): boolean {
  const own = Number(opsetImport.findLast(({ domain }) => isOwnDomain(domain))?.version);
  return nodes.every(
    ({ domain, opType }) => !isOwnDomain(domain) || signatureOf(opType, own) === signatureOf(opType, opset),
  );
}

export interface InlinedNode {
  readonly proto: NodeProto;
  readonly within: readonly FunctionCall[];
}

/** Replaces the calls of a model's local functions by their bodies. */
export class Inliner {
  readonly #functions: Map<string, FunctionProto>;
  /** Those that the model or a function imports. */
  readonly #domains: ReadonlySet<string>;
  #steps = 0;

  constructor({ functions, opsetImport }: ModelProto) {
    requireUnique(
      functions.map((body) => keyOf(body.domain, body.name, body.overload)),
      "functions",
    );
    for (const body of functions) body.node.forEach(requireWellFormedNode);
    this.#domains = new Set(
      [opsetImport, ...functions.map((body) => body.opsetImport)].flat().map(({ domain }) => domain),
    );
    this.#functions = new Map(functions.map((body) => [keyOf(body.domain, body.name, body.overload), body]));
  }

  inlined(nodes: readonly NodeProto[], within: readonly FunctionCall[] = []): InlinedNode[] {
    if (within.length > LIMITS.nesting)
      throw new InputError(`functions are nested past the limit of ${LIMITS.nesting}`);
    if ((this.#steps += nodes.length) > LIMITS.nodes)
      throw new InputError(`it has more than the limit of ${LIMITS.nodes} nodes`);
    return nodes.flatMap((node) => {
      const body = this.#functions.get(keyOf(node.domain, node.opType, node.overload));
      if (!body) return [{ proto: node, within }];
      if (!this.#domains.has(node.domain))
        throw new InputError(`it doesn't import the domain ${nameText(node.domain)}`);
      if (node.input.length > body.input.length || node.output.length > body.output.length)
        throw new InputError(`a call of the function ${nameText(body.name)} has too many inputs or outputs`);
      const attributes = node.attribute.length > 0 ? "passed" : body.attributeProto.length > 0 ? "defaults" : undefined;
      const parts = instantiated(body, node, `${body.name}#${this.#steps++}/`);
      // The first node stands for the call, and has its name.
      const named = parts.map((part, at) => copyOf(part, { name: at === 0 ? node.name : "" }));
      return this.inlined(named, [...within, { name: body.name, attributes }]);
    });
  }
}

/** A message keeps the defaults of its absent fields in its prototype. */
const copyOf = <T extends object>(message: T, changes: Partial<T>): T =>
  Object.assign(Object.create(message) as T, changes);

function instantiated(body: FunctionProto, call: NodeProto, prefix: string): NodeProto[] {
  const actual = new Map(body.input.map((name, at) => [name, call.input[at] ?? ""]));
  body.output.forEach((name, at) => call.output[at] && actual.set(name, call.output[at]));
  const rename = (name: string): string => actual.get(name) ?? (name && prefix + name);
  const named = <T extends { name: string }>(items: T[]): T[] =>
    items.map((item) => copyOf(item, { name: rename(item.name) } as Partial<T>));
  const graph = (inner: GraphProto): GraphProto =>
    copyOf(inner, {
      node: inner.node.map(node),
      input: named(inner.input),
      output: named(inner.output),
      initializer: named(inner.initializer),
      valueInfo: named(inner.valueInfo),
    });
  const attribute = (own: AttributeProto): AttributeProto[] => {
    if (!own.refAttrName) return [copyOf(own, { g: own.g && graph(own.g) })];
    const given = [...call.attribute, ...body.attributeProto].find(({ name }) => name === own.refAttrName);
    return given ? [copyOf(given, { name: own.name })] : [];
  };
  const node = (inner: NodeProto): NodeProto =>
    copyOf(inner, {
      input: inner.input.map(rename),
      output: inner.output.map(rename),
      attribute: inner.attribute.flatMap(attribute),
    });
  return body.node.map(node);
}
