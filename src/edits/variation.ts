// A variation lists the edits of one sort that a case allows, for those who want its neighbours.
import type { Node } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import type { DType } from "../tensor/dtype.js";
import type { Rng } from "../tensor/rng.js";
import type { Shape } from "../tensor/shape.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Specimen } from "./reducer.js";

/** What an edit can't derive from the case, and has the generator draw. */
export interface Drawer {
  readonly rng: Rng;
  tensor(dtype: DType, shape: Shape): Tensor;
  /** One of the operators that a case may have. */
  operator(): string;
  /** The recipe with one more node at its end, as `op` itself would draw it around a value. */
  around(specimen: Specimen, op: string, value: string): readonly [Recipe, Node] | undefined;
}

/** One edit, as the ways to make it. They need not be valid, and the first that is counts. */
export type Move = (drawer: Drawer) => Iterable<Recipe>;

/** Listing the moves must cost next to nothing, as few of them are made. */
export type Variation = (specimen: Specimen) => Iterable<Move>;
