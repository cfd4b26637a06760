import type { Attrs, Node } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import type { Tensor } from "../tensor/tensor.js";
import { namerOf, withLeaf } from "./leaves.js";
import { withGraph } from "./reducer.js";

export const plainNode = (op: string, inputs: readonly string[], output: string, attrs: Attrs = {}): Node => ({
  op,
  inputs,
  outputs: [output],
  attrs,
});

/** The leaves and nodes that an edit adds to a recipe. Each method gives the name of the new value. */
export class Additions {
  readonly fresh: () => string;
  readonly #nodes: Node[] = [];
  #recipe: Recipe;

  constructor(recipe: Recipe) {
    this.#recipe = recipe;
    this.fresh = namerOf(recipe);
  }

  stored(tensor: Tensor): string {
    return this.#leaf(tensor, true);
  }

  fed(tensor: Tensor): string {
    return this.#leaf(tensor, false);
  }

  op(op: string, inputs: readonly string[], attrs?: Attrs): string {
    this.#nodes.push(plainNode(op, inputs, this.fresh(), attrs));
    return this.#nodes.at(-1)!.outputs[0];
  }

  /** The recipe with `nodes` in place of `count` nodes at a position, and the new ones before them. */
  before(position: number, count: number, ...nodes: Node[]): Recipe {
    return withGraph(this.#recipe, {
      nodes: this.#recipe.graph.nodes.toSpliced(position, count, ...this.#nodes, ...nodes),
    });
  }

  #leaf(tensor: Tensor, isConstant: boolean): string {
    const name = this.fresh();
    this.#recipe = withLeaf(this.#recipe, name, tensor, isConstant);
    return name;
  }
}
