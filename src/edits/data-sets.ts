// The data sets that run before the failing one. Other reducers change only that one, and these follow it.
import { upTo } from "../graph/graph.js";
import { TYPES } from "../tensor/dtype.js";
import { middleOf } from "../tensor/envelope.js";
import { resized } from "../tensor/resized.js";
import { sameShape, type Shape } from "../tensor/shape.js";
import { elementsOf, sameBits, type Tensor, tensorOf, type Tensors } from "../tensor/tensor.js";
import { caseOf, type Recipe, recipeOf } from "../oracles/recipe.js";
import { chunksOf, type Reducer, type Specimen } from "./reducer.js";

export const dropDataSets: Reducer = function* (specimen) {
  const { earlier = [] } = specimen;
  for (const chunk of chunksOf([...earlier.keys()]))
    yield { ...specimen, earlier: earlier.filter((_, at) => !chunk.includes(at)) };
  for (const position of earlier.keys()) yield { ...recipeOf(upTo(caseOf(specimen), position)), steps: specimen.steps };
};

/** Lowers the sizes in which an earlier data set differs from the failing one. */
export const lowerEarlierSizes: Reducer = function* (specimen) {
  const { earlier = [], inputs } = specimen;
  for (const [position, set] of earlier.entries()) {
    const isOwn = (name: string, size: number, axis: number): boolean => size !== inputs.get(name)!.shape[axis];
    for (const size of new Set(
      [...set].flatMap(([name, { shape }]) => shape.filter((dim, axis) => isOwn(name, dim, axis))),
    )) {
      for (const lower of [1, 2, 3, size >> 1].filter((target) => target > 0 && (target < size || size === 0))) {
        const lowered = [...set].map(([name, tensor]) => {
          const shape = tensor.shape.map((dim, axis) => (dim === size && isOwn(name, dim, axis) ? lower : dim));
          return [name, resized(tensor, shape)] as const;
        });
        yield { ...specimen, earlier: earlier.with(position, new Map(lowered)) };
      }
    }
  }
};

/** `own` after the change from `before` to `after`. It keeps the sizes in which it differed. */
function followingShape(own: Shape, before: Shape, after: Shape): Shape {
  if (sameShape(own, before) || own.length !== before.length || after.length > before.length) return after;
  const kept = [...before.keys()];
  while (kept.length > after.length)
    kept.splice(
      kept.findIndex((axis, at) => before[axis] !== after[at]),
      1,
    );
  return after.map((dim, at) => (own[kept[at]] === before[kept[at]] ? dim : own[kept[at]]));
}

/** Other values, as easy to read. */
function shifted(tensor: Tensor): Tensor {
  const [least, most] = TYPES[tensor.dtype].range;
  const next = elementsOf(tensor).map((value) =>
    value >= most ? least : typeof value === "bigint" ? value + 1n : value + 1,
  );
  return tensorOf(tensor.dtype, tensor.shape, next);
}

/** A proposal whose earlier data sets have the inputs that it has made or changed. */
export function followed(specimen: Specimen, proposal: Recipe): Recipe {
  if (!specimen.earlier?.length || proposal.earlier !== specimen.earlier) return proposal;
  const following = (set: Tensors, position: number): Tensors => {
    const tensorFor = (name: string, after: Tensor): Tensor => {
      const [own, before, computed] = [
        set.get(name),
        specimen.inputs.get(name),
        specimen.earlierEnvelopes[position].get(name),
      ];
      if (!own || !before) return computed ? middleOf(computed) : after;
      if (after === before) return own;
      const fitted = resized(after, followingShape(own.shape, before.shape, after.shape));
      return sameBits(own, resized(before, own.shape)) ? fitted : shifted(fitted);
    };
    return new Map([...proposal.inputs].map(([name, tensor]) => [name, tensorFor(name, tensor)]));
  };
  return {
    ...proposal,
    earlier: specimen.earlier.map((set, at) => (set === specimen.inputs ? proposal.inputs : following(set, at))),
  };
}
