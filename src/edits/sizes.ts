// Reducers that lower sizes and ranks. Which dimensions must move together is found by trying: an invalid proposal
// costs no backend call.
import { signatureOf } from "../graph/signature.js";
import { parameterName } from "../ops/kin.js";
import { gathered } from "../tensor/resized.js";
import { isLong, range, stridedIndices, stridesOf } from "../tensor/shape.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Recipe } from "../oracles/recipe.js";
import { formulaOf, FORMULAS, tensorBy } from "../tensor/formulas.js";
import { parametersOf, withParameters } from "./parameters.js";
import { leavesOf, type Reducer, type Specimen, withLeaves } from "./reducer.js";
import { replacing } from "./structure.js";
import { grown } from "./values.js";

export interface Dimension {
  readonly name: string;
  readonly tensor: Tensor;
  readonly axis: number;
}

/** The dimensions of the inputs and constants that hold data or indices, by size, the largest first. */
export function dimensionsOf(specimen: Specimen): [number, Dimension[]][] {
  const parameters = parametersOf(specimen);
  const { nodes, opset } = specimen.graph;
  const indices = new Set(
    nodes.flatMap((node) => node.inputs.filter((_, at) => parameterName(node, at, opset) === "indices")),
  );
  const bySize = new Map<number, Dimension[]>();
  for (const [name, tensor] of leavesOf(specimen)) {
    if (parameters.has(name) && !indices.has(name)) continue;
    tensor.shape.forEach((size, axis) => bySize.set(size, [...(bySize.get(size) ?? []), { name, tensor, axis }]));
  }
  return [...bySize].sort(([a], [b]) => b - a);
}

/** All of them, those that broadcasting or a leading position ties together, then ones, twos and threes. */
function* tiesOf(dimensions: readonly Dimension[]): Generator<Dimension[]> {
  yield [...dimensions];
  for (const place of [({ tensor, axis }: Dimension) => tensor.shape.length - axis, ({ axis }: Dimension) => axis]) {
    for (const at of new Set(dimensions.map(place))) yield dimensions.filter((dimension) => place(dimension) === at);
  }
  const few = dimensions.slice(0, 10);
  for (const first of few) yield [first];
  for (const [i, first] of few.entries()) {
    const later = few.slice(i + 1).filter(({ name }) => name !== first.name);
    for (const second of later) yield [first, second];
    if (later.length > 1) yield [first, ...later.filter(({ tensor }) => tensor.shape.length === 1)];
  }
}

function changed(
  specimen: Specimen,
  group: readonly Dimension[],
  change: (tensor: Tensor, axis: number) => Tensor,
): Recipe {
  const tensors = new Map<string, Tensor>();
  for (const { name, tensor, axis } of group.toReversed()) tensors.set(name, change(tensors.get(name) ?? tensor, axis));
  return withLeaves(specimen, tensors);
}

/** The groups of `dimensions` that may have to change together. */
export function* groupsOf(dimensions: readonly Dimension[]): Generator<Dimension[]> {
  const seen = new Set<string>();
  for (const group of tiesOf(dimensions))
    if (seen.size < seen.add(JSON.stringify(group.map(({ name, axis }) => [name, axis]))).size) yield group;
}

/** `recipe` with the parameters that spell out a size of `from` following it to `to`. */
function* following(recipe: Recipe, from: number, to: number): Generator<Recipe> {
  yield recipe;
  const scaled = (value: number): number => (value === from ? to : (value / from) * to);
  for (const side of ["findIndex", "findLastIndex"] as const) {
    yield withParameters(recipe, (values, name) => {
      if (name === "indices") return values.map((index) => index % (to || 1));
      // One length for each sequence of a batch.
      if (/seq.*len/.test(name) && values.length === from) return values.slice(0, to);
      // The side holds some blocks, or the bytes of one.
      if (name === "block_size" && values[0] > 0)
        return [Math.ceil(side === "findIndex" ? to / Math.ceil(from / values[0]) : scaled(values[0]))];
      if (name === "split") return range(values.length).map((at) => Math.floor((to + at) / values.length));
      if (!["shape", "sizes", "kernel_shape", "K", "group", "num_groups", "ends"].includes(name)) return values;
      const exact = values[side]((value) => value === from);
      const at = exact >= 0 ? exact : values[side]((value) => value > 0 && Number.isInteger(scaled(value)));
      return at < 0 ? values : values.with(at, scaled(values[at]));
    });
  }
}

