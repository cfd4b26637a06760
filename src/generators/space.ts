import type { Signature } from "../graph/signature.js";
import type { DType } from "../tensor/dtype.js";

/** Raised whenever a seed and an index come to mean another case. */
export const GENERATOR_VERSION = 1;

/** What a backend takes. Plain data, so that it can be cached and cross threads. */
export interface Support {
  readonly opsets: readonly [number, number];
  /** The element types of inputs and outputs. */
  readonly dtypes: readonly DType[];
  /** The `supportKey`s that the backend refused. */
  readonly refused: readonly string[];
}

/** All that shapes a case, besides its seed and index. */
export interface CaseSpace {
  readonly nodes: number;
  readonly ops?: readonly string[];
  readonly dtypes?: readonly DType[];
  readonly support: Support;
}

export const supportKey = ({ op, since }: Signature, dtype: DType): string => `${op}@${since}:${dtype}`;
