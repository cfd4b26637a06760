import type { Spelling } from "../graph/spelling.js";
import type { DType } from "../tensor/dtype.js";
import type { Tensor } from "../tensor/tensor.js";
import type { Argument } from "./python.js";
import type { Rows } from "./site.js";

export type Passing = NonNullable<Spelling["passing"]>;

/** How a tensor named `name` is handed over, if its values on the data sets allow that. */
export type Passer = (name: string, tensors: readonly Tensor[]) => string | false;

/** All that differs between the languages that graphs are lifted to. */
export interface Language {
  readonly title: string;
  /** The module that has its functions. */
  readonly module: string;
  /** By the name that each line defines. A program has those that it uses. */
  readonly imports: Readonly<Record<string, string>>;
  /** The lines after them. */
  readonly settings?: readonly string[];
  readonly dtypes: readonly DType[];
  /** They go before the portable rows. */
  readonly rows: Rows;
  readonly passers: Partial<Record<Passing, Passer>>;
  /** Absent if its tensors can't be written to. Each gives a statement. */
  readonly writes?: Record<"copy" | "assignment", (target: string, value: string) => string>;
  readonly graphBreak?: string;
  /** An element of a vector as a Python integer. Absent if a compiled program can't have that. */
  item?(vector: string, at: number): string;
  dtype(dtype: DType): string;
  /** From a number, nested lists or a NumPy array. */
  tensor(data: string, dtype: DType): string;
  /** These three take an expression to which a method call can be added. */
  cast(value: string, dtype: DType): string;
  copy(value: string): string;
  permuted(value: string, order: readonly number[]): string;
  concatenated(values: readonly Argument[], axis: number): string;
  flipped(value: string, axes: readonly number[]): string;
}
