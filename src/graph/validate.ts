import type { DType } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import type { TensorType } from "../tensor/tensor.js";
import { domainOf } from "./domain.js";
import { type Graph, type Node, readsOf, subgraphsOf } from "./graph.js";
import { NEWEST_OPSET, type Operand, operandAt, type Signature, signatureOf, versionsOf } from "./signature.js";
import { nameText, nodeLabel } from "./text.js";

/** What is wrong with a node's operand counts and attributes, if anything. */
export function formComplaint(node: Node, signature: Signature): string | undefined {
  for (const side of ["inputs", "outputs"] as const) {
    const [names, operands] = [node[side], signature[side]];
    if (names.length > 0 && !operandAt(operands, names.length - 1)) return `it has too many ${side}`;
    for (let at = 0; at < Math.max(names.length, operands.length); at++) {
      const operand = operandAt(operands, at)!;
      if (!names[at] && !operand.optional && !(operand.variadic && operand.variable === ""))
        return `${operand.name} is missing`;
    }
  }
  for (const name in node.attrs) if (!signature.attrs.has(name)) return `it has no attribute ${nameText(name)}`;
  for (const [name, { required }] of signature.attrs)
    if (required && node.attrs[name] === undefined && !node.verbatim?.has(name)) return `${name} is missing`;
  return undefined;
}

/** What is wrong with the element types of operands, if anything. */
export function typeComplaint(
  operands: readonly Operand[],
  types: readonly (Pick<TensorType, "dtype" | "container"> | undefined)[],
): string | undefined {
  const bound: Record<string, DType> = {};
  for (let at = 0; at < types.length; at++) {
    const [dtype, operand] = [types[at]?.dtype, operandAt(operands, at)];
    if (!dtype || !operand) continue;
    const container = types[at]!.container;
    if (!operand[container ? (`${container}s` as const) : "dtypes"].includes(dtype))
      return `${operand.name} can't be ${container ? `${container === "optional" ? "an" : "a"} ${container} of ` : ""}${dtype}`;
    if (operand.variable && (bound[operand.variable] ??= dtype) !== dtype)
      return `it mixes ${bound[operand.variable]} and ${dtype}`;
  }
  return undefined;
}

/** The nodes in an order in which they can run. It keeps the given one where it can. */
export function inRunOrder(nodes: readonly Node[]): Node[] {
  const producers = new Map(nodes.flatMap((node) => node.outputs.map((name) => [name, node] as const)));
  const states = new Map<Node, "open" | "done">();
  const ordered: Node[] = [];
  for (const stack = nodes.toReversed(); stack.length > 0;) {
    const node = stack.at(-1)!;
    if (states.has(node)) {
      if (states.get(node) === "open") ordered.push(node);
      states.set(stack.pop()!, "done");
      continue;
    }
    states.set(node, "open");
    for (const name of readsOf(node)) {
      const producer = producers.get(name);
      if (producer && states.get(producer) === "open")
        throw new InputError(`the graph has a cycle through ${nodeLabel(producer)}`);
      if (producer && !states.has(producer)) stack.push(producer);
    }
  }
  return ordered;
}

function nodeComplaint(node: Node, opset: number): string | undefined {
  const signature = signatureOf(node.op, opset);
  if (domainOf(node.op) || signature?.vendor || opset > NEWEST_OPSET) return undefined;
  if (!signature) return `opset ${opset} has no such operator`;
  if (signature.deprecated && signature === versionsOf(node.op).at(-1)) return `opset ${signature.since} removed it`;
  return formComplaint(node, signature);
}

/** Checks all that can be known without inputs. */
export function validate(graph: Graph, isOuter: (name: string) => boolean = () => false): void {
  const own = new Set<string>();
  const isKnown = (name: string): boolean => own.has(name) || isOuter(name);
  const define = (name: string): void => {
    if (own.has(name)) throw new InputError(`${nameText(name)} is defined twice`);
    if (name) own.add(name);
  };
  for (const name of [...graph.inputs.map((port) => port.name), ...graph.constants.keys()]) define(name);
  for (const node of graph.nodes) {
    const missing = node.inputs.find((name) => name && !isKnown(name));
    if (missing) throw new InputError(`${nodeLabel(node)} reads ${nameText(missing)}, which nothing defines`);
    for (const subgraph of subgraphsOf(node)) validate(subgraph, isKnown);
    const shadowing = node.outputs.find(isOuter);
    if (shadowing) throw new InputError(`${nameText(shadowing)} is defined in a subgraph and around it`);
    node.outputs.forEach(define);
    const complaint = nodeComplaint(node, graph.opset);
    if (complaint) throw new InputError(`${nodeLabel(node)}: ${complaint}`);
  }
  if (graph.outputs.length === 0) throw new InputError("the graph has no outputs");
  for (const { name } of graph.outputs) {
    if (own.has(name)) continue;
    if (isOuter(name)) throw new InputError(`a subgraph's output, ${nameText(name)}, is not a value of its own`);
    throw new InputError(`nothing defines the output ${nameText(name)}`);
  }
}
