// What tells one cause from another: cheaply before shrinking, and precisely after.
import { createHash } from "node:crypto";
import { allNodes, type Case, type Node, opsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { analyze } from "../oracles/envelopes.js";
import { parameterName } from "../oracles/shrink/parameters.js";
import type { Symptom } from "../oracles/symptom.js";
import { isFloat } from "../tensor/dtype.js";
import { type Envelope, isBounded } from "../tensor/envelope.js";

/** These only say where the data lies, and differ between two shrinks of one fault. */
const INCIDENTAL = new Set("axis axes perm kernel_shape to equation value num_outputs split then_branch else_branch dtype".split(" "));

/** The attributes that depart from their defaults. */
export function attributesOf(node: Node, opset: number): string[] {
  const signature = signatureOf(node.op, opset);
  return Object.entries(node.attrs)
    .filter(([name, value]) => !INCIDENTAL.has(name) && value !== signature?.defaults[name] && (typeof value === "string" || !signature?.attrs.get(name)?.required))
    .map(([name, value]) => `${node.op}.${name}${typeof value === "string" && name !== "auto_pad" ? `=${value}` : ""}`)
    .sort();
}

function kindOf({ dtype }: Envelope): string[] {
  if (dtype === "float32" || dtype === "bool") return [];
  return [isFloat(dtype) ? dtype : "integers"];
}

/** All that the shrinker couldn't take away from a case, besides its operators. */
function traitsOf({ model, inputs }: Case): string[] {
  const { envelopes } = analyze(model, inputs);
  const traits = allNodes(model).flatMap((node) => {
    const data = node.inputs.filter((_, at) => !parameterName(node, at, model.opset)).flatMap((name) => envelopes.get(name) ?? []);
    const edges = [
      ...(data.some(({ lo }) => lo.length === 0) ? ["empty"] : []),
      ...(data.some((operand) => isFloat(operand.dtype) && !isBounded(operand)) ? ["not finite"] : []),
    ];
    return [...attributesOf(node, model.opset), ...data.flatMap(kindOf), ...edges];
  });
  return [...new Set(traits)].sort();
}

export interface Cause {
  /** The readable part of the id. */
  readonly label: readonly string[];
  readonly key: readonly unknown[];
}

/** The cause of a shrunk case. `passes` are those whose removal cures it. */
export function causeOf(subject: Case, { verdict, gist }: Symptom, optimizedOnly: boolean, passes: readonly string[]): Cause {
  const ops = opsOf(subject.model);
  const [pass] = passes;
  if (verdict === "error") {
    // The message names the cause. Several operators only say how the graph got there.
    const words = (gist.match(/[A-Za-z]{3,}/g) ?? []).filter((word) => !/Error$|^(Check|failed|importing|the|Node|Type)$/.test(word));
    const named = words.find((word) => ops.includes(word));
    const label = pass ? [pass] : named ? [named] : ops.length === 1 ? ops : words.slice(0, 4);
    return { label, key: [gist, label] };
  }
  if (pass && !/Transpose(Optimizer|$)|Fold|FuseOps|RuleBased|Nchwc|QDQ|Simplify|Alter|Common/.test(pass)) {
    // A pass that matches one pattern has many ways to be fed it.
    return { label: [pass], key: [gist, pass, traitsOf(subject).filter((trait) => /keepdims|float64|integers/.test(trait))] };
  }
  return { label: ops, key: [gist, optimizedOnly, pass, ops, traitsOf(subject)] };
}

/** An id without its verdict. One cause may give a wrong value in one case, and a wrong shape in the next. */
export const causeIn = (id: string): string => id.replace(/^(wrong-result|wrong-type|nondeterministic)-/, "");

export function idOf(verdict: string, { label, key }: Cause): string {
  const words = label.slice(0, 4).join("-").toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 48);
  const hash = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 6);
  return `${verdict}-${words}-${hash}`.replace(/-+/g, "-");
}
