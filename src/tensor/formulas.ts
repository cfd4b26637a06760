// Values that a repro can build in one line, however many there are.
import { plane } from "./arrays.js";
import type { DType } from "./dtype.js";
import { isFloat, TYPES } from "./dtype.js";
import { checkedSize, type Shape } from "./shape.js";
import { elementOf, type Tensor, tensorOf } from "./tensor.js";

/** A tensor of up to this many elements is spelled out. */
export const SPELLED_ELEMENTS = 64;
export const PERIOD = 31;

export interface Formula {
  /** Element i, in words that Python reads too. */
  readonly text: string;
  at(i: number): number;
}

/**
 * Squares modulo a prime repeat with no tile or row. The first formula has no zeros and cancels nothing, so it shows a
 * lost term at the very first size that has one. A lost maximum needs a ramp.
 */
const formulasBy = (prime: number): Formula[] => [
  { text: `i * i % ${prime} % 7 + 1`, at: (i) => (((i * i) % prime) % 7) + 1 },
  { text: `i * i % ${prime} % 7 - 3`, at: (i) => (((i * i) % prime) % 7) - 3 },
  { text: "i", at: (i) => i },
  { text: "-1 - i", at: (i) => -1 - i },
  { text: `i * i % ${prime} % 2`, at: (i) => ((i * i) % prime) % 2 },
  { text: `(i * i % ${prime} % 15 - 7) / 16`, at: (i) => ((((i * i) % prime) % 15) - 7) / 16 },
  { text: `i * i % ${prime} % 128`, at: (i) => ((i * i) % prime) % 128 },
  { text: `i * i % ${prime} % 256`, at: (i) => ((i * i) % prime) % 256 },
];

/** Each of a node's operands takes another list, so that they differ. */
export const FORMULAS: readonly (readonly Formula[])[] = [1009, 1013, 1019].map(formulasBy);

const holds = (dtype: DType, value: number): boolean =>
  isFloat(dtype)
    ? (TYPES[dtype].round?.(value) ?? value) === value
    : Number.isInteger(value) && value >= TYPES[dtype].range[0] && value <= TYPES[dtype].range[1];

/** Nothing if the type can't hold the values. */
export function tensorBy(formula: Formula, dtype: DType, shape: Shape): Tensor | undefined {
  const values = plane(checkedSize(shape));
  for (let i = 0; i < values.length; i++) if (!holds(dtype, (values[i] = formula.at(i)))) return undefined;
  return tensorOf(dtype, shape, values);
}

export function formulaOf(tensor: Tensor): Formula | undefined {
  const { data } = tensor;
  const fits = (formula: Formula): boolean =>
    data.every((_, i) => Object.is(Number(elementOf(tensor, i)), formula.at(i)));
  return data.length > SPELLED_ELEMENTS ? FORMULAS.flat().find(fits) : undefined;
}

/** After how many elements a long tensor repeats itself, if it soon does. */
export function periodOf({ data }: Tensor): number | undefined {
  for (let period = 1; period <= PERIOD && data.length > SPELLED_ELEMENTS; period++)
    if (data.every((value, i) => Object.is(value, data[i % period]))) return period;
  return undefined;
}

export const isSpelledOut = (tensor: Tensor): boolean => !formulaOf(tensor) && !periodOf(tensor);
