// How a program gets its inputs and constants.
import type { Spelling } from "../graph/spelling.js";
import { isFloat, isWideInteger } from "../tensor/dtype.js";
import { range } from "../tensor/shape.js";
import { elementsOf, sameBits, type Tensor } from "../tensor/tensor.js";
import type { Language } from "./language.js";
import { dataOf, list, literal } from "./python.js";
import { expect } from "./site.js";
import { Term } from "./term.js";

/** A longer vector is no list of sizes. */
const MOST_ITEMS = 12;

export interface Leaf {
  readonly term: Term;
  /** Its variable. */
  readonly name: string;
  /** The statements that make it ready. */
  readonly lines: readonly string[];
}

export interface Input extends Leaf {
  readonly tensors: readonly Tensor[];
  readonly isNumber: boolean;
  readonly isDonated: boolean;
}

export const tensorOfItems = (
  language: Language,
  items: readonly string[],
  { dtype, rank }: Pick<Term, "dtype" | "rank">,
): string => language.tensor(rank === 0 ? items[0] : list(items), dtype);

/** A language takes a Python integer for an int64, and mixes no bool with tensors. */
const fitsPython = (tensor: Tensor): boolean =>
  tensor.dtype !== "bool" &&
  (tensor.shape.length === 0 ||
    (tensor.shape.length === 1 && tensor.data.length <= MOST_ITEMS && !isFloat(tensor.dtype))) &&
  !(isWideInteger(tensor.dtype) && elementsOf(tensor).some((value) => value >= 2n ** 63n));

export function constantLeaf(
  language: Language,
  name: string,
  tensor: Tensor,
  types: Term["types"],
  { passing }: Spelling = {},
): Leaf {
  const { dtype } = tensor;
  expect(language.dtypes.includes(dtype), `a constant of ${dtype}`);
  const isPlain = passing === undefined || passing === "number";
  const items = isPlain && fitsPython(tensor) ? elementsOf(tensor).map((value) => literal(dtype, value)) : undefined;
  const laidOut = !isPlain && language.passers[passing]?.(name, [tensor]);
  return {
    name,
    term: new Term(name, types, { storages: [{ isWritable: false }], items, isConstant: true }),
    lines: [`${name} = ${language.tensor(dataOf(tensor), dtype)}`, ...(laidOut ? [`${name} = ${laidOut}`] : [])],
  };
}

/** `others` are the inputs before it. */
export function inputLeaf(
  language: Language,
  name: string,
  tensors: readonly Tensor[],
  types: Term["types"],
  others: readonly Input[],
  { passing }: Spelling = {},
): Input {
  const plain = new Term(name, types, { storages: [{ isWritable: true }] });
  expect(language.dtypes.includes(plain.dtype), `an input of ${plain.dtype}`);
  const input = { name, tensors, term: plain, lines: [], isNumber: false, isDonated: false };
  const passer = passing && language.passers[passing];
  if (passing === "shared") {
    const twin = others.find(
      (other) => !other.isNumber && !other.isDonated && other.tensors.every((own, at) => sameBits(own, tensors[at])),
    );
    const passed = twin && passer?.(twin.name, tensors);
    return passed
      ? { ...input, term: new Term(name, types, twin.term.holding), lines: [`${name} = ${passed}`] }
      : input;
  }
  const passed = (passing !== "number" || (plain.isFixed && tensors.every(fitsPython))) && passer?.(name, tensors);
  if (!passed) return input;
  if (passing === "donated") return { ...input, isDonated: true };
  const lines = [`${name} = ${passed}`];
  if (passing !== "number")
    return { ...input, lines, term: new Term(name, types, { ...plain.holding, overlaps: passing === "expanded" }) };
  const items = plain.rank === 0 ? [name] : range(plain.sides[0]!).map((at) => `${name}[${at}]`);
  const term = new Term(tensorOfItems(language, items, plain), types, { storages: [], items });
  return { ...input, lines, term, isNumber: true };
}
