import type { Case, Graph, Node } from "../graph/graph.js";
import type { Tensors } from "../tensor/tensor.js";

/** One rewrite, at the value named `at`. Its choices are drawn from `seed`. */
export interface Step {
  readonly rewrite: string;
  readonly at: string;
  readonly seed: number;
  /** For a rewrite that undoes another: the node that was there before. */
  readonly fused?: Node;
}

/** A pair in the form that can shrink without losing its equivalence. */
export interface Recipe {
  readonly graph: Graph;
  readonly inputs: Tensors;
  readonly earlier?: Case["earlier"];
  readonly steps: readonly Step[];
}

/** The base graph alone. */
export const caseOf = ({ graph, inputs, earlier }: Recipe): Case => ({ model: graph, inputs, earlier });

export const recipeOf = ({ model, inputs, earlier }: Case): Recipe => ({ graph: model, inputs, earlier, steps: [] });
