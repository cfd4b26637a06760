import type { Attribute, Graph, Node } from "../graph/graph.js";
import type { Signature } from "../graph/signature.js";
import { type DType, dtypeOfOnnxType } from "../tensor/dtype.js";
import { type Envelope, isExact } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import type { Body } from "./composition.js";
import type { Draft, Drawn, Span, Value } from "./draft.js";
import type { Profile } from "./profile.js";

/** The node breaks the spec. */
export class InvalidNode extends InputError {}

export function demand(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new InvalidNode(complaint);
}

/**
 * no-envelope: we don't model the node. undefined: the spec doesn't say what it does with these operands.
 * undecidable: its result's shape depends on a rounding.
 */
export type GapKind = "no-envelope" | "undefined" | "undecidable";

/** A valid node whose results can't be bounded. */
export class NoResult extends Error {
  constructor(
    readonly kind: GapKind,
    reason: string,
  ) {
    super(reason);
  }
}

/** The node's subgraphs have run for as long as we let them. */
export class TooMuchWork extends NoResult {
  constructor() {
    super("no-envelope", "with this many rounds");
  }
}

export function defined(condition: boolean, otherwise: string): void {
  if (!condition) throw new NoResult("undefined", otherwise);
}

/** The operand that a drawn node is built around. */
export interface Takes {
  readonly ranks?: Span;
  /** Where a new input's values lie. */
  readonly span?: Span;
  /** Its position, when it isn't the first. */
  readonly position?: number;
  /** It stands for the result's type and is no operand. */
  readonly result?: true;
}

/** Operators that compilers implement with shared code, so that one fault may show through any of them. */
export interface Family {
  /** The members that the shrinker tries in another's place. The first stands for them all. */
  readonly plainest: readonly string[];
  /** They share their loop, but each has a kernel of its own. */
  readonly ownKernels?: true;
}

/** How an operator stands to others. */
export interface Kin {
  readonly family?: Family;
  /** The operators, itself among them, that a pattern's matcher may take for one another. */
  readonly siblings?: readonly string[];
}

/** What operands are for, by their names in the spec. The others hold data. */
export interface Roles {
  /** These say how to move data, as shapes, axes and indices do. */
  readonly parameters?: readonly string[];
  /** These must keep their shape, as scalars and scales must. */
  readonly rigid?: readonly string[];
}

export interface Operator extends Kin, Roles {
  /** Bounds the results, and so infers their types and shapes too. */
  evaluate(call: Call): Envelope | Envelope[];
  /** Spells it out in other operators. */
  readonly body?: Body;
  /** Whether a compiler may fuse it, and what follows it up to the next quantization, into a quantized kernel. */
  readonly dequantizes?: true;
  /** Whether `evaluate` is that of its body, which then holds for infinities too. */
  readonly composed?: true;
  /** Draws a node around `x`. One that turns out invalid is drawn again. */
  draw?(draft: Draft, x: Value): Drawn | undefined;
  readonly takes?: Takes;
}

export function normalizedAxis(axis: number, rank: number): number {
  if (!(axis >= -rank && axis < rank)) throw new InvalidNode(`axis ${axis} is out of range for rank ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

export function normalizedAxes(axes: readonly number[], rank: number): number[] {
  const normalized = axes.map((axis) => normalizedAxis(axis, rank));
  demand(new Set(normalized).size === axes.length, "an axis is repeated");
  return normalized;
}

/** The spec asks for rank 0, but exporters write rank 1 too, and backends take it. */
export const isScalar = ({ lo, shape }: Envelope): boolean => lo.length === 1 && shape.length <= 1;

export function exactNumbers(operand: Envelope, name: string): number[] {
  if (!isExact(operand)) throw new NoResult("undecidable", `its ${name} operand depends on a rounding`);
  const numbers: number[] = [];
  for (let i = 0; i < operand.lo.length; i++) numbers.push(operand.lo[i] + 0);
  return numbers;
}

/** One node with its operands' envelopes. Parameters are read by name, be they attributes or operands. */
export class Call {
  constructor(
    readonly node: Node,
    readonly signature: Signature,
    /** An omitted optional operand is a hole: read those with `operand`. */
    readonly inputs: readonly Envelope[],
    /** Bounds the outputs of one of the node's subgraphs, given its inputs. */
    readonly run: (subgraph: Graph, inputs?: readonly Envelope[]) => Envelope[] = () => [],
    /** For the parts of a composed operator. */
    readonly profile?: Profile,
  ) {}

  /** The same node on other operands. */
  with(inputs: readonly Envelope[], profile = this.profile): Call {
    return new Call(this.node, this.signature, inputs, this.run, profile);
  }

  get x(): Envelope {
    return this.inputs[0];
  }

  attribute(name: string): Attribute | undefined {
    return this.node.attrs[name] ?? this.signature.defaults[name];
  }

  operand(name: string): Envelope | undefined {
    return this.inputs[this.signature.inputs.findIndex((operand) => operand.name === name)];
  }

  numbers(name: string): readonly number[] | undefined {
    const operand = this.operand(name);
    if (!operand) return this.attribute(name) as readonly number[] | undefined;
    demand(operand.shape.length === 1, "a list operand must have rank 1");
    return exactNumbers(operand, name);
  }

  list(name: string): readonly number[] {
    const numbers = this.numbers(name);
    if (!numbers) throw new InvalidNode(`${name} is missing`);
    return numbers;
  }

  number(name: string, fallback?: number): number {
    const operand = this.operand(name);
    demand(!operand || isScalar(operand), "a scalar operand must have one element");
    const number = operand ? exactNumbers(operand, name)[0] : ((this.attribute(name) as number) ?? fallback);
    if (number === undefined) throw new InvalidNode(`${name} is missing`);
    // The spec's text gives a default as a decimal, such as 0.01, which a float64 kernel need not round to float32.
    const isDefault = !operand && this.node.attrs[name] === undefined && !Number.isInteger(number);
    return isDefault && Math.fround(Number(number.toPrecision(6))) === number ? Number(number.toPrecision(6)) : number;
  }

  flag(name: string): boolean {
    const value = this.number(name, 0);
    // Backends refuse any other number, or take it for either.
    if (value !== 0 && value !== 1 && !this.signature.vendor)
      throw new NoResult("undefined", `${name} is neither 0 nor 1`);
    return value !== 0;
  }

  /** A string attribute. The first choice stands in where the opset has no such attribute. */
  choice<const T extends string>(name: string, choices: readonly T[]): T {
    const choice = (this.attribute(name) ?? choices[0]) as T;
    if (!choices.includes(choice)) throw new InvalidNode(`${name} can't be "${choice}"`);
    return choice;
  }

  axis(rank = this.x.shape.length): number {
    return normalizedAxis(this.number("axis"), rank);
  }

  dtype(name: string, fallback: DType): DType {
    const code = this.number(name, 0);
    // Only the operators that quantize have 0 for a default, and so may spell it out.
    demand(code !== 0 || this.node.attrs[name] === undefined || this.node.op.endsWith("uantizeLinear"), `${name} is 0`);
    const dtype = code === 0 ? fallback : dtypeOfOnnxType(code);
    if (!dtype) throw new NoResult("no-envelope", `element type ${code}`);
    return dtype;
  }
}
