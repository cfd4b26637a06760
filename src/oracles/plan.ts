// What judging a case takes: each graph's envelopes, and a job for each graph in each configuration.
import { type Case, type Graph, inputsOf } from "../graph/graph.js";
import { nameText } from "../graph/text.js";
import { encodeModel } from "../onnx/encode.js";
import { origins } from "../onnx/origin.js";
import { firstDisjoint } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { sameType, type Tensors, typeText } from "../tensor/tensor.js";
import { type Analysis, analyze, requireDeclared } from "./envelopes.js";
import type { Job, Runner } from "./runner.js";
import type { Side } from "./verdict.js";

/** No result is legal for both graphs. Of a pair that we derived, that is our own fault. */
export class NotEquivalent extends InputError {}

export interface JudgeOptions extends Partial<
  Pick<Job, "runs" | "options" | "disable" | "logPasses" | "timeoutSeconds">
> {
  readonly configs?: readonly string[];
}

export interface Bounded extends Analysis {
  readonly side: Side;
  readonly graph: Graph;
}

export interface Plan {
  readonly sides: readonly Bounded[];
  /** None when a graph may do something undefined. */
  readonly steps: readonly { readonly bounded: Bounded; readonly job: Job }[];
  /** The backend's least optimized configuration, whether or not a step uses it. */
  readonly plainest: string;
}

/** Bounds a graph's outputs, and checks the types that it declares. */
export function boundsOf(graph: Graph, inputs: Tensors): Analysis {
  const annotations = origins.get(graph)?.annotations;
  const declared = annotations && new Map(annotations.map((port) => [port.name, port]));
  const analysis = analyze(graph, inputs, {
    outputsOnly: declared !== undefined || graph.nodes.length > 200,
    onResult: declared && ((name, envelope) => declared.has(name) && requireDeclared(declared.get(name)!, envelope)),
  });
  for (const port of graph.outputs) requireDeclared(port, analysis.envelopes.get(port.name));
  return analysis;
}

function requireOverlap(model: Bounded, equivalent: Bounded): void {
  for (const { name } of model.graph.outputs) {
    const [a, b] = [model.envelopes.get(name), equivalent.envelopes.get(name)];
    if (!a || !b || a === b || !equivalent.graph.outputs.some((port) => port.name === name)) continue;
    const at = sameType(a, b) ? firstDisjoint(a, b) : 0;
    if (at < 0) continue;
    const where = sameType(a, b)
      ? `element ${at} of ${nameText(name)}`
      : `${nameText(name)}, ${typeText(a)} in one and ${typeText(b)} in the other,`;
    throw new NotEquivalent(`the two graphs are not equivalent: ${where} differs by more than rounding`);
  }
}

export function planOf(
  subject: Case,
  runner: Omit<Runner, "run">,
  { configs = runner.configs, runs = 2, ...options }: JudgeOptions = {},
): Plan {
  const sides = (["model", "equivalent"] as const).flatMap((side): Bounded[] => {
    const graph = subject[side];
    return graph ? [{ side, graph, ...boundsOf(graph, subject.inputs) }] : [];
  });
  const [plainest] = runner.configs;
  if (sides.some(({ gaps }) => gaps.some(({ kind }) => kind === "undefined"))) return { sides, steps: [], plainest };
  if (sides.length === 2) requireOverlap(sides[0], sides[1]);
  const steps = sides.flatMap((bounded) => {
    const job = {
      ...options,
      model: encodeModel(bounded.graph),
      inputs: inputsOf(bounded.graph, subject.inputs),
      runs,
    };
    return configs.map((config) => ({ bounded, job: { ...job, config } }));
  });
  return { sides, steps, plainest };
}
