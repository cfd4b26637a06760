// The settings of a node's parameters, be they attributes or the operands that stand for them in later opsets.
import type { Attribute, Node } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { parameterName } from "../ops/kin.js";
import { Call, NoResult } from "../ops/operator.js";
import { OPERATORS } from "../ops/table.js";
import type { Recipe } from "../oracles/recipe.js";
import { InputError } from "../tensor/input-error.js";
import { range, sizeOf } from "../tensor/shape.js";
import { leastOf, withParameters } from "./parameters.js";
import { type Specimen, withLeaves } from "./reducer.js";
import { nodeAt, type Setting, type Spot } from "./setting.js";
import { replacing } from "./structure.js";
import { dataOf, grown } from "./values.js";

/** These are an element type or a shape by another name, which have settings of their own. */
const SPOKEN_FOR = /^(to|(output_)?d(ata)?type|stash_type|shape|sizes|equation|value)$/;
const AXES = /^ax[ie]s$/;

const ruleAt = (specimen: Specimen, spot: Spot): { readonly type: string; readonly required: boolean } | undefined =>
  signatureOf(nodeAt(specimen, spot).op, specimen.graph.opset)?.attrs.get(spot.name!);

const defaultAt = (specimen: Specimen, spot: Spot): Attribute | undefined =>
  signatureOf(nodeAt(specimen, spot).op, specimen.graph.opset)?.defaults[spot.name!];

const attributeSpots = (specimen: Specimen, isOne: (spot: Spot, type: string) => boolean): Spot[] =>
  specimen.graph.nodes.flatMap(({ op }, node) =>
    [...(signatureOf(op, specimen.graph.opset)?.attrs ?? [])].flatMap(([name, { type }]) =>
      !SPOKEN_FOR.test(name) && isOne({ node, name }, type) ? [{ node, name }] : [],
    ),
  );

function withAttribute(specimen: Specimen, spot: Spot, value?: Attribute): Recipe {
  const node = nodeAt(specimen, spot);
  const others = Object.entries(node.attrs).filter(([name]) => name !== spot.name);
  return replacing(specimen, node, {
    ...node,
    attrs: Object.fromEntries(value === undefined ? others : [...others, [spot.name!, value]]),
  });
}

/** An operator's rule names the words that an attribute takes when it reads that attribute. */
function choicesOf(specimen: Specimen, node: Node, name: string): readonly string[] {
  let found: readonly string[] = [];
  class Listener extends Call {
    override choice<const T extends string>(asked: string, choices: readonly T[]): T {
      if (asked === name) found = choices;
      return super.choice(asked, choices);
    }
  }
  const operands = node.inputs.map((operand) => specimen.lookup(operand)!);
  try {
    OPERATORS.get(node.op)?.evaluate(new Listener(node, signatureOf(node.op, specimen.graph.opset)!, operands));
  } catch (error) {
    if (!(error instanceof InputError || error instanceof NoResult)) throw error;
  }
  return found;
}

const isFlag = (specimen: Specimen, spot: Spot, type: string): boolean =>
  type === "int" && !/axis|group|size|_dims/.test(spot.name!) && [0, 1].includes(defaultAt(specimen, spot) as number);

const hasEnvelopes = (specimen: Specimen, spot: Spot): boolean =>
  nodeAt(specimen, spot).inputs.every((name) => !name || specimen.lookup(name));

/** Words and flags. */
export const choice: Setting = {
  about: "{}",
  spots: (specimen) => attributeSpots(specimen, (spot, type) => type === "string" || isFlag(specimen, spot, type)),
  valueAt(specimen, spot) {
    const value = nodeAt(specimen, spot).attrs[spot.name!] ?? defaultAt(specimen, spot);
    return typeof value === "string" || typeof value === "number" ? String(value) : undefined;
  },
  values: (specimen, spot) =>
    ruleAt(specimen, spot)?.type === "int"
      ? ["0", "1"]
      : hasEnvelopes(specimen, spot)
        ? choicesOf(specimen, nodeAt(specimen, spot), spot.name!)
        : [],
  set: (specimen, spot, value) => [
    withAttribute(specimen, spot, ruleAt(specimen, spot)?.type === "int" ? Number(value) : value),
  ],
};

/** Nothing if the node leaves it out. */
export function numbersAt(specimen: Specimen, spot: Spot): readonly number[] | undefined {
  let found: readonly number[] | undefined;
  withParameters(specimen, (values, name, node) => {
    if (node === nodeAt(specimen, spot) && name === spot.name) found = values;
    return values;
  });
  return found;
}

function withNumbers(specimen: Specimen, spot: Spot, numbers: readonly number[]): Recipe {
  const type = ruleAt(specimen, spot)?.type;
  if (type) return withAttribute(specimen, spot, type.endsWith("s") ? numbers : numbers[0]);
  return withParameters(specimen, (old, name, node) =>
    node === nodeAt(specimen, spot) && name === spot.name ? numbers : old,
  );
}

const operandSpots = ({ graph }: Specimen): Spot[] =>
  graph.nodes.flatMap((own, node) =>
    own.inputs.flatMap((operand, position) => {
      const name = operand && parameterName(own, position, graph.opset);
      return name && !SPOKEN_FOR.test(name) ? [{ node, name }] : [];
    }),
  );

