// A value of the graph, as a program holds it.
import type { DType } from "../tensor/dtype.js";
import { type Envelope, isBounded } from "../tensor/envelope.js";
import { range, sizeOf } from "../tensor/shape.js";
import { sameType, type TensorType } from "../tensor/tensor.js";

/** The memory of a tensor and its views. */
export interface Storage {
  readonly isWritable: boolean;
}

/** A run of a tensor's positions along one axis. */
export interface Window {
  readonly base: Term;
  readonly axis: number;
  readonly start: number;
  readonly end: number;
}

export interface Holding {
  /** The memory that it may lie in. */
  readonly storages: readonly Storage[];
  /** Several of its elements may share a place. */
  readonly overlaps?: boolean;
  /** Its elements as Python numbers, for a scalar or a vector that the program has so. */
  readonly items?: readonly string[];
  readonly window?: Window;
  readonly isConstant?: boolean;
  /** What it was cast from, if an operator would promote that to its type anyway. */
  readonly uncast?: string;
}

export class Term {
  readonly dtype: DType;
  readonly rank: number;
  /** Nothing for a side that differs between the data sets. */
  readonly sides: readonly (number | undefined)[];

  constructor(
    /** An expression for it as a tensor, to which a method call can be added. */
    readonly text: string,
    /** One for each data set. That of a small value is its envelope. */
    readonly types: readonly (TensorType | Envelope)[],
    readonly holding: Holding,
  ) {
    const [{ dtype, shape }] = types;
    [this.dtype, this.rank] = [dtype, shape.length];
    this.sides = shape.map((side, axis) => (types.every((type) => type.shape[axis] === side) ? side : undefined));
  }

  toString(): string {
    return this.text;
  }

  get isFixed(): boolean {
    return !this.sides.includes(undefined);
  }

  get isEverEmpty(): boolean {
    return this.types.some(({ shape }) => sizeOf(shape) === 0);
  }

  get mayBeNegative(): boolean {
    return this.types.some((type) => !("lo" in type) || type.lo.some((least) => least < 0));
  }

  get isSurelyFinite(): boolean {
    return this.types.every((type) => "lo" in type && isBounded(type));
  }

  /** A scalar as a Python number, if the program has it so. */
  get number(): string | undefined {
    return this.rank === 0 ? this.holding.items?.[0] : undefined;
  }

  size(axis: number): string {
    return String(this.sides[axis] ?? `${this.text}.shape[${axis}]`);
  }

  get sizes(): string[] {
    return range(this.rank).map((axis) => this.size(axis));
  }

  isLike({ types }: Pick<Term, "types">): boolean {
    return types.every((type, at) => sameType(type, this.types[at]));
  }

  mayAlias({ holding }: Term): boolean {
    return holding.storages.some((storage) => this.holding.storages.includes(storage));
  }
}
