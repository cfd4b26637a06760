// A setting is one thing about a case that can take a few named values, such as an operand's rank.
import { typeNameOf } from "../graph/domain.js";
import type { Node } from "../graph/graph.js";
import { operandAt, signatureOf } from "../graph/signature.js";
import { operandInRole } from "../ops/kin.js";
import type { Recipe } from "../oracles/recipe.js";
import type { Tensor } from "../tensor/tensor.js";
import { parametersOf } from "./parameters.js";
import type { Specimen } from "./reducer.js";

/** Where in a graph. Without a node, it is the whole case. */
export interface Spot {
  /** Its position among the graph's nodes. */
  readonly node?: number;
  readonly operand?: number;
  /** An attribute, or an operand that stands for one. */
  readonly name?: string;
}

export interface Setting {
  /** What it is called. `{}` stands for the spot. */
  readonly about: string;
  spots(specimen: Specimen): readonly Spot[];
  /** Nothing where the graph has no such spot. */
  valueAt(specimen: Specimen, spot: Spot): string | undefined;
  /** The values that it can be given. */
  values(specimen: Specimen, spot: Spot): readonly string[];
  /** For values that stand for a range. */
  has?(specimen: Specimen, spot: Spot, value: string): boolean;
  /** The ways to give it the value. They need not be valid. */
  set(specimen: Specimen, spot: Spot, value: string): Iterable<Recipe>;
  /** It mostly decides which kernel is used, and says little of what is wrong with it. */
  readonly selects?: true;
}

export const nodeAt = ({ graph }: Recipe, { node }: Spot): Node => graph.nodes[node!];

/** The input or constant at a spot. */
export function leafAt(recipe: Recipe, spot: Spot): readonly [name: string, tensor: Tensor] | undefined {
  const name = nodeAt(recipe, spot).inputs[spot.operand!];
  const tensor = recipe.graph.constants.get(name) ?? recipe.inputs.get(name);
  return tensor && [name, tensor];
}

export const operandSpots = ({ graph }: Recipe): Spot[] =>
  graph.nodes.flatMap(({ inputs }, node) => inputs.map((_, operand) => ({ node, operand })));

/** The first reader of each input and constant. */
export function leafSpots(recipe: Recipe): Spot[] {
  const seen = new Set<string>();
  return operandSpots(recipe).filter((spot) => {
    const [name] = leafAt(recipe, spot) ?? [];
    return name !== undefined && seen.size < seen.add(name).size;
  });
}

/** Those that hold data, and not shapes or axes. */
export function dataSpots(recipe: Recipe): Spot[] {
  const parameters = parametersOf(recipe);
  return leafSpots(recipe).filter((spot) => !parameters.has(leafAt(recipe, spot)![0]));
}

/** Its operand must keep its shape, as a scalar or a scale must. */
export const isRigid = (recipe: Recipe, spot: Spot): boolean =>
  spot.operand !== undefined &&
  operandInRole("rigid", nodeAt(recipe, spot).op, spot.operand, recipe.graph.opset) !== undefined;

type Leaf = NonNullable<ReturnType<typeof leafAt>>;

/** A setting of an input or a constant. */
export const ofLeaf = (
  about: string,
  valueOf: (tensor: Tensor, specimen: Specimen, name: string) => string | undefined,
  values: readonly string[] | ((tensor: Tensor) => readonly string[]),
  set: (specimen: Specimen, leaf: Leaf, value: string, spot: Spot) => Iterable<Recipe>,
): Setting => ({
  about,
  spots: dataSpots,
  valueAt(specimen, spot) {
    const leaf = leafAt(specimen, spot);
    return leaf && valueOf(leaf[1], specimen, leaf[0]);
  },
  values: (specimen, spot) => (typeof values === "function" ? values(leafAt(specimen, spot)![1]) : values),
  set: (specimen, spot, value) => set(specimen, leafAt(specimen, spot)!, value, spot),
});

/** Something that a whole case has or lacks, and that `without` takes away. */
export const ofCase = (
  about: string,
  isThere: (specimen: Specimen) => boolean,
  without: (specimen: Specimen) => Iterable<Recipe>,
): Setting => ({
  about,
  spots: () => [{}],
  valueAt: (specimen) => (isThere(specimen) ? "there" : "gone"),
  values: () => ["gone"],
  set: without,
});

const ORDINALS = ["first", "second", "third"];

/** As a reader knows the spot: by its operator, and by its order where that repeats. */
export function spotText(recipe: Recipe, spot: Spot): string {
  if (spot.node === undefined) return "";
  const node = nodeAt(recipe, spot);
  const alike = recipe.graph.nodes.filter(({ op }) => op === node.op);
  const order = alike.length > 1 && ORDINALS[alike.indexOf(node)];
  const owner = order ? `the ${order} ${typeNameOf(node.op)}` : typeNameOf(node.op);
  if (spot.operand === undefined) return spot.name === undefined ? owner : `${owner}'s ${spot.name}`;
  const operand = operandAt(signatureOf(node.op, recipe.graph.opset)?.inputs ?? [], spot.operand);
  return `${owner}'s ${operand && !operand.variadic ? operand.name : `operand ${spot.operand}`}`;
}
