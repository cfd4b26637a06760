// Sizes for a model's symbolic dimensions. A model doesn't say which sizes it takes, so these are guesses, best first.
import { isSymbol, type Port } from "../graph/graph.js";
import type { Shape } from "../tensor/shape.js";

export type Sizes = ReadonlyMap<string, number>;

/** Sizes that differ, so that swapped axes show, and that leave a tail after any vector width. */
const LENGTHS = [11, 5, 7, 3];
/** An image must survive five halvings. */
const SIDES = [64, 96, 32];
/** For models that need the same size throughout, or a round one. */
const UNIFORM = [8, 64, 224, 1024];

/** An unnamed dimension is taken to be that of the other inputs at the same axis. */
const symbolsIn = ({ shape = [] }: Port): (number | string)[] =>
  shape.map((dim, axis) => (typeof dim === "number" || isSymbol(dim) ? dim : `axis ${axis}`));

/** Exporters name a dimension by a formula, such as "past + 1" or "2*s0 - 1". Its value, or NaN if it is none. */
function valueOf(formula: string, sizeOf: (symbol: string) => number): number {
  if (!/^\s*\w+(\s*[-+*]\s*\w+)+\s*$/.test(formula)) return NaN;
  const factor = (text: string): number => (/^\d+$/.test(text) ? Number(text) : sizeOf(text));
  const terms = formula.replace(/\s/g, "").split(/(?=[-+])/);
  return terms.reduce(
    (sum, term) =>
      sum +
      term
        .replace(/^[-+]/, "")
        .split("*")
        .reduce((total, each) => total * factor(each), term[0] === "-" ? -1 : 1),
    0,
  );
}

export const shapeUnder = (port: Port, sizes: Sizes): Shape =>
  symbolsIn(port).map((dim) => (typeof dim === "number" ? dim : sizes.get(dim)!));

/** The symbolic dimensions of a model's inputs. */
export class Dimensions {
  /** Those that the user didn't set. */
  readonly open: readonly string[];
  /** Of the open ones: those that no formula ties to others. */
  readonly #free: readonly string[];
  readonly #batches: readonly string[];
  readonly #channels: readonly string[];
  readonly #sides: readonly string[];

  constructor(
    ports: readonly Port[],
    readonly given: Sizes,
  ) {
    const shapes = ports.map(symbolsIn);
    const symbols = [...new Set(shapes.flat().filter((dim) => typeof dim === "string"))];
    this.open = symbols.filter((symbol) => !given.has(symbol));
    this.#free = this.open.filter((symbol) =>
      Number.isNaN(valueOf(symbol, (name) => (symbols.includes(name) ? 1 : NaN))),
    );
    this.#batches = this.#free.filter(
      (symbol) =>
        /batch/i.test(symbol) ||
        (!/seq|len|time/i.test(symbol) && shapes.some((shape) => shape.length > 1 && shape[0] === symbol)),
    );
    const images = shapes
      .filter((shape) => shape.length === 4)
      .map((shape) => shape.slice(1).filter((dim) => typeof dim === "string"));
    const isChannel = (symbol: string): boolean => /chan/i.test(symbol);
    this.#channels = [
      ...this.#free.filter(isChannel),
      ...images.flatMap((dims) => (dims.length === 3 && !dims.some(isChannel) ? [dims[0]] : [])),
    ];
    this.#sides = [...new Set(images.filter((dims) => dims.length > 1).flat())].filter(
      (symbol) => !this.#channels.includes(symbol),
    );
  }

  /** Every free dimension is 1, but for those that are sums. */
  smallest(): Sizes[] {
    return this.#variants(this.#filled(() => 1));
  }

  exercising(): Sizes[] {
    const lengths = this.#free.filter((symbol) => !this.#batches.includes(symbol));
    const usual = (symbol: string): number => {
      const [among, sizes] = this.#sides.includes(symbol) ? [this.#sides, SIDES] : [lengths, LENGTHS];
      return sizes[among.indexOf(symbol) % sizes.length];
    };
    // Kernels for decoding take several new tokens on top of a cache only for one sequence.
    const batches = this.open.some((symbol) => /past/i.test(symbol)) ? [1] : [2, 1];
    const coloured = (guess: (symbol: string) => number) => (symbol: string) =>
      this.#channels.includes(symbol) ? 3 : guess(symbol);
    const guesses = [
      coloured(usual),
      ...UNIFORM.map((size) => coloured(() => size)),
      () => UNIFORM[0],
      (symbol: string) => (this.#channels.includes(symbol) ? 1 : usual(symbol)),
      () => 1,
    ];
    return guesses.flatMap((guess) =>
      batches.flatMap((batch) => {
        const base = this.#filled((symbol) => (this.#batches.includes(symbol) ? batch : guess(symbol)));
        const single = lengths.slice(0, 3).flatMap((symbol) => this.#variants(new Map(base).set(symbol, 1)));
        return [...this.#variants(base), ...(guess === guesses[0] && lengths.length > 1 ? single : [])];
      }),
    );
  }

  #filled(sizeOf: (symbol: string) => number): Sizes {
    return new Map([...this.given, ...this.#free.map((symbol) => [symbol, sizeOf(symbol)] as const)]);
  }

  /** `base` with its formulas worked out, and again with one length as the sum of two others, as a cache's total is. */
  #variants(base: Sizes): Sizes[] {
    const lengths = [...base.keys()].filter((symbol) => !this.#batches.includes(symbol) && !/batch/i.test(symbol));
    const totals = this.#free.filter((symbol) => lengths.length === 3 && lengths.includes(symbol));
    const whole = lengths.reduce((sum, symbol) => sum + base.get(symbol)!, 0);
    const summed = (symbol: string): Sizes => new Map(base).set(symbol, whole - base.get(symbol)!);
    const isNamedSo = (symbol: string): boolean => /total|\+/i.test(symbol);
    const all = [
      ...totals.filter(isNamedSo).map(summed),
      base,
      ...totals.filter((symbol) => !isNamedSo(symbol)).map(summed),
    ];
    const tied = this.open.filter((symbol) => !this.#free.includes(symbol));
    return all
      .map(
        (sizes) =>
          new Map([...sizes, ...tied.map((symbol) => [symbol, valueOf(symbol, (name) => sizes.get(name)!)] as const)]),
      )
      .filter((sizes) => tied.every((symbol) => sizes.get(symbol)! > 0));
  }
}
