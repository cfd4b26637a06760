import type { Attribute, Graph } from "../graph/graph.js";
import type { DType } from "../tensor/dtype.js";
import type { Envelope } from "../tensor/envelope.js";
import type { Rng } from "../tensor/rng.js";
import { range, type Shape } from "../tensor/shape.js";
import type { Scalar, TensorType } from "../tensor/tensor.js";
import type { Composer } from "./composition.js";
import type { Profile } from "./profile.js";

/** A value of the graph under construction. */
export interface Value extends TensorType {
  readonly name: string;
  readonly envelope: Envelope;
}

export const valueOf = (name: string, envelope: Envelope): Value => ({
  name,
  dtype: envelope.dtype,
  shape: envelope.shape,
  container: envelope.container,
  envelope,
});

export const isValue = (param: Attribute | Value): param is Value => typeof param === "object" && "envelope" in param;

/** A number stands for a scalar constant of the other operands' type. */
export type Operands = readonly (Value | number | undefined)[];

/**
 * Attributes and further operands, by their names in the spec. The opset decides which of the two each becomes,
 * so `axes` serves Squeeze both before and after opset 13.
 */
export type Params = Readonly<Record<string, Attribute | Value | undefined>>;

export interface Drawn {
  readonly inputs: readonly (Value | undefined)[];
  readonly params: Params;
  readonly outputs: number;
  /** The positions of optional outputs that get no name. */
  readonly omitted?: readonly number[];
}

export const node = (inputs: Drawn["inputs"], params: Params = {}, outputs = 1): Drawn => ({ inputs, params, outputs });

/** The least and greatest value to draw. */
export type Span = readonly [number, number];

/** The edges that a case may turn on. */
export const FEATURES = [
  "zeroAndOne",
  "sizeOne",
  "square",
  "empty",
  "vectorSizes",
  "sameOperand",
  "negativeAxes",
  "allNegative",
  "ties",
  "nonFinite",
  "extremeValues",
  "smallIntegers",
  "runtimeOperands",
  "constantData",
  "sparseWeights",
  "richSubgraphs",
  "containers",
] as const;

/** Every large case has "large", and no other case does. */
export type Feature = (typeof FEATURES)[number] | "large";

/** What an operator draws its operands and attributes from. */
export interface Draft extends Composer {
  readonly rng: Rng;
  readonly profile?: Profile;
  has(feature: Feature): boolean;
  dim(): number;
  /** One of `among` that the case allows. */
  dtype(among: readonly DType[]): DType;
  /** `axis` as it is, or counted from the end. */
  spelled(axis: number, rank: number): number;
  axis(rank: number): number;
  axes(rank: number): number[];
  constant(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Value;
  /** These values, as a constant or as an input. */
  given(dtype: DType, shape: Shape, values: ArrayLike<Scalar>): Value;
  /** A value of the graph, a new input or a new constant. */
  operand(dtype: DType, shape: Shape, span?: Span): Value;
  /** A new matrix of one row. Where it can be, it is an input whose number of rows is symbolic. */
  row(dtype: DType, length: number): Value;
  /** Mostly a new constant. */
  weights(dtype: DType, shape: Shape, span?: Span): Value;
  /** A shape that broadcasts to `shape`. */
  narrowed(shape: Shape): Shape;
  /** An operand that broadcasts with `x`. */
  partner(x: Value, span?: Span, dtype?: DType): Value;
  /** The nodes that `build` adds, as a subgraph. Its inputs are like those of `first`, the values of its first run. */
  subgraph(first: readonly Value[], build: (inputs: Value[]) => Value[]): Graph;
  /** Adds a node or two that make a new value of `x`'s type and shape, from it and perhaps one of `others`. */
  successor(x: Value, others?: readonly Value[]): Value;
}

export const divisorOf = ({ rng }: Draft, total: number): number =>
  rng.pick(range(total + 1).filter((count) => total % count === 0)) ?? 1;
