// What a generated graph declares must be true on each of its data sets.
import { outrunsOpset } from "../edits/candidate.js";
import { withRetypedSubgraphs } from "../edits/runs.js";
import { declaredFor } from "../graph/declared.js";
import type { Graph } from "../graph/graph.js";
import { NoResult } from "../ops/operator.js";
import { type Analysis, lookupIn } from "../oracles/envelopes.js";
import { rememberedAnalysis } from "../oracles/plan.js";
import { InputError } from "../tensor/input-error.js";
import { sameType, type Tensors, type TensorType } from "../tensor/tensor.js";
import type { Support } from "./space.js";

function unlessInvalid<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch (error) {
    if (error instanceof InputError || error instanceof NoResult) return undefined;
    throw error;
  }
}

/** Nothing for a data set on which the graph is invalid or undefined. */
export function analysisOn(graph: Graph, set: Tensors, support: Support): Analysis | undefined {
  const analysis = unlessInvalid(() => rememberedAnalysis(graph, set, support.profile));
  return analysis?.gaps.length === 0 ? analysis : undefined;
}

/** The graph with all that it declares true on each of the data sets, if it takes them all. */
export function declaredOn(graph: Graph, sets: readonly Tensors[], support: Support): Graph | undefined {
  const analyses: Analysis[] = [];
  for (const set of sets) {
    const analysis = analysisOn(graph, set, support);
    if (!analysis) return undefined;
    analyses.push(analysis);
  }
  const typesOf = (name: string): TensorType[] | undefined => {
    const types = sets.map((set, at) => analyses[at].envelopes.get(name) ?? set.get(name));
    return types.every((type) => type !== undefined) ? types : undefined;
  };
  const varies = (name: string): boolean => typesOf(name)?.some((type, _, [first]) => !sameType(type, first)) ?? false;
  if (graph.outputs.some(({ name }) => !typesOf(name))) return undefined;
  if (!support.dynamicShapes && [...sets[0].keys(), ...analyses[0].envelopes.keys()].some(varies)) return undefined;
  const result = declaredFor(graph, typesOf);
  if (!result.outputs.every(({ shape }) => shape)) return undefined;
  const lookups = analyses.map(lookupIn);
  const typed = unlessInvalid(() => withRetypedSubgraphs(result, lookups));
  // Other sizes may bring about a broadcast, or branches of two shapes, which an old opset lacks.
  return typed && !outrunsOpset(typed, lookups) ? typed : undefined;
}
