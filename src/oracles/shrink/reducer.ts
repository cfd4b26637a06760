import { deadEndsOf, pruned, withSubgraphs } from "../../graph/edit.js";
import { type Graph, hasBranches, inputsOf, type Node, type Port, portOf, readsOf } from "../../graph/graph.js";
import { fitsPort, validate } from "../../graph/validate.js";
import { demand, NoResult } from "../../ops/operator.js";
import type { Envelope } from "../../tensor/envelope.js";
import { InputError } from "../../tensor/input-error.js";
import type { Tensor } from "../../tensor/tensor.js";
import { analyze, runSubgraph } from "../envelopes.js";
import type { Recipe } from "../recipe.js";

/** A valid recipe, with the envelopes of its values. */
export interface Specimen extends Recipe {
  readonly envelopes: ReadonlyMap<string, Envelope>;
  /** Results that nothing reads. They stay until a reducer removes them, as a fault may need them. */
  readonly deadEnds: readonly string[];
}

/** Proposes simpler recipes, the boldest first. They need not be valid. */
export type Reducer = (specimen: Specimen) => Iterable<Recipe>;

/** Evaluating a graph skips the branch that isn't taken, but a proposal must keep that one valid too. */
function withRetypedBranches(node: Node, envelopes: ReadonlyMap<string, Envelope>): Node {
  if (!hasBranches(node) || !readsOf(node).every((name) => envelopes.has(name))) return node;
  return withSubgraphs(node, (branch) => {
    const results = runSubgraph(branch, (name) => envelopes.get(name));
    demand(
      results.every(({ dtype }, at) => dtype === (envelopes.get(node.outputs[at])?.dtype ?? dtype)),
      "the branches differ in type",
    );
    return { ...branch, outputs: branch.outputs.map(({ name }, at) => portOf(name, results[at])) };
  });
}

/** A proposal with what nothing needs removed and its ports retyped, if it is valid and defined. */
export function settled(
  { graph: proposed, inputs, steps }: Recipe,
  kept: readonly string[],
  isGiven = false,
): Specimen | undefined {
  try {
    const graph = pruned(proposed, kept);
    validate(graph);
    const { envelopes, gaps } = analyze(graph, inputs);
    if (graph.nodes.length === 0 || gaps.some(({ kind }) => kind !== "no-envelope")) return undefined;
    const retyped = (port: Port): Port => {
      const type = envelopes.get(port.name) ?? inputs.get(port.name);
      return !type || (port.shape && fitsPort(port, type)) ? port : portOf(port.name, type);
    };
    const outputs = [...new Map(graph.outputs.map((port) => [port.name, retyped(port)])).values()];
    const nodes = isGiven ? graph.nodes : graph.nodes.map((node) => withRetypedBranches(node, envelopes));
    const typed = { ...graph, nodes, inputs: graph.inputs.map(retyped), outputs };
    return { graph: typed, inputs: inputsOf(typed, inputs), steps, envelopes, deadEnds: deadEndsOf(typed) };
  } catch (error) {
    if (error instanceof InputError || error instanceof NoResult) return undefined;
    throw error;
  }
}

export const withGraph = (recipe: Recipe, change: Partial<Graph>): Recipe => ({
  ...recipe,
  graph: { ...recipe.graph, ...change },
});

/** The inputs and constants. */
export const leavesOf = ({ graph, inputs }: Recipe): [string, Tensor][] => [
  ...inputsOf(graph, inputs),
  ...graph.constants,
];

export function withLeaves(recipe: Recipe, changes: Iterable<readonly [string, Tensor]>): Recipe {
  const [inputs, constants] = [new Map(recipe.inputs), new Map(recipe.graph.constants)];
  for (const [name, tensor] of changes) (constants.has(name) ? constants : inputs).set(name, tensor);
  return { ...withGraph(recipe, { constants }), inputs };
}

/** Runs of `items`, from all of them down to one, halving the length. */
export function* chunksOf<T>(items: readonly T[]): Generator<T[]> {
  for (let length = items.length; length > 0; length = length === 1 ? 0 : Math.ceil(length / 2)) {
    for (let start = 0; start < items.length; start += length) yield items.slice(start, start + length);
  }
}
