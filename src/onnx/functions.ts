import type { AttributeProto, FunctionProto, GraphProto, NodeProto } from "onnx-buf";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";

const keyOf = (domain: string, name: string, overload: string): string => JSON.stringify([domain, name, overload]);

/** Replaces the calls of a model's local functions by their bodies. */
export class Inliner {
  readonly #functions: Map<string, FunctionProto>;
  #steps = 0;

  constructor(functions: readonly FunctionProto[]) {
    this.#functions = new Map(functions.map((body) => [keyOf(body.domain, body.name, body.overload), body]));
  }

  inlined(nodes: readonly NodeProto[], depth = 0): readonly NodeProto[] {
    if (depth > LIMITS.nesting) throw new InputError(`functions are nested past the limit of ${LIMITS.nesting}`);
    if ((this.#steps += nodes.length) > LIMITS.nodes)
      throw new InputError(`it has more than the limit of ${LIMITS.nodes} nodes`);
    if (this.#functions.size === 0) return nodes;
    return nodes.flatMap((node) => {
      const body = this.#functions.get(keyOf(node.domain, node.opType, node.overload));
      return body ? this.inlined(instantiated(body, node, `${body.name}#${this.#steps++}/`), depth + 1) : [node];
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
