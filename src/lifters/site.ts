// What a row of a lifter is given, and what it gives back.
import type { Node } from "../graph/graph.js";
import type { Call } from "../ops/operator.js";
import { type DType, isFloat, isWideInteger } from "../tensor/dtype.js";
import { integerAt } from "../tensor/envelope.js";
import { range } from "../tensor/shape.js";
import type { Language } from "./language.js";
import { literal } from "./python.js";
import type { Holding, Term } from "./term.js";

/** The language has no way to write this node. */
export class Unliftable extends Error {}

export function expect(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Unliftable(otherwise);
}

/** One way to write a node. */
export interface Way extends Pick<Holding, "overlaps" | "items" | "window" | "uncast"> {
  /** An expression. For a node with several results, it gives them all. */
  readonly text: string;
  /** The result may lie in an operand's memory. */
  readonly isView?: boolean;
  /** A statement that leaves the result in `target`, and whether other operands may lie there too. */
  readonly inPlace?: { readonly target: Term; readonly text: string; readonly isAliasSafe?: boolean };
  /** A statement that leaves the result in another tensor. */
  readonly out?: (target: string) => string;
  /** Each element of the result needs only the operands' elements at its own place. */
  readonly isPointwise?: boolean;
}

/** The plainest first. Findings store a way by its position, so a new one goes last. */
export type Ways = Way | string | false | undefined | readonly Ways[];
export type Row = (site: Site) => Ways;
export type Rows = Readonly<Record<string, Row>>;

export const view = (text: string, more?: Partial<Way>): Way => ({ text, isView: true, ...more });

/** A node with its operands, on every data set. */
export class Site {
  constructor(
    readonly language: Language,
    readonly calls: readonly Call[],
    /** An omitted operand is a hole. */
    readonly inputs: readonly Term[],
    /** Only their types are known. */
    readonly results: readonly Term[],
    /** Gives an expression a name. The line is left out unless the way that is taken uses it. */
    readonly named: (text: string) => string,
    readonly sources: ReadonlyMap<Term, Site>,
  ) {}

  /** The operands of the `op` that made `term`, if they all still hold their values. One function may then do both. */
  operandsOf(term: Term, op: string): readonly Term[] | undefined {
    const source = this.sources.get(term);
    return source?.node.op === op ? source.inputs : undefined;
  }

  get node(): Node {
    return this.calls[0].node;
  }

  get x(): Term {
    return this.inputs[0];
  }

  get y(): Term {
    return this.results[0];
  }

  /** The module that has the language's functions. */
  get lib(): string {
    return this.language.module;
  }

  /** The result's element type, as the language names it. */
  get dtype(): string {
    return this.language.dtype(this.y.dtype);
  }

  /** Whether only the first result is wanted. */
  get isSingle(): boolean {
    return this.results.length === 1;
  }

  cast(value: Term | string, dtype: DType = this.y.dtype): string {
    return typeof value !== "string" && value.dtype === dtype ? value.text : this.language.cast(String(value), dtype);
  }

  /** The first operand, which must be of a float type. */
  get floats(): Term {
    expect(isFloat(this.x.dtype), `on ${this.x.dtype}`);
    return this.x;
  }

  /** What is written into the program as it is, and so must be the same on every data set. */
  fixed<T>(read: (call: Call) => T): T {
    const [first, ...others] = this.calls.map(read);
    expect(
      others.every((other) => JSON.stringify(other) === JSON.stringify(first)),
      "with a parameter that differs between the data sets",
    );
    return first;
  }

  operand(name: string): Term | undefined {
    return this.inputs[this.calls[0].signature.inputs.findIndex((operand) => operand.name === name)];
  }

  number(name: string, fallback?: number): number {
    return this.fixed((call) => call.number(name, fallback));
  }

  /** A float parameter as a literal. */
  float(name: string, fallback?: number): string {
    return literal(this.x.dtype === "float64" ? "float64" : "float32", this.number(name, fallback));
  }

  flag(name: string): boolean {
    return this.fixed((call) => call.flag(name));
  }

  /** A string attribute, or `fallback` where the opset has none. */
  word(name: string, fallback = ""): string {
    return (this.calls[0].attribute(name) as string | undefined) ?? fallback;
  }

  numbers(name: string): readonly number[] | undefined {
    return this.fixed((call) => call.numbers(name));
  }

  /** Counted from the first. */
  axis(rank = this.x.rank): number {
    return this.fixed((call) => call.axis(rank));
  }

  axes(name = "axes", rank = this.x.rank): number[] | undefined {
    return this.numbers(name)?.map((axis) => (axis < 0 ? axis + rank : axis));
  }

  /** A list of integers, as the program computes it where it does. Those in a tensor are read only if they must be. */
  items(name: string, readsAll = false): readonly string[] {
    const [operand, { item }] = [this.operand(name), this.language];
    if (operand?.holding.items) return operand.holding.items;
    const listIn = (call: Call): string[] => call.numbers(name)!.map((number) => String(BigInt(number)));
    if (!operand?.isFixed || operand.rank !== 1 || operand.holding.isConstant || !item) return listIn(this.calls[0]);
    const lists = this.calls.map(listIn);
    return range(operand.sides[0]!).map((at) => {
      const values = new Set(lists.map((list) => list[at]));
      return readsAll || values.size > 1 ? item(operand.text, at) : [...values][0];
    });
  }

  /** An operand of one element as a Python number. */
  scalar(name: string): string {
    const operand = this.operand(name)!;
    const { items, isConstant } = operand.holding;
    // Where a program can't have a tensor's element as a number, a float argument isn't really one either.
    const isTraced = isFloat(operand.dtype) && !isConstant && !this.language.item;
    const own = (call: Call): string => {
      const number = call.number(name);
      return literal(operand.dtype, isWideInteger(operand.dtype) ? integerAt(call.operand(name)!, 0) : number);
    };
    return (isTraced ? undefined : items?.[0]) ?? this.fixed(own);
  }
}
