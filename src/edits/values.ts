// Reducers that make element types ordinary, and values small and readable.
import { isTensor } from "../graph/graph.js";
import { withSubgraphs } from "../graph/edit.js";
import { operandInRole } from "../ops/kin.js";
import { type DType, isFloat, isUnsigned, TYPES } from "../tensor/dtype.js";
import { gathered, resized } from "../tensor/resized.js";
import { range, type Shape, sizeOf } from "../tensor/shape.js";
import { elementsOf, numbersOf, type Scalar, type Tensor, tensorOf } from "../tensor/tensor.js";
import type { Recipe } from "../oracles/recipe.js";
import { FORMULAS, isSpelledOut, PERIOD, SPELLED_ELEMENTS, tensorBy } from "../tensor/formulas.js";
import { parametersOf } from "./parameters.js";
import { chunksOf, leavesOf, type Reducer, type Specimen, withGraph, withLeaves } from "./reducer.js";

export function dataOf(specimen: Specimen): [string, Tensor][] {
  const parameters = parametersOf(specimen);
  return leavesOf(specimen).filter(([name]) => !parameters.has(name));
}

function fitted(dtype: DType, value: Scalar): Scalar {
  if (isFloat(dtype)) return value;
  const [least, most] = TYPES[dtype].range;
  return value >= least && value < most
    ? typeof value === "bigint"
      ? value
      : Math.trunc(value)
    : value > 0
      ? Math.min(most, 2 ** 31 - 1)
      : 0;
}

export const mapped = (
  tensor: Tensor,
  change: (value: Scalar, index: number) => Scalar,
  dtype = tensor.dtype,
): Tensor =>
  tensorOf(
    dtype,
    tensor.shape,
    elementsOf(tensor).map((value, index) => fitted(dtype, change(value, index))),
  );

/** Repeated values would hide a fault that takes one element for another, so the new ones differ. */
export const grown = (tensor: Tensor, shape: Shape): Tensor =>
  sizeOf(shape) <= tensor.data.length
    ? resized(tensor, shape)
    : mapped(resized(tensor, shape), (value, at) =>
        at < tensor.data.length || !isModerate(value) ? value : (value < 0 ? -1 : 1) * ((at % 9) + 1),
      );

/** A type comes before those that a fault needs more to show in. */
const PLAINEST_FIRST: readonly DType[] = [
  "float32",
  "int32",
  "int64",
  "float64",
  "uint8",
  "int8",
  "uint32",
  "int16",
  "uint16",
  "uint64",
  "float16",
  "bool",
  "bfloat16",
  "int4",
  "uint4",
  "float8e4m3fn",
  "float8e5m2",
];

export function retyped(specimen: Specimen, from: DType, to: DType): Recipe {
  const convert = (tensor: Tensor): Tensor => (tensor.dtype === from ? mapped(tensor, (value) => value, to) : tensor);
  const nodes = specimen.graph.nodes.map((node) => {
    const attrs = Object.entries(node.attrs).map(([name, value]) => {
      const namesType = /^(to|(output_)?dtype)$/.test(name) && value === TYPES[from].code;
      return [name, namesType ? TYPES[to].code : isTensor(value) ? convert(value) : value] as const;
    });
    return withSubgraphs({ ...node, attrs: Object.fromEntries(attrs) }, (branch) => ({
      ...branch,
      constants: new Map([...branch.constants].map(([name, tensor]) => [name, convert(tensor)])),
    }));
  });
  return withLeaves(
    withGraph(specimen, { nodes }),
    dataOf(specimen).map(([name, tensor]) => [name, convert(tensor)]),
  );
}

export const plainTypes: Reducer = function* (specimen) {
  const parameters = parametersOf(specimen);
  const used = new Set([...specimen.envelopes].filter(([name]) => !parameters.has(name)).map(([, { dtype }]) => dtype));
  for (const from of used)
    for (const to of PLAINEST_FIRST.slice(0, PLAINEST_FIRST.indexOf(from))) yield retyped(specimen, from, to);
};

/** Activations and weights stay below this. */
const MODERATE = 2 ** 16;

export const isModerate = (value: Scalar): boolean => Math.abs(Number(value)) <= MODERATE;

