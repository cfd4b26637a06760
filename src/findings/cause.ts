// What tells one cause from another: cheaply before shrinking, and precisely after.
import type { Greeting } from "../executor/host/greeting.js";
import { pruned } from "../graph/edit.js";
import { hasFunctions } from "../graph/functions.js";
import { allNodes, type Case, type Graph, type Node, producerOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { familyHeadOf, handlesContainers, parameterName } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import { analyze } from "../oracles/envelopes.js";
import { type BackendOptions } from "../oracles/runner.js";
import type { Symptom } from "../oracles/symptom.js";
import { isFloat, isPacked, isWideInteger } from "../tensor/dtype.js";
import { type Envelope, isBounded } from "../tensor/envelope.js";
import { sameType } from "../tensor/tensor.js";
import { type Cause } from "./finding.js";

/** These only say where the data lies, and differ between two shrinks of one fault. */
const INCIDENTAL = new Set(
  `axis axes perm kernel_shape to equation value num_outputs split then_branch else_branch dtype
  q_num_heads kv_num_heads qkv_hidden_sizes`.split(/\s+/),
);

/** The trait of a fault in shape inference, for which an operator's sizes and attributes don't matter. */
export const INFERRED_SHAPE = "inferred shape";

/** The attributes that depart from their defaults. */
function attributesOf(node: Node, opset: number): string[] {
  const signature = signatureOf(node.op, opset);
  return Object.entries(node.attrs)
    .filter(
      ([name, value]) =>
        !INCIDENTAL.has(name) &&
        value !== signature?.defaults[name] &&
        (typeof value === "string" || !signature?.attrs.get(name)?.required),
    )
    .map(
      ([name, value]) =>
        `${node.op}.${name}${typeof value === "string" && !/auto_pad|policy/.test(name) ? `=${value}` : ""}`,
    )
    .sort();
}

function kindOf({ dtype }: Envelope): string[] {
  if (dtype === "float32" || dtype === "bool") return [];
  return [isFloat(dtype) ? dtype : isPacked(dtype) ? "4-bit integers" : "integers"];
}

/** All that the shrinker couldn't take away from these nodes. An edge in the data outweighs their attributes. */
function traitsOf({ model, inputs }: Case, nodes: readonly Node[]): string[] {
  const { envelopes } = analyze(model, inputs);
  const data = nodes
    .flatMap((node) => node.inputs.filter((_, at) => !parameterName(node, at, model.opset)))
    .flatMap((name) => envelopes.get(name) ?? []);
  if (data.some(({ lo }) => lo.length === 0)) return ["empty"];
  const results = nodes.flatMap((node) => node.outputs).flatMap((name) => envelopes.get(name) ?? []);
  if ([...data, ...results].some((value) => isWideInteger(value.dtype) && !isBounded(value, 2 ** 31 - 1)))
    return ["past 32 bits"];
  const attributes = nodes.flatMap((node) => attributesOf(node, model.opset));
  // Strides and pads are often needed only to make room for another attribute.
  const weak = attributes.some((attribute) => attribute.endsWith("auto_pad"))
    ? /\.(strides|ceil_mode)$/
    : /\.(strides|pads)$/;
  const telling = attributes.filter((attribute) => !weak.test(attribute));
  const isFinite = data.every((operand) => !isFloat(operand.dtype) || isBounded(operand));
  return [
    ...new Set([...(isFinite ? (telling.length > 0 ? telling : attributes) : ["not finite"]), ...data.flatMap(kindOf)]),
  ].sort();
}

/** Those behind the output that has the most. The others mostly just give an optimizer a reason for another round. */
const mainNodesOf = (model: Graph): Node[] =>
  model.outputs
    .map((port) => allNodes(pruned({ ...model, outputs: [port] })))
    .reduce((most, nodes) => (nodes.length > most.length ? nodes : most));

/** The node whose result a wrong Shape reads, past those that only hand a shape on. */
function misinferredIn({ model, inputs }: Case): Node | undefined {
  const { envelopes } = analyze(model, inputs);
  const shapeOf = (name: string): string => String(envelopes.get(name)?.shape);
  const handsOn = ({ inputs: [x, ...others], outputs: [y] }: Node): boolean =>
    others.length === 0 && producerOf(model, x) !== undefined && shapeOf(x) === shapeOf(y);
  const last = model.outputs.length === 1 ? producerOf(model, model.outputs[0].name) : undefined;
  let node = last?.op === "Shape" ? producerOf(model, last.inputs[0]) : undefined;
  while (node && handsOn(node)) node = producerOf(model, node.inputs[0]);
  return node;
}

const isSharedEdge = (trait: string): boolean => /^empty$|^past 32 bits$|noop_with_empty_axes/.test(trait);

/** The operator that stands for all those that meet these traits with the same code as `op`. */
function sharedCodeOf(op: string, traits: readonly string[]): string {
  const { orders, mirrors = op } = OPERATORS.get(op) ?? {};
  if (!traits.some(isSharedEdge)) return traits.includes("not finite") ? mirrors : op;
  // A family rests on one loop, and all operators that order numbers on one comparison.
  if (!traits.includes("past 32 bits")) return familyHeadOf(op);
  return orders ? "Max" : familyHeadOf(op) === "ReduceSum" ? "ReduceSum" : op;
}

/** A sequence is seen only through some reader, so an attribute of one of its operators singles that one out. */
function operatorsOf(nodes: readonly Node[], traits: readonly string[]): string[] {
  const ops = nodes.map(({ op }) => op);
  const singled = ops.filter((op) => handlesContainers(op) && traits.some((trait) => trait.startsWith(`${op}.`)));
  return singled.length > 0 ? ops.filter((op) => !handlesContainers(op) || singled.includes(op)) : ops;
}

const operatorOfKernel = (kernel: string): string =>
  OPERATORS.has(kernel) ? kernel : ([...OPERATORS.keys()].find((op) => op.endsWith(`.${kernel}`)) ?? kernel);

const FILLER =
  /Error$|^(Check|failed|false|importing|the|Node|Type|Status|Compute|virtual|const|void|common|std|with|was)$/;

/** What must have run on the compiled model before. */
export function historyOf({ inputs, earlier = [] }: Case): Cause["history"] {
  const hasOtherSizes = earlier.some((set) => [...set].some(([name, tensor]) => !sameType(tensor, inputs.get(name)!)));
  return earlier.length === 0 ? undefined : hasOtherSizes ? "an earlier run at other sizes" : "an earlier run";
}

/** What triage has learned of a shrunk case. */
export interface Evidence {
  readonly subject: Case;
  readonly symptom: Symptom;
  /** The pass whose removal cures it. */
  readonly pass?: string;
  /** The node that is wrong with optimizations off. */
  readonly kernel?: Node;
  /** The kernels that the optimizer made of it. */
  readonly fusedInto?: readonly string[];
  /** Whether the least optimized configuration gets it right. */
  readonly optimizedOnly?: boolean;
  /** The options that it needs. */
  readonly options?: BackendOptions;
}

export function causeOf(
  {
    subject,
    symptom: { verdict, gist, frames },
    pass: own,
    kernel,
    fusedInto = [],
    optimizedOnly,
    options = {},
  }: Evidence,
  {
    name,
    narrowSwitches,
    aliases,
    tellingMessages,
    damages,
  }: Pick<Greeting, "name" | "narrowSwitches" | "aliases" | "tellingMessages" | "damages">,
): Cause {
  const told = tellingMessages.map((pattern) => gist.match(pattern)?.[0]).find(Boolean);
  const message = told ?? gist;
  const pass = own !== undefined && Object.hasOwn(aliases, own) ? aliases[own] : own;
  const needed = Object.entries(options).map(([key, value]) => `${key}=${value}`);
  const seen = { message, frames, history: historyOf(subject), options: needed.length > 0 ? needed.sort() : undefined };
  const words = (message.replaceAll(`${name}::`, "").match(/[A-Za-z]{3,}/g) ?? [])
    .filter((word) => !FILLER.test(word))
    .slice(0, 4);
  // Many passes can lead to one refusal, or to one telling message.
  if (verdict === "error" && (told ?? message.includes("is not supported"))) return { label: words, ...seen };
  const isNarrow = pass !== undefined && narrowSwitches.includes(own!);
  const nodes = kernel ? [kernel] : mainNodesOf(subject.model);
  const traits = [...traitsOf(subject, nodes), ...(hasFunctions(subject.model) ? ["in a function"] : [])];
  // What such a pass makes of an empty tensor goes wrong in as many ways as the 0 has places, so the edge names it.
  if (verdict === "error" && isNarrow && traits.includes("empty")) return { label: [pass], pass, traits, ...seen };
  const [damage] = Object.entries(damages).find(([, pattern]) => message.match(pattern)) ?? [];
  if (verdict === "error" && isNarrow && damage) return { label: [pass], pass, damage, ...seen };
  // The message names the cause. The operators only say how the graph got there.
  if (verdict === "error" && words.length > 0) return { label: pass ? [pass] : words, pass, ...seen };
  // A pass that matches one pattern has many ways to be fed it.
  if (isNarrow)
    return { label: [pass], pass, traits: traits.filter((trait) => /keepdims|float64|integers/.test(trait)), ...seen };
  const { op: misinferred } = (optimizedOnly && verdict.startsWith("wrong") && misinferredIn(subject)) || {};
  if (misinferred)
    return { label: ["shape", misinferred], pass, ops: [misinferred], traits: [INFERRED_SHAPE], ...seen };
  const sharesCode = traits.some(isSharedEdge);
  // Many graphs are fused into one kernel, and it is the kernel that meets an edge of the data.
  const isFusedKernel = sharesCode && fusedInto.length > 0;
  const running = isFusedKernel ? fusedInto.map(operatorOfKernel) : operatorsOf(nodes, traits);
  const ops = [...new Set(running.map((op) => sharedCodeOf(op, traits)))].sort();
  return {
    label: ops,
    pass: isFusedKernel ? undefined : pass,
    ops,
    traits: traits.map((trait) => (sharesCode ? trait.replace(/^\w+\./, "") : trait)),
    optimized: optimizedOnly && pass === undefined && !kernel ? true : undefined,
    ...seen,
  };
}
