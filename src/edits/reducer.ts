import { declaredFor } from "../graph/declared.js";
import { deadEndsOf, pruned } from "../graph/edit.js";
import { type Graph, inputsOf } from "../graph/graph.js";
import { validate } from "../graph/validate.js";
import { NoResult } from "../ops/operator.js";
import type { Envelope } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import type { Tensor, TensorType } from "../tensor/tensor.js";
import { analyze, type Lookup, lookupIn } from "../oracles/envelopes.js";
import type { Recipe } from "../oracles/recipe.js";
import { withRetypedSubgraphs } from "./runs.js";

/** A valid recipe, with the envelopes of its values. */
export interface Specimen extends Recipe {
  readonly envelopes: ReadonlyMap<string, Envelope>;
  readonly earlierEnvelopes: readonly ReadonlyMap<string, Envelope>[];
  /** The operators that have no envelope here, on some data set. */
  readonly unbounded: readonly string[];
  /** Finds containers too. */
  readonly lookup: Lookup;
  /** Results that nothing reads. They stay until a reducer removes them, as a fault may need them. */
  readonly deadEnds: readonly string[];
}

/** Proposes simpler recipes, the boldest first. They need not be valid. */
export type Reducer = (specimen: Specimen) => Iterable<Recipe>;

/** A reducer that is told whether each of its candidates failed, and goes on from there. Its candidates are valid. */
export type Search = (specimen: Specimen) => Generator<Specimen, void, boolean | undefined>;

/** A proposal with what nothing needs removed and its ports retyped, if it is valid and defined. */
export function settled(
  { graph: proposed, inputs, earlier = [], steps }: Recipe,
  kept: readonly string[],
  isGiven = false,
): Specimen | undefined {
  try {
    const graph = pruned(proposed, kept);
    validate(graph);
    const { envelopes, containers, gaps } = analyze(graph, inputs);
    const lookup = lookupIn({ envelopes, containers });
    const others = earlier.map((set) => analyze(graph, set));
    const allGaps = gaps.concat(...others.map((other) => other.gaps));
    if (graph.nodes.length === 0 || allGaps.some(({ kind }) => kind !== "no-envelope")) return undefined;
    if (!isGiven && graph.outputs.some(({ name, verbatimType }) => containers.has(name) && !verbatimType))
      return undefined;
    const earlierEnvelopes = others.map((other) => other.envelopes);
    const typesOf = (name: string): TensorType[] | undefined => {
      const last = envelopes.get(name) ?? inputs.get(name);
      return last && [last, ...earlier.map((set, at) => earlierEnvelopes[at].get(name) ?? set.get(name) ?? last)];
    };
    const outputs = [...new Map(graph.outputs.map((port) => [port.name, port])).values()];
    const declared = declaredFor({ ...graph, outputs }, typesOf);
    const typed = isGiven ? declared : withRetypedSubgraphs(declared, [lookup, ...others.map(lookupIn)]);
    const fed = inputsOf(typed, inputs);
    const sets = earlier.map((set) => (set === inputs ? fed : inputsOf(typed, set)));
    return {
      graph: typed,
      inputs: fed,
      earlier: sets,
      steps,
      envelopes,
      earlierEnvelopes,
      unbounded: allGaps.map(({ node }) => node.op),
      lookup,
      deadEnds: deadEndsOf(typed),
    };
  } catch (error) {
    if (error instanceof InputError || error instanceof NoResult) return undefined;
    throw error;
  }
}

export const specimenOf = (recipe: Recipe): Specimen | undefined => settled(recipe, deadEndsOf(recipe.graph), true);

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