/** A tensor that follows a formula goes on doing so, and an empty one begins to. */
function cut(tensor: Tensor, axis: number, size: number, keeps: "head" | "tail"): Tensor {
  const [shape, strides] = [tensor.shape.with(axis, size), stridesOf(tensor.shape)];
  const formula = tensor.data.length === 0 ? FORMULAS[0][0] : formulaOf(tensor);
  if (!formula && size > tensor.shape[axis]) return grown(tensor, shape);
  const start = keeps === "head" ? 0 : (tensor.shape[axis] - size) * strides[axis];
  return (
    (formula && tensorBy(formula, tensor.dtype, shape)) ??
    gathered(tensor, shape, stridedIndices(shape, strides, start))
  );
}

/** The ways to give a group of dimensions another size. */
export const resizings = (
  specimen: Specimen,
  group: readonly Dimension[],
  size: number,
  keeps: "head" | "tail",
): Iterable<Recipe> =>
  following(
    changed(specimen, group, (tensor, axis) => cut(tensor, axis, size, keeps)),
    group[0].tensor.shape[group[0].axis],
    size,
  );

/** An empty tensor is no simpler than one that a real model could have. */
export const fillEmpty: Reducer = function* (specimen) {
  const empty = dimensionsOf(specimen).find(([size]) => size === 0)?.[1];
  for (const group of empty ? groupsOf(empty) : []) yield* resizings(specimen, group, 1, "head");
};

export const lowerSizes: Reducer = function* (specimen) {
  for (const [size, dimensions] of dimensionsOf(specimen)) {
    const targets = new Set(isLong(size) ? [1, 2] : [1, 2, Math.ceil(size / 2), size - 1]);
    for (const target of [...targets].filter((own) => own > 0 && own < size))
      for (const group of groupsOf(dimensions))
        for (const keeps of ["head", "tail"] as const) yield* resizings(specimen, group, target, keeps);
  }
};

/** Leaves a convolution its first group, or one filter in each. While groups tie channels to filters, neither can be cut. */
export const dropGroups: Reducer = function* (specimen) {
  const leaves = new Map(leavesOf(specimen));
  for (const node of specimen.graph.nodes) {
    const { group = 1, ...attrs } = node.attrs;
    if (typeof group !== "number" || group <= 1) continue;
    const firsts = node.inputs.flatMap((name, position) => {
      const [tensor, axis] = [leaves.get(name), position === 0 ? 1 : 0];
      const size = (tensor?.shape[axis] ?? NaN) / group;
      return Number.isInteger(size) ? [[name, cut(tensor!, axis, size, "head")] as const] : [];
    });
    yield withLeaves(replacing(specimen, node, { ...node, attrs }), firsts);
    const filters = [...leaves].filter(([name, { shape }]) => node.inputs.indexOf(name) > 0 && shape[0] > group);
    yield withLeaves(
      specimen,
      filters.map(([name, tensor]) => [name, cut(tensor, 0, group, "head")]),
    );
  }
};

/** The parameters for operands that have lost `axis` of `rank`. */
export function withoutAxis(recipe: Recipe, axis: number, rank: number): Recipe {
  const renumbered = (other: number): number =>
    other < 0 ? other + Number(other + rank < axis) : other - Number(other > axis);
  return withParameters(recipe, (values, name, { op }) => {
    const windowed = signatureOf(op, recipe.graph.opset)?.attrs.has("kernel_shape");
    const at = windowed ? axis - 2 : axis;
    if (name === "perm" || name === "axes")
      return values.filter((other) => other !== axis && other + rank !== axis).map(renumbered);
    if (name === "axis") return [Math.min(renumbered(values[0]), rank - 2)];
    if (name === "pads") return values.filter((_, position) => position % (values.length / 2) !== at);
    if (name === "shape") return values.includes(1) ? values.toSpliced(values.indexOf(1), 1) : values;
    const perAxis = windowed
      ? values.length === rank - 2 && /s$|shape|padding/.test(name)
      : values.length === rank && name.endsWith("s");
    return perAxis ? values.filter((_, position) => position !== at) : values;
  });
}

export const lowerRanks: Reducer = function* (specimen) {
  const units = dimensionsOf(specimen).find(([size]) => size === 1)?.[1] ?? [];
  for (const group of units.length > 0 ? groupsOf(units) : []) {
    const squeezed = changed(specimen, group, (tensor, axis) => ({
      ...tensor,
      shape: tensor.shape.toSpliced(axis, 1),
    }));
    yield squeezed;
    yield withoutAxis(squeezed, group[0].axis, group[0].tensor.shape.length);
  }
};
