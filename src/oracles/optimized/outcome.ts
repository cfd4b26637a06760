// From an optimizer's result to the outcome of a job. A runtime is asked only for what has no envelope.
import { sharesNodeNames, withoutNodeNames } from "../../graph/form.js";
import { type Case, dataSetsOf, type Graph } from "../../graph/graph.js";
import { nodeLabel } from "../../graph/text.js";
import type { Profile } from "../../ops/profile.js";
import { InputError } from "../../tensor/input-error.js";
import { sameType, type Tensor, type Tensors } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { witnessOf } from "../compare.js";
import { analyze, type Gap } from "../envelopes.js";
import { type Bounds, boundsOf } from "../plan.js";
import type { Outcome, RunResult } from "../runner.js";
import { allowingForFolding, type Envelopes, standIn } from "./meeting.js";
import { decodeOptimized, INVALID, requireFed } from "./validity.js";

export interface Means {
  /** Runs a graph as it is written. */
  readonly execute: (graph: Graph, inputs: Tensors) => Promise<RunResult>;
  readonly profile?: Profile;
  /** Every output must come from a real run. */
  readonly needsValues?: boolean;
}

type Graphs = readonly [before: Graph, after: Graph];

function invalid(error: unknown): RunResult {
  if (!(error instanceof InputError)) throw error;
  return { kind: "error", message: `${INVALID}: ${error.message}` };
}

/** `after` without the outputs that it has added. Nobody asks for them, and a runtime may not hand them out. */
function asCalled(before: Graph, after: Graph): Graph {
  const outputs = after.outputs.filter((port) => before.outputs.some(({ name }) => name === port.name));
  return outputs.length < after.outputs.length ? { ...after, outputs } : after;
}

/** The runtime isn't under test, so its failure counts only if it runs the original and rejects the result. */
async function executed(
  [before, after]: Graphs,
  inputs: Tensors,
  { execute }: Means,
  gaps: readonly Gap[] = [],
): Promise<RunResult> {
  const result = await execute(asCalled(before, after), inputs);
  if (result.kind === "ran") return result;
  // What only we can't bound is valid, whatever the runtime thinks of it.
  const isValid = gaps.length > 0 && gaps.every(({ kind }) => kind === "undecidable");
  const gap = gaps.find(({ kind }) => kind === "undefined");
  const isRejected =
    result.kind === "error" && !isValid && after !== before && (await execute(before, inputs)).kind === "ran";
  const why = gap ? `${nodeLabel(gap.node)}: ${gap.reason}` : `the runtime rejects it: ${result.message}`;
  return isRejected
    ? { kind: "error", message: `${INVALID}: ${why}` }
    : { kind: "unsupported", message: `it can be judged only by running it, and the runtime fails: ${result.message}` };
}

/** An output of another type is a graver fault than the declaration that it breaks, and says more. */
function boundsAfter([before, after]: Graphs, legal: Envelopes, inputs: Tensors, profile?: Profile): Bounds {
  try {
    return boundsOf(after, inputs, profile);
  } catch (error) {
    const { envelopes, gaps } = analyze(after, inputs, { profile, outputsOnly: true });
    const isRetyped = ({ name }: { name: string }): boolean =>
      legal.has(name) && envelopes.has(name) && !sameType(legal.get(name)!, envelopes.get(name)!);
    if (before.outputs.some(isRetyped)) return { envelopes, gaps };
    throw error;
  }
}

/** The runtime's values for these outputs, but for those that it gets wrong in the original too. */
async function trusted(
  before: Graph,
  legal: Envelopes,
  values: Tensors,
  inputs: Tensors,
  means: Means,
): Promise<Tensors> {
  const isOutside = (name: string, actual: Tensor): boolean =>
    legal.has(name) && !(sameType(actual, legal.get(name)!) && !witnessOf(name, actual, legal.get(name)!));
  if (![...values].some(([name, actual]) => isOutside(name, actual))) return values;
  const original = await means.execute(before, inputs);
  const isRight = (name: string): boolean => original.kind === "ran" && !isOutside(name, original.outputs.get(name)!);
  return new Map([...values].filter(([name, actual]) => !isOutside(name, actual) || isRight(name)));
}

async function resultOf(graphs: Graphs, inputs: Tensors, means: Means): Promise<RunResult> {
  const [before, after] = graphs;
  const legal = means.needsValues ? undefined : boundsOf(before, inputs, means.profile).envelopes;
  let bounds: Bounds | undefined;
  try {
    requireFed(after, inputs);
    if (legal && after !== before) bounds = boundsAfter(graphs, legal, inputs, means.profile);
  } catch (error) {
    return invalid(error);
  }
  if (!legal) return executed(graphs, inputs, means);

  const own = bounds ? allowingForFolding(graphs, [legal, bounds.envelopes], inputs) : legal;
  const names = before.outputs.map(({ name }) => name);
  const open = names.filter((name) => !legal.has(name) || !own.has(name));
  const run = open.length > 0 ? await executed(graphs, inputs, means, bounds?.gaps) : undefined;
  if (run && run.kind !== "ran" && (run.kind === "error" || open.some((name) => !legal.has(name)))) return run;
  const given = new Map(run?.kind === "ran" ? open.map((name) => [name, run.outputs.get(name)!]) : []);
  const values = await trusted(before, legal, given, inputs, means);
  const shareOf = (name: string): number => (values.has(name) ? 1 : own.has(name) ? tightShare(own.get(name)!) : 0);
  return {
    kind: "ran",
    outputs: new Map(names.map((name) => [name, values.get(name) ?? standIn(legal.get(name)!, own.get(name))])),
    tight: names.reduce((sum, name) => sum + shareOf(name), 0) / names.length,
  };
}

/** A runtime may refuse nodes of one name, which an optimizer has taken and handed on. */
function namingApart(given: Graph, means: Means): Means {
  if (!sharesNodeNames(given)) return means;
  return { ...means, execute: (graph, inputs) => means.execute(withoutNodeNames(graph), inputs) };
}

/** Judges `optimized`, or else the model as it is, on each of the case's data sets. */
export async function outcomeAfter(subject: Case, optimized: Uint8Array | undefined, means: Means): Promise<Outcome> {
  let after: Graph;
  try {
    after = optimized ? decodeOptimized(optimized, subject.model) : subject.model;
  } catch (error) {
    return invalid(error);
  }
  const results = new Map<Tensors, RunResult>();
  for (const inputs of new Set(dataSetsOf(subject)))
    results.set(inputs, await resultOf([subject.model, after], inputs, namingApart(subject.model, means)));
  const earlier = subject.earlier?.length ? subject.earlier.map((inputs) => results.get(inputs)!) : undefined;
  return { ...results.get(subject.inputs)!, earlier };
}
