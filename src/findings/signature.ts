// What tells one cause from another: cheaply before shrinking, and precisely after.
import { createHash } from "node:crypto";
import { pruned } from "../graph/edit.js";
import { allNodes, type Case, type Graph, type Node } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { familyHeadOf, parameterName } from "../ops/kin.js";
import { OPERATORS } from "../ops/table.js";
import { analyze } from "../oracles/envelopes.js";
import type { Symptom } from "../oracles/symptom.js";
import { isFloat, isWideInteger } from "../tensor/dtype.js";
import { type Envelope, isBounded } from "../tensor/envelope.js";

/** These only say where the data lies, and differ between two shrinks of one fault. */
const INCIDENTAL = new Set(
  "axis axes perm kernel_shape to equation value num_outputs split then_branch else_branch dtype".split(" "),
);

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
  return [isFloat(dtype) ? dtype : "integers"];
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

export interface Cause {
  /** The readable part of the id. */
  readonly label: readonly string[];
  readonly key: readonly unknown[];
}

/** These apply many rules, so their name alone doesn't tell a cause. */
const BROAD_PASS = /TransposeOptimizer|Fold|FuseOps|RuleBased|Nchwc|Nhwc|QDQSelector|SimplifyExpr|Alter|Common/;
export const isNarrow = (pass: string): boolean => !BROAD_PASS.test(pass);
const FILLER =
  /Error$|^(Check|failed|false|importing|the|Node|Type|Status|Compute|virtual|const|void|common|onnxruntime|std|with|was)$/;

const isSharedEdge = (trait: string): boolean => /^empty$|^past 32 bits$|noop_with_empty_axes/.test(trait);

/** The operator that stands for all those that meet these traits with the same code as `op`. */
function sharedCodeOf(op: string, traits: readonly string[]): string {
  const { orders, mirrors = op } = OPERATORS.get(op) ?? {};
  if (!traits.some(isSharedEdge)) return traits.includes("not finite") ? mirrors : op;
  // A family rests on one loop, and all operators that order numbers on one comparison.
  if (!traits.includes("past 32 bits")) return familyHeadOf(op);
  return orders ? "Max" : familyHeadOf(op) === "ReduceSum" ? "ReduceSum" : op;
}

/**
 * The cause of a shrunk case. `pass` is the one whose removal cures it, and `kernel` the node that is wrong with
 * optimizations off.
 */
export function causeOf(
  subject: Case,
  { verdict, gist }: Symptom,
  { pass: own, kernel }: { pass?: string; kernel?: Node },
): Cause {
  const pass = own?.replace(/L[12]$/, "");
  const nodes = kernel ? [kernel] : mainNodesOf(subject.model);
  const traits = traitsOf(subject, nodes);
  const words = (gist.match(/[A-Za-z]{3,}/g) ?? []).filter((word) => !FILLER.test(word));
  const hasNarrowPass = pass !== undefined && isNarrow(pass);
  // Many passes can lead to one refusal.
  if (verdict === "error" && gist.includes("is not supported")) return { label: words.slice(0, 4), key: [gist] };
  // What a narrow pass breaks, the next step reports in its own words.
  if (verdict === "error" && hasNarrowPass)
    return { label: [pass], key: [pass, /not a graph input/.test(gist) ? "dangling" : "error"] };
  // The message names the cause. The operators only say how the graph got there.
  if (verdict === "error" && words.length > 0) return { label: pass ? [pass] : words.slice(0, 4), key: [gist, pass] };
  // A pass that matches one pattern has many ways to be fed it.
  if (hasNarrowPass)
    return { label: [pass], key: [gist, pass, traits.filter((trait) => /keepdims|float64|integers/.test(trait))] };
  const sharesCode = traits.some(isSharedEdge);
  const ops = [...new Set(nodes.map(({ op }) => sharedCodeOf(op, traits)))].sort();
  return {
    label: ops,
    key: [gist, pass, ops, traits.map((trait) => (sharesCode ? trait.replace(/^\w+\./, "") : trait))],
  };
}

/** An id without its verdict. One cause may give a wrong value in one case, and a wrong shape in the next. */
export const causeIn = (id: string): string => id.replace(/^(wrong-result|wrong-type|nondeterministic)-/, "");

export function idOf(verdict: string, { label, key }: Cause): string {
  const words = label
    .slice(0, 4)
    .join("-")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 48);
  const hash = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 6);
  return `${verdict}-${words}-${hash}`.replace(/-+/g, "-");
}
