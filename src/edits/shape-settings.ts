// The settings of an operand's shape. Other operands may have to follow, which is found by trying.
import { signatureOf } from "../graph/signature.js";
import type { Recipe } from "../oracles/recipe.js";
import { resized } from "../tensor/resized.js";
import { broadcastsTo, isLong, sameShape, type Shape, SHORT_SIDE, sizeOf } from "../tensor/shape.js";
import type { Tensor } from "../tensor/tensor.js";
import { leastOf, withParameters } from "./parameters.js";
import { leavesOf, type Specimen, withLeaves } from "./reducer.js";
import { nodeAt, ofCase, ofLeaf, type Setting, leafAt } from "./setting.js";
import { dimensionsOf, groupsOf, resizings, withoutAxis } from "./sizes.js";
import { dataOf, grown } from "./values.js";

/** Ranks from this one on count as one value. */
const HIGH_RANK = 5;
/** Any fault that mixes elements up hides in fewer. */
const FEW_ELEMENTS = 2;

/** In the place of a side of 1. It is odd too, so that a cure by parity is told apart. */
const NO_UNIT = 3;

/** The ways to give one side of a leaf another size: alone, and then with ever more of the sides that equal it. */
export function* withSide(
  specimen: Specimen,
  [name, tensor]: readonly [string, Tensor],
  axis: number,
  size: number,
): Generator<Recipe> {
  const equal = dimensionsOf(specimen).find(([own]) => own === tensor.shape[axis])?.[1] ?? [];
  const groups = [...groupsOf(equal)].filter((group) => group.some((own) => own.name === name && own.axis === axis));
  for (const group of groups.sort((a, b) => a.length - b.length)) yield* resizings(specimen, group, size, "head");
}

const withShapes = (recipe: Recipe, leaves: [string, Tensor][], change: (shape: Shape) => Shape): Recipe =>
  withLeaves(
    recipe,
    leaves.map(([name, tensor]) => [name, grown(tensor, change(tensor.shape))]),
  );

/** The parameters for operands of this rank that have gained an axis in front, or at the end. */
function withAxis(recipe: Recipe, rank: number, inFront: boolean): Recipe {
  const moved = (axis: number): number => (axis < 0 ? axis - Number(!inFront) : axis + Number(inFront));
  const longer = (values: readonly number[], more: number): number[] =>
    inFront ? [more, ...values] : [...values, more];
  return withParameters(recipe, (values, name, { op }) => {
    if (name === "perm") return longer(values.map(moved), inFront ? 0 : rank);
    if (/^ax[ie]s$/.test(name)) return values.map(moved);
    const half = values.length / 2;
    if (name === "pads") return [...longer(values.slice(0, half), 0), ...longer(values.slice(half), 0)];
    const axes = signatureOf(op, recipe.graph.opset)?.attrs.has("kernel_shape") ? rank - 2 : rank;
    return values.length === axes && /s$|shape/.test(name) ? longer(values, leastOf(name)) : values;
  });
}

/** One axis more or less, in these leaves and in the parameters. */
function stepped(recipe: Recipe, names: readonly string[], step: number, inFront: boolean, follow: boolean): Recipe {
  const leaves = leavesOf(recipe).filter(([name]) => names.includes(name));
  const rank = leaves[0][1].shape.length;
  const axis = inFront ? 0 : step > 0 ? rank : rank - 1;
  const changed = withLeaves(
    recipe,
    leaves.map(([name, tensor]) => [
      name,
      step > 0
        ? { ...tensor, shape: tensor.shape.toSpliced(axis, 0, 1) }
        : { ...resized(tensor, tensor.shape.with(axis, 1)), shape: tensor.shape.toSpliced(axis, 1) },
    ]),
  );
  return !follow ? changed : step > 0 ? withAxis(changed, rank, inFront) : withoutAxis(changed, axis, rank);
}

export const rank = ofLeaf(
  "the rank of {}",
  ({ shape }) => String(Math.min(shape.length, HIGH_RANK)),
  ({ shape }) =>
    Array.from({ length: HIGH_RANK + 1 }, (_, own) => own)
      .sort((a, b) => Math.abs(a - shape.length - 0.1) - Math.abs(b - shape.length - 0.1))
      .map(String),
  function* (specimen, [name, { shape }], value) {
    const steps = Number(value) - shape.length;
    const alike = dataOf(specimen).flatMap(([own, tensor]) => (tensor.shape.length === shape.length ? [own] : []));
    for (const [names, follow] of [[alike, true] as const, [[name], false] as const, [[name], true] as const])
      for (const inFront of names.length > 0 ? [true, false] : []) {
        let recipe: Recipe = specimen;
        for (let left = Math.abs(steps); left > 0; left--) recipe = stepped(recipe, names, steps, inFront, follow);
        yield recipe;
      }
  },
);

export const unitSides = ofLeaf(
  "each side of 1 in {}",
  ({ shape }) => (shape.includes(1) ? "there" : shape.length > 0 ? "gone" : undefined),
  ["gone"],
  (specimen, leaf) =>
    [[[...leaf] as [string, Tensor]], dataOf(specimen)].map((leaves) =>
      withShapes(specimen, leaves, (shape) => shape.map((side) => (side === 1 ? NO_UNIT : side))),
    ),
);

