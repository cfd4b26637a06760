// Neighbours in which an input or a constant has other values or another shape.
import type { Recipe } from "../oracles/recipe.js";
import { isFloat } from "../tensor/dtype.js";
import { range, type Shape, sizeOf } from "../tensor/shape.js";
import { elementsOf, type Scalar, type Tensor } from "../tensor/tensor.js";
import { type Specimen, withLeaves } from "./reducer.js";
import { dataSpots, isRigid, leafAt, nodeAt, type Spot } from "./setting.js";
import { withSide } from "./shape-settings.js";
import { grown, mapped } from "./values.js";
import type { Variation } from "./variation.js";

type Change = (value: number, at: number, all: readonly Scalar[]) => Scalar;

const OF_ANY_CONSTANT: readonly Change[] = [
  () => 0,
  () => 1,
  () => -1,
  () => 2,
  (value) => -value,
  (value, at) => (at === 0 ? 0 : value),
  (value, at, { length }) => (at === length - 1 ? value + 1 : value),
  (_, at, all) => all[all.length - 1 - at],
];
/** A matcher's tolerance may take these for what they were. */
const OF_FLOAT_CONSTANTS: readonly Change[] = [(value) => value * 1.02, (value) => value * 1.00005 || 1e-9];
const OF_INPUTS: readonly Change[] = [
  (value) => -Math.abs(value) - 1,
  (value, at) => (at % 2 === 0 ? 0 : value),
  (value) => 16 * value,
];

export const otherValues: Variation = function* (specimen) {
  for (const spot of dataSpots(specimen)) {
    const [name, tensor] = leafAt(specimen, spot)!;
    const changes = specimen.graph.constants.has(name)
      ? [...OF_ANY_CONSTANT, ...(isFloat(tensor.dtype) ? OF_FLOAT_CONSTANTS : [])]
      : OF_INPUTS;
    const holding = (other: Tensor): Recipe[] => [withLeaves(specimen, [[name, other]])];
    for (const change of changes)
      yield () => {
        const all = elementsOf(tensor);
        return holding(mapped(tensor, (value, at) => change(Number(value), at, all)));
      };
    yield (drawer) => holding(drawer.tensor(tensor.dtype, tensor.shape));
  }
};

const flexibleSpots = (specimen: Specimen): Spot[] => dataSpots(specimen).filter((spot) => !isRigid(specimen, spot));

/** Each end of the shape, each of its sides alone, and units of every rank up to one more than it has. */
const shapesWithin = (whole: Shape): Shape[] => [
  ...whole.map((_, axis) => whole.slice(axis)),
  ...whole.flatMap((_, axis) => {
    const alone = whole.map((side, own) => (own === axis ? side : 1));
    return [alone, alone.slice(axis), whole.with(axis, 1)];
  }),
  ...range(whole.length + 2).map((rank) => range(rank).map(() => 1)),
  [2, ...whole],
];

/** A tensor of one value keeps it, as a rule may ask for that value. */
function refitted(tensor: Tensor, shape: Shape): Tensor {
  const [first, ...rest] = elementsOf(tensor);
  const flat = grown({ ...tensor, shape: [tensor.data.length] }, [sizeOf(shape)]);
  const isUniform = first !== undefined && rest.every((value) => value === first);
  return { ...(isUniform ? mapped(flat, () => first) : flat), shape };
}

/** Another shape that broadcasts with the node's result. One number also becomes several that differ. */
export const otherBroadcasts: Variation = function* (specimen) {
  for (const spot of flexibleSpots(specimen)) {
    const [[name, tensor], { inputs, outputs }] = [leafAt(specimen, spot)!, nodeAt(specimen, spot)];
    const result = specimen.envelopes.get(outputs[0]);
    if (!result || inputs.length < 2) continue;
    const shapes = [...shapesWithin(result.shape), [1, ...tensor.shape], [...tensor.shape, 1]];
    for (const [text, shape] of new Map(shapes.map((own) => [own.join(), own]))) {
      if (text === tensor.shape.join()) continue;
      yield () => [withLeaves(specimen, [[name, refitted(tensor, shape)]])];
      if (tensor.data.length === 1 && sizeOf(shape) > 1)
        yield (drawer) => [withLeaves(specimen, [[name, drawer.tensor(tensor.dtype, shape)]])];
    }
  }
};

/** A side of 1, of 0, an uneven or a longer one, or one that equals another: alone, or with all that must follow it. */
export const otherSides: Variation = function* (specimen) {
  for (const spot of flexibleSpots(specimen)) {
    const leaf = leafAt(specimen, spot)!;
    const { shape } = leaf[1];
    for (const [axis, side] of shape.entries())
      for (const size of new Set([1, 0, side + 1, 2 * side, shape.at(axis - 1)!]))
        if (size !== side && (size > 0 || !specimen.graph.constants.has(leaf[0])))
          yield ({ rng }) => {
            const ways = withSide(specimen, leaf, axis, size);
            return rng.chance(0.5) ? ways : [...ways].reverse();
          };
  }
};
