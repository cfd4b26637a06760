// New inputs, constants and names.
import { namesOf } from "../graph/edit.js";
import { portOf } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import type { Tensor } from "../tensor/tensor.js";
import { withGraph } from "./reducer.js";

/** Gives names that the graph lacks, a new one each time. */
export function namerOf({ graph }: Recipe): () => string {
  const names = namesOf(graph);
  let number = names.size;
  return () => {
    while (names.has(`e${number}`)) number++;
    return `e${number++}`;
  };
}

export const freeName = (recipe: Recipe): string => namerOf(recipe)();

export function withLeaf(recipe: Recipe, name: string, tensor: Tensor, isConstant: boolean): Recipe {
  const { graph } = recipe;
  const [ports, constants] = [graph.inputs.filter((port) => port.name !== name), new Map(graph.constants)];
  if (isConstant) return withGraph(recipe, { inputs: ports, constants: constants.set(name, tensor) });
  constants.delete(name);
  const fed = withGraph(recipe, { inputs: [...ports, portOf(name, tensor)], constants });
  return { ...fed, inputs: new Map(recipe.inputs).set(name, tensor) };
}

/** Its type is declared once the recipe is settled. */
export const withOutputs = (recipe: Recipe, names: readonly string[]): Recipe =>
  withGraph(recipe, { outputs: [...recipe.graph.outputs, ...names.map((name) => ({ name, dtype: "bool" as const }))] });