function shapeAt(specimen: Specimen, spot: Spot): readonly number[] {
  const { op, inputs, outputs } = nodeAt(specimen, spot);
  return specimen.envelopes.get(op === "Unsqueeze" ? outputs[0] : inputs[0])?.shape ?? [];
}

/** The same axes or indices, counted from the other end. */
function respelled(specimen: Specimen, spot: Spot, numbers: readonly number[], fromEnd: boolean): number[] {
  const shape = shapeAt(specimen, spot);
  const [axis] = numbersAt(specimen, { ...spot, name: "axis" }) ?? [defaultAt(specimen, { ...spot, name: "axis" })];
  const length = AXES.test(spot.name!) ? shape.length : (shape.at((axis as number | undefined) ?? 0) ?? 0);
  return numbers.map((own) => (own < 0 === fromEnd ? own : own + (fromEnd ? -length : length)));
}

function otherNumbers(specimen: Specimen, spot: Spot): (readonly number[])[] {
  const [own, usual] = [numbersAt(specimen, spot), defaultAt(specimen, spot)];
  const [least, { length: rank }] = [leastOf(spot.name!), shapeAt(specimen, spot)];
  if (own?.some((number) => number < 0)) return [own.map(Math.abs)];
  if (typeof usual === "number") return [[ruleAt(specimen, spot)!.type === "int" ? usual + 1 : 2 * usual || 0.5]];
  if (spot.name === "perm") return [range(rank).reverse(), range(rank).map((axis) => (axis + 1) % rank)];
  const lengths = own ? [own.length] : ruleAt(specimen, spot)?.type.endsWith("s") ? [rank - 2, 2 * rank - 4] : [1];
  return lengths.filter((length) => length > 0).map((length) => range(length).map(() => least + 1));
}

/** Numbers and lists of them. `plain` is the default, or else the least that they can be. */
export const parameter: Setting = {
  about: "{}",
  spots: (specimen) => [
    ...attributeSpots(specimen, (spot, type) => /^(int|float)s?$/.test(type) && !isFlag(specimen, spot, type)),
    ...operandSpots(specimen),
  ],
  valueAt(specimen, spot) {
    const [numbers, usual] = [numbersAt(specimen, spot), defaultAt(specimen, spot)];
    if (!numbers && !ruleAt(specimen, spot)) return undefined;
    const own = numbers ?? (typeof usual === "number" ? [usual] : []);
    if (own.some((number) => number < 0)) return "negative";
    if (AXES.test(spot.name!) || spot.name === "indices") return own.length > 0 ? "not negative" : undefined;
    const plain = typeof usual === "number" ? usual : leastOf(spot.name!);
    return own.every((number) => number === plain) ? "plain" : "another value";
  },
  values: (_, { name }) =>
    AXES.test(name!) || name === "indices" ? ["not negative", "negative"] : ["plain", "another value"],
  set(specimen, spot, value) {
    const [own, usual] = [numbersAt(specimen, spot), defaultAt(specimen, spot)];
    if (value.endsWith("negative"))
      return [withNumbers(specimen, spot, respelled(specimen, spot, own ?? [usual as number], value === "negative"))];
    if (value !== "plain") return otherNumbers(specimen, spot).map((numbers) => withNumbers(specimen, spot, numbers));
    if (ruleAt(specimen, spot)?.required === false) return [withAttribute(specimen, spot)];
    return [
      withNumbers(
        specimen,
        spot,
        own!.map(() => leastOf(spot.name!)),
      ),
    ];
  },
};

/** A norm's weights have the sides from its axis on. */
function withWeightsFrom(recipe: Recipe, specimen: Specimen, spot: Spot, axis: number): Recipe {
  const [, ...weights] = nodeAt(specimen, spot).inputs;
  const leaves = dataOf(specimen).filter(([name]) => weights.includes(name));
  const sides = shapeAt(specimen, spot).slice(axis);
  return withLeaves(
    recipe,
    leaves.map(([name, tensor]) => [
      name,
      { ...grown({ ...tensor, shape: [tensor.data.length] }, [sizeOf(sides)]), shape: sides },
    ]),
  );
}

/** Which axis a node works along. */
export const axis: Setting = {
  about: "{}",
  spots: (specimen) => parameter.spots(specimen).filter(({ name }) => AXES.test(name!)),
  valueAt(specimen, spot) {
    const numbers = numbersAt(specimen, spot) ?? [defaultAt(specimen, spot) ?? []].flat();
    if (numbers.length !== 1) return undefined;
    const [own] = respelled(specimen, spot, numbers as number[], false);
    return own >= shapeAt(specimen, spot).length - 1 ? "the last" : "not the last";
  },
  values: () => ["the last", "not the last"],
  set(specimen, spot, value) {
    const [{ length: rank }, [own] = [defaultAt(specimen, spot) as number]] = [
      shapeAt(specimen, spot),
      numbersAt(specimen, spot),
    ];
    const others = value === "the last" ? [rank - 1] : [0, rank - 2];
    const moved = others.map((other) => withNumbers(specimen, spot, respelled(specimen, spot, [other], own < 0)));
    return [...moved, ...moved.map((recipe, at) => withWeightsFrom(recipe, specimen, spot, others[at]))];
  },
};
