// The settings of what a node is given: whether at all, from where, and which values.
import { signatureOf } from "../graph/signature.js";
import type { Recipe } from "../oracles/recipe.js";
import { type DType, DTYPES, isFloat } from "../tensor/dtype.js";
import { filledTensor, numbersOf, type Scalar, type Tensor } from "../tensor/tensor.js";
import { freeName, withLeaf } from "./leaves.js";
import { type Specimen, withLeaves } from "./reducer.js";
import {
  dataSpots,
  leafAt,
  leafSpots,
  nodeAt,
  ofCase,
  ofLeaf,
  operandSpots,
  type Setting,
  type Spot,
} from "./setting.js";
import { replacing } from "./structure.js";
import { dataOf, isModerate, mapped, retyped } from "./values.js";

export const presence: Setting = {
  about: "{}",
  spots: ({ graph }) =>
    graph.nodes.flatMap(({ op }, node) =>
      (signatureOf(op, graph.opset)?.inputs ?? []).flatMap(({ optional }, operand) =>
        optional ? [{ node, operand }] : [],
      ),
    ),
  valueAt(specimen, spot) {
    const { op, inputs } = nodeAt(specimen, spot);
    if (inputs[spot.operand!]) return "given";
    // In another opset it may be an attribute.
    return signatureOf(op, specimen.graph.opset)?.inputs[spot.operand!] ? "left out" : undefined;
  },
  values: () => ["left out", "given"],
  *set(specimen, spot, value) {
    const [node, at] = [nodeAt(specimen, spot), spot.operand!];
    const reading = (name: string): Recipe => {
      const inputs = Array.from({ length: Math.max(node.inputs.length, at + 1) }, (_, own) => node.inputs[own] ?? "");
      inputs[at] = name;
      return replacing(specimen, node, { ...node, inputs: inputs.slice(0, inputs.findLastIndex(Boolean) + 1) });
    };
    if (value === "left out") return yield reading("");
    const operands = signatureOf(node.op, specimen.graph.opset)!.inputs;
    const others = node.inputs.map((name) => specimen.envelopes.get(name));
    const { variable, dtypes } = operands[at] ?? { dtypes: [] };
    const dtype = others.find((other, own) => other && variable && operands[own]?.variable === variable)?.dtype;
    const sides = new Set(others.flatMap((other) => other?.shape ?? []));
    const [name, shapes] = [freeName(specimen), [[], ...[...sides].map((side) => [side])]];
    if (!(dtype ?? dtypes[0])) return;
    for (const shape of shapes) yield withLeaf(reading(name), name, filledTensor(dtype ?? dtypes[0], shape, 1), true);
  },
};

export const source: Setting = {
  ...ofLeaf(
    "{}",
    (_, { graph }, name) => (graph.constants.has(name) ? "constant" : "fed"),
    ["fed", "constant"],
    (specimen, [name, tensor], value) => [withLeaf(specimen, name, tensor, value === "constant")],
  ),
  spots: leafSpots,
  selects: true,
};

/** One value that two operands read. */
export const sharing: Setting = {
  about: "{}",
  spots: (specimen) => operandSpots(specimen).filter((spot) => leafAt(specimen, spot)),
  valueAt(specimen, spot) {
    const [name] = leafAt(specimen, spot) ?? [];
    const readings = specimen.graph.nodes.flatMap(({ inputs }) => inputs).filter((own) => own === name);
    return name && (readings.length > 1 ? "shared" : "a value of its own");
  },
  values: () => ["a value of its own"],
  set(specimen, spot) {
    const [node, [old, tensor], name] = [nodeAt(specimen, spot), leafAt(specimen, spot)!, freeName(specimen)];
    const apart = replacing(specimen, node, { ...node, inputs: node.inputs.with(spot.operand!, name) });
    // An optimizer merges equal constants again.
    const copy = isFloat(tensor.dtype) ? mapped(tensor, (value) => Number(value) + 1) : tensor;
    return [withLeaf(apart, name, copy, specimen.graph.constants.has(old))];
  },
};