/** Takes out the infinities, NaNs and huge numbers first, so that a fault that needs none isn't shown with one. */
export const moderateValues: Reducer = function* (specimen) {
  for (const stays of [isModerate, (value: Scalar) => Number.isFinite(Number(value))]) {
    const odd = dataOf(specimen).filter(([, tensor]) => !numbersOf(tensor).every(stays));
    const tamed = (value: Scalar, index: number): Scalar =>
      stays(value) ? value : (value < 0 ? -1 : 1) * ((index % 9) + 1);
    if (odd.length > 0)
      yield withLeaves(
        specimen,
        odd.map(([name, tensor]) => [name, mapped(tensor, tamed)]),
      );
  }
};

/** Has long tensors follow a formula, or else repeat their first or their last few values. */
export const formulaValues: Reducer = function* (specimen) {
  for (const [at, [name, tensor]] of leavesOf(specimen).entries()) {
    const { dtype, shape, data } = tensor;
    if (data.length <= SPELLED_ELEMENTS || !isSpelledOut(tensor)) continue;
    for (const formula of FORMULAS[at % FORMULAS.length]) {
      const made = tensorBy(formula, dtype, shape);
      if (made) yield withLeaves(specimen, [[name, made]]);
    }
    const last = data.length - 1;
    for (const source of [(i: number) => i % PERIOD, (i: number) => last - ((last - i) % PERIOD)])
      yield withLeaves(specimen, [[name, gathered(tensor, shape, range(data.length).map(source))]]);
  }
};

/** Past this many, nobody reads the values. */
const READ_ELEMENTS = 600;

/** How hard a value is to read. Zero costs more than one, as it hides more. */
function costOf(value: Scalar): number {
  const number = Number(value);
  if (!Number.isFinite(number)) return 40;
  return Number.isInteger(number)
    ? Math.min(30, String(number).length) + Number(number === 0)
    : 2 +
        Math.min(
          20,
          String(Number(number.toPrecision(3)) === number || Number.isInteger(number * 8) ? number : Math.PI).length,
        );
}

const totalCost = (tensor: Tensor): number => elementsOf(tensor).reduce<number>((sum, value) => sum + costOf(value), 0);

const signsOf = (tensor: Tensor): Set<number> => new Set(elementsOf(tensor).map((value) => Math.sign(Number(value))));

/** A negative or zero scale, say, would be an edge that the case didn't have, and may well meet another bug. */
export const plainValues: Reducer = function* (specimen) {
  const { nodes, opset } = specimen.graph;
  const rigid = new Set(
    nodes.flatMap(({ op, inputs }) => inputs.filter((_, at) => operandInRole("rigid", op, at, opset))),
  );
  for (const [name, tensor] of dataOf(specimen)) {
    if (tensor.data.length > READ_ELEMENTS || !isSpelledOut(tensor)) continue;
    const sign = isUnsigned(tensor.dtype) ? 1 : -1;
    const forms: ((value: Scalar, index: number) => Scalar)[] = [
      (_, index) => (index % 9) + 1,
      (_, index) => sign * ((index % 9) + 1),
      (value, index) => (value < 0 ? -1 : 1) * ((index % 9) + 1),
      (value) => (typeof value === "bigint" ? value : Math.round(value)),
      (value) => (typeof value === "bigint" ? value : Math.round(value * 2) / 2),
      (value) => (typeof value === "bigint" ? value : Math.round(value * 8) / 8),
      (value) => (Number.isFinite(Number(value)) ? value : 1),
    ];
    const indices = range(tensor.data.length);
    const ones =
      indices.length > 32
        ? []
        : [...chunksOf(indices)].map((chunk) => (value: Scalar, index: number) => (chunk.includes(index) ? 1 : value));
    const [cost, signs] = [totalCost(tensor), signsOf(tensor)];
    const edges = (rigid.has(name) ? [-1, 0] : [-1]).filter((edge) => !signs.has(edge));
    for (const form of [...forms, ...ones]) {
      const simpler = mapped(tensor, form);
      if (totalCost(simpler) < cost && !edges.some((edge) => signsOf(simpler).has(edge)))
        yield withLeaves(specimen, [[name, simpler]]);
    }
  }
};
