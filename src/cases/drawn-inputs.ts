// Inputs for a model that came without any.
import { drawTensor } from "../generators/inputs.js";
import { allNodes, type Graph, type Port } from "../graph/graph.js";
import { nameText } from "../graph/text.js";
import type { Note } from "../onnx/decode.js";
import type { Span } from "../ops/draft.js";
import { outline } from "../oracles/outline.js";
import { isFloat, isInteger, TYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { checkedSize, range, type Shape, sizeOf } from "../tensor/shape.js";
import { type Tensor, type Tensors, tensorOf } from "../tensor/tensor.js";
import { Dimensions, shapeUnder, type Sizes } from "./sizes.js";

/** Integers are often indices or divisors, so narrower spans are tried until the model is defined on them. */
const INTEGER_SPANS: readonly Span[] = [
  [0, 7],
  [0, 1],
  [1, 1],
  [0, 0],
];

/** The most outlines that the search for one data set may cost. */
const TRIES = 40;
/** A guess may have this many elements, or a few times those of the first. */
const MODEST = 2 ** 19;

const KEEPS_VALUES = /^(Identity|Cast|Reshape|Flatten|Squeeze|Unsqueeze|Expand|Transpose|Slice)$/;

/** The operand that holds the table, by the operator and the position of the operand that holds indices into it. */
const LOOKUPS: Readonly<Record<string, readonly (number | undefined)[]>> = {
  Gather: [undefined, 0],
  "com.microsoft.GatherBlockQuantized": [undefined, 0],
  "com.microsoft.EmbedLayerNormalization": [2, 4],
};

/** For each input that indexes constant tables, as token ids do: the rows of the shortest. */
function tableSizesOf(graph: Graph): Map<string, number> {
  const sources = new Map(graph.inputs.map(({ name }) => [name, name]));
  const sizes = new Map<string, number>();
  for (const { op, inputs, outputs, attrs } of allNodes(graph)) {
    if (KEEPS_VALUES.test(op) && sources.has(inputs[0])) sources.set(outputs[0], sources.get(inputs[0])!);
    if (!Object.hasOwn(LOOKUPS, op)) continue;
    LOOKUPS[op].forEach((position, at) => {
      const [source, table] = [
        sources.get(inputs[at]),
        position === undefined ? undefined : graph.constants.get(inputs[position]),
      ];
      const rows = table?.shape.at(Number(attrs.axis ?? attrs.gather_axis ?? 0));
      if (source !== undefined && rows) sizes.set(source, Math.min(rows, sizes.get(source) ?? rows));
    });
  }
  return sizes;
}

/** What exporters mean by an input's name. `lengths` are the last symbolic sizes of the inputs. */
function conventional({ name, dtype }: Port, shape: Shape, lengths: readonly number[]): Tensor | undefined {
  const width = shape.at(-1) ?? 1;
  const filled = (valueAt: (index: number, size: number) => number): Tensor =>
    tensorOf(
      dtype,
      shape,
      range(checkedSize(shape)).map((index, _, { length }) => valueAt(index, length)),
    );
  // All but the first sequence of a batch end in padding.
  if (/mask/i.test(name) && shape.length === 2)
    return filled((index) => Number(index < width || index % width < 0.7 * width));
  if (!isInteger(dtype)) return undefined;
  if (/position/i.test(name)) return filled((index) => Math.min(index % width, TYPES[dtype].range[1]));
  const isLength = /len(gth)?s?$/i.test(name) && shape.length < 2 && lengths.length > 0;
  return isLength ? filled(() => Math.min(...lengths)) : undefined;
}

class Drawer {
  /** Why the first try failed. */
  complaint?: string;
  readonly #tableSizes: ReadonlyMap<string, number>;

  constructor(
    readonly graphs: readonly Graph[],
    readonly ports: readonly Port[],
    readonly seed: string,
  ) {
    this.#tableSizes = tableSizesOf(graphs[0]);
  }

  /** A `plain` set goes by nothing but types. */
  draw(sizes: Sizes, integers: Span, plain = false): Tensors {
    const [rng, shapes] = [new Rng(this.seed), this.ports.map((port) => shapeUnder(port, sizes))];
    const lengths = this.ports.flatMap(({ shape }, at) => (typeof shape![1] === "string" ? [shapes[at][1]] : []));
    const tensorFor = (port: Port, shape: Shape): Tensor => {
      const { name, dtype } = port;
      const rows = plain ? undefined : this.#tableSizes.get(name);
      const floats: Span = /scale|speed|temperature/i.test(name) ? [0.5, 1] : [-1, 1];
      const span: Span = isFloat(dtype) ? floats : rows ? [0, Math.min(rows - 1, TYPES[dtype].range[1])] : integers;
      return (plain ? undefined : conventional(port, shape, lengths)) ?? drawTensor(rng, dtype, shape, undefined, span);
    };
    return new Map(this.ports.map((port, at) => [port.name, tensorFor(port, shapes[at])]));
  }

  /** The first of the guesses on which the graphs are valid and defined. */
  search(guesses: readonly Sizes[]): { sizes: Sizes; inputs: Tensors } | undefined {
    const elementsUnder = (sizes: Sizes): number =>
      this.ports.reduce((sum, port) => sum + sizeOf(shapeUnder(port, sizes)), 0);
    const distinct = [...new Map(guesses.map((sizes) => [[...sizes].join(), sizes])).values()].filter(
      (sizes) => elementsUnder(sizes) <= Math.max(MODEST, 4 * elementsUnder(guesses[0])),
    );
    const hasIntegers = this.ports.some(({ dtype }) => isInteger(dtype));
    const ways = hasIntegers
      ? [false, true].flatMap((plain) => INTEGER_SPANS.map((span) => [span, plain] as const))
      : [[INTEGER_SPANS[0], false] as const];
    const pending = ways.flatMap((way) => distinct.map((sizes) => ({ sizes, way })));
    for (let tries = 0; tries < TRIES && pending.length > 0; tries++) {
      const { sizes, way } = pending.shift()!;
      try {
        const inputs = this.draw(sizes, ...way);
        if (this.graphs.every((graph) => outline(graph, inputs).gaps.every(({ kind }) => kind !== "undefined")))
          return { sizes, inputs };
        // The sizes fit so far, so other values come next.
        pending.sort((a, b) => Number(b.sizes === sizes) - Number(a.sizes === sizes));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        this.complaint ??= error.message;
      }
    }
    return undefined;
  }
}

/** One data set. Where there are symbolic dimensions: one with sizes that exercise the model, and one with the least. */
export function drawnInputs(
  graphs: readonly Graph[],
  ports: readonly Port[],
  given: Sizes,
  seed: string,
  note?: Note,
): Tensors[] {
  const rankless = ports.find(({ shape }) => !shape);
  if (rankless)
    throw new InputError(`the input ${nameText(rankless.name)} has no declared rank. Give it with --inputs`);
  const [dimensions, drawer] = [new Dimensions(ports, given), new Drawer(graphs, ports, seed)];
  const { open } = dimensions;
  const sizesText = (sizes: Sizes): string =>
    open.map((symbol) => `${nameText(symbol)}=${sizes.get(symbol)}`).join(", ");
  const found = [...(open.length > 0 ? [dimensions.exercising()] : []), dimensions.smallest()].flatMap(
    (guesses) => drawer.search(guesses) ?? [],
  );
  if (found.length === 0 && open.length > 0 && drawer.complaint)
    throw new InputError(
      `${drawer.complaint}, and no other sizes that were tried fit. Set them with --dim, or give --inputs`,
    );
  // The verdict then says what is undefined.
  if (found.length === 0)
    found.push(
      ...dimensions
        .smallest()
        .slice(0, 1)
        .map((sizes) => ({ sizes, inputs: drawer.draw(sizes, INTEGER_SPANS[0]) })),
    );
  const sets = new Map(found.map(({ sizes, inputs }) => [sizesText(sizes), inputs]));
  const sized = open.length > 0 ? `, with ${[...sets.keys()].join(" and again with ")} (see --dim)` : "";
  if (ports.length > 0) note?.(`inputs are drawn from seed ${seed}${sized}`);
  return [...sets.values()];
}