export const elementType: Setting = {
  ...ofLeaf(
    "the type of {}",
    ({ dtype }) => dtype,
    DTYPES,
    (specimen, [, { dtype }], value) => [retyped(specimen, dtype, value as DType)],
  ),
  spots(specimen) {
    const seen = new Set<DType>();
    return dataSpots(specimen).filter((spot) => seen.size < seen.add(leafAt(specimen, spot)![1].dtype).size);
  },
  selects: true,
};

type Mend = (value: Scalar, index: number) => Scalar;

const small: Mend = (value, index) => (value < 0 ? -1 : 1) * ((index % 9) + 1);

/** In a Reshape's shape, 0 and -1 stand for these sides. */
function sidesMeantAt(specimen: Specimen, spot: Spot): readonly number[] | undefined {
  const { op, outputs } = nodeAt(specimen, spot);
  return op === "Reshape" && spot.operand === 1 ? specimen.envelopes.get(outputs[0])?.shape : undefined;
}

/** A kind of value that an operand may hold. */
const holding = (kind: string, isOne: (value: number) => boolean, mend: Mend): Setting => ({
  ...ofLeaf(
    `${kind} in {}`,
    (tensor) => (numbersOf(tensor).some(isOne) ? "there" : "gone"),
    ["gone"],
    (specimen, [name, tensor], _, spot) => {
      const sides = sidesMeantAt(specimen, spot);
      const mended = mapped(tensor, (value, at) => (isOne(Number(value)) ? (sides?.[at] ?? mend(value, at)) : value));
      return [withLeaves(specimen, [[name, mended]])];
    },
  ),
  spots: (specimen) => [...dataSpots(specimen), ...leafSpots(specimen).filter((spot) => sidesMeantAt(specimen, spot))],
});

export const negatives = holding(
  "each negative number",
  (value) => value < 0,
  (value) => -value,
);
export const zeros = holding("each zero", (value) => value === 0, small);
export const fractions = holding(
  "each fraction",
  (value) => Number.isFinite(value) && !Number.isInteger(value),
  (value) => Math.sign(Number(value)) * Math.ceil(Math.abs(Number(value))),
);

/** The same, in any operand, as a kernel mostly doesn't care which has it. */
function anywhere(kind: string, isOne: (value: number) => boolean): Setting {
  const holders = (specimen: Specimen): [string, Tensor][] =>
    dataOf(specimen).filter(([, tensor]) => numbersOf(tensor).some(isOne));
  const mend: Mend = (value, at) => (isOne(Number(value)) ? small(value, at) : value);
  return ofCase(
    kind,
    (specimen) => holders(specimen).length > 0,
    (specimen) => [
      withLeaves(
        specimen,
        holders(specimen).map(([name, tensor]) => [name, mapped(tensor, mend)]),
      ),
    ],
  );
}

export const nonFinite = anywhere("each infinity and NaN", (value) => !Number.isFinite(value));
export const huge = anywhere("each huge number", (value) => Number.isFinite(value) && !isModerate(value));

const CONSTANTS: Readonly<Record<string, number>> = { "another number": 3, "1": 1, "0": 0 };

const isNear = (numbers: ReturnType<typeof numbersOf>, unit: number): boolean =>
  numbers.every((value) => Math.abs(value - unit) < 1e-3);

/** Rules single out constants that are 0 or 1, or nearly so. A factor of 0 hides any fault, so nothing else becomes 0. */
export const constantValue = ofLeaf(
  "the constant {}",
  (tensor, { graph }, name) => {
    const numbers = numbersOf(tensor);
    if (!graph.constants.has(name) || numbers.length === 0) return undefined;
    const near = [0, 1].find((unit) => isNear(numbers, unit));
    if (near === undefined) return "another number";
    return numbers.every((value) => value === near) ? String(near) : `nearly ${near}`;
  },
  (tensor) => Object.keys(CONSTANTS).filter((value) => value !== "0" || isNear(numbersOf(tensor), 0)),
  (specimen, [name, tensor], value) => [withLeaves(specimen, [[name, mapped(tensor, () => CONSTANTS[value])]])],
);