export const broadcasting: Setting = {
  ...ofLeaf(
    "the broadcasting of {}",
    () => undefined,
    ["gone"],
    (specimen, [name, tensor], _, spot) => {
      const { shape } = specimen.envelopes.get(nodeAt(specimen, spot).outputs[0])!;
      const padded = [...shape.slice(tensor.shape.length).map(() => 1), ...tensor.shape];
      return [withLeaves(specimen, [[name, resized({ ...tensor, shape: padded }, shape)]])];
    },
  ),
  valueAt(specimen, spot) {
    const [own, result] = [leafAt(specimen, spot)?.[1], specimen.envelopes.get(nodeAt(specimen, spot).outputs[0])];
    if (!own || !result || !broadcastsTo(own.shape, result.shape)) return undefined;
    return sameShape(own.shape, result.shape) ? "gone" : "there";
  },
};

export const emptiness = ofCase(
  "each side of 0",
  (specimen) => dataOf(specimen).some(([, { data }]) => data.length === 0),
  (specimen) =>
    [1, 2].map((size) => withShapes(specimen, dataOf(specimen), (shape) => shape.map((own) => own || size))),
);

export const lastSide = ofLeaf(
  "the last side of {}",
  ({ shape }) => (shape.at(-1) ? (shape.at(-1) === 1 ? "1" : "over 1") : undefined),
  ["over 1"],
  (specimen, leaf) => withSide(specimen, leaf, leaf[1].shape.length - 1, NO_UNIT),
);

export const parity = ofLeaf(
  "the last side of {}",
  ({ shape }) => (shape.at(-1) ? ["even", "odd"][shape.at(-1)! % 2] : undefined),
  ["even", "odd"],
  (specimen, leaf) => withSide(specimen, leaf, leaf[1].shape.length - 1, leaf[1].shape.at(-1)! + 1),
);

export const squareness = ofLeaf(
  "{}",
  ({ shape }) => (shape.length < 2 ? undefined : shape.at(-1) === shape.at(-2) ? "square" : "not square"),
  ["not square", "square"],
  function* (specimen, leaf, value) {
    const { shape } = leaf[1];
    for (const axis of [shape.length - 2, shape.length - 1]) {
      const size = value === "square" ? Math.max(...shape.slice(-2)) : shape[axis] + 1;
      if (size !== shape[axis]) yield* withSide(specimen, leaf, axis, size);
    }
  },
);

const LONG = `over ${SHORT_SIDE}`;
const boundIn = (value: string): number => Number(value.split(" ").at(-1));

/** A size that a fault needs. Its values are a bound just under the size that it has, and for a short one `LONG`. */
function bounded(about: string, measure: (shape: Shape) => number, set: Setting["set"]): Setting {
  const sizeAt: (...at: Parameters<Setting["valueAt"]>) => number = (specimen, spot) =>
    measure(leafAt(specimen, spot)![1].shape);
  return {
    ...ofLeaf(
      about,
      ({ shape, data }) => (shape.length > 0 && data.length > 0 ? String(measure(shape)) : undefined),
      ({ shape }) => [
        ...(measure(shape) > FEW_ELEMENTS ? [`at most ${measure(shape) - 1}`] : []),
        ...(isLong(measure(shape)) || measure === sizeOf ? [] : [LONG]),
      ],
      () => [],
    ),
    has: (specimen, spot, value) => sizeAt(specimen, spot) <= boundIn(value) === (value !== LONG),
    set,
  };
}

const longestOf = (shape: Shape): number => Math.max(...shape);

export const longestSide = bounded("the longest side of {}", longestOf, function* (specimen, spot, value) {
  const leaf = leafAt(specimen, spot)!;
  const [[name, tensor], bound] = [leaf, boundIn(value)];
  const axis = tensor.shape.lastIndexOf(longestOf(tensor.shape));
  if (value === LONG) return yield* withSide(specimen, leaf, axis, 2 * SHORT_SIDE + (tensor.shape[axis] % 2));
  // As many elements in shorter rows tell a fault that counts elements from one that needs a side.
  if (tensor.shape.length === 1 && tensor.shape[0] === bound + 1)
    yield withLeaves(specimen, [[name, { ...resized(tensor, [2 * bound]), shape: [2, bound] }]]);
  yield* withSide(specimen, leaf, axis, bound);
  yield withShapes(specimen, dataOf(specimen), (shape) => shape.map((side) => Math.min(side, bound)));
});

export const elements = bounded("the number of elements of {}", sizeOf, function* (specimen, spot, value) {
  const leaf = leafAt(specimen, spot)!;
  const [{ shape }, bound] = [leaf[1], boundIn(value)];
  for (const [axis, side] of shape.entries()) {
    const size = Math.floor((bound * side) / sizeOf(shape));
    if (size > 0) yield* withSide(specimen, leaf, axis, size);
  }
});
