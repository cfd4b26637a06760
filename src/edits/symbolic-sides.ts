// Which sides of a graph's inputs are symbolic, and which other sizes they are run at.
import { type Graph, isSymbol, type Node, type Port } from "../graph/graph.js";
import type { Rng } from "../tensor/rng.js";
import { range, type Shape } from "../tensor/shape.js";
import type { Tensors } from "../tensor/tensor.js";

export type Sizes = ReadonlyMap<string, number>;

const NAMES = ["batch", "sequence"];

interface Place {
  readonly port: Port;
  readonly axis: number;
}

/** ONNX's shape inference takes Attention's symbolic hidden size for 0, and its checker may then reject the model. */
export const mayBeSymbolic = (nodes: readonly Node[], axis: number, rank: number): boolean =>
  axis < rank - 1 || !nodes.some(({ op, attrs }) => op === "Attention" && attrs.kv_num_heads);

/** An axis, mostly a leading one or one of size 1, and mostly with the like axes of the other inputs. */
function drawPlaces(rng: Rng, nodes: readonly Node[], ports: readonly Port[]): Place[] {
  const all = ports.flatMap((port) =>
    (port.shape ?? []).flatMap((dim, axis) =>
      typeof dim === "number" && dim > 0 && mayBeSymbolic(nodes, axis, port.shape!.length) ? { port, axis } : [],
    ),
  );
  const sizeAt = ({ port, axis }: Place): unknown => port.shape![axis];
  const favoured = all.filter(rng.chance(0.3) ? (place) => sizeAt(place) === 1 : ({ axis }) => axis < 2);
  const first = rng.pick(favoured.length > 0 && rng.chance(0.8) ? favoured : all);
  if (!first || rng.chance(0.3)) return first ? [first] : [];
  const fromEnd = ({ port, axis }: Place): number => port.shape!.length - axis;
  const isLike = rng.chance(0.7)
    ? (place: Place) => fromEnd(place) === fromEnd(first)
    : ({ axis }: Place) => axis === first.axis;
  return all.filter((place) => sizeAt(place) === sizeAt(first) && isLike(place));
}

/** The graph with up to `count` new symbols among the sizes of `ports`. */
export function withSymbolicSides(
  rng: Rng,
  given: Graph,
  ports: readonly Port[],
  count: number,
): { graph: Graph; sizes: Sizes } | undefined {
  let graph = given;
  const sizes = new Map<string, number>();
  for (const symbol of NAMES.filter((name) => !given.inputs.some(({ shape }) => shape?.includes(name))).slice(
    0,
    count,
  )) {
    const places = drawPlaces(
      rng,
      graph.nodes,
      graph.inputs.filter(({ name }) => ports.some((port) => port.name === name)),
    );
    if (places.length === 0) break;
    sizes.set(symbol, places[0].port.shape![places[0].axis] as number);
    const marked = (port: Port): Port => ({
      ...port,
      shape: port.shape?.map((dim, axis) =>
        places.some((place) => place.port === port && place.axis === axis) ? symbol : dim,
      ),
    });
    graph = { ...graph, inputs: graph.inputs.map(marked) };
  }
  return sizes.size > 0 ? { graph, sizes } : undefined;
}

/** What a side that has no name goes by. It changes with those of its size and place in the other inputs. */
export function symbolAt({ shape }: Port, { length }: Shape, axis: number, size: number): string | undefined {
  const dim = shape?.[axis];
  return isSymbol(dim) ? dim : typeof dim === "string" ? `${size} at ${axis - length}` : undefined;
}

/** The symbolic sides that these ports already have. */
export const sizesIn = (ports: readonly Port[], inputs: Tensors): Sizes =>
  new Map(
    ports.flatMap((port) => {
      const { shape } = inputs.get(port.name)!;
      return shape.flatMap((size, axis) => {
        const symbol = symbolAt(port, shape, axis, size);
        return symbol === undefined ? [] : [[symbol, size] as const];
      });
    }),
  );

/** Other sizes for two of the symbols that have the same product: swapped, or with a factor moved over. */
function regrouped(rng: Rng, sizes: Sizes): Sizes[] {
  const [first, second] = rng.chance(0.7) ? [...sizes].slice(-2) : rng.shuffled([...sizes]);
  if (!second || first[1] * second[1] < 2) return [];
  const area = first[1] * second[1];
  const others = range(area + 1).filter((size) => area % size === 0 && size !== first[1]);
  const size = first[1] !== second[1] && rng.chance(0.75) ? second[1] : rng.pick(others);
  return [new Map(sizes).set(first[0], size).set(second[0], area / size)];
}

/** For further data sets: as many elements in another shape, and sizes that are larger, smaller, 1 or, rarely, 0. */
export function drawSizes(rng: Rng, sizes: Sizes): Sizes[] {
  const larger = (size: number): number => size + rng.between(1, Math.min(size + 2, 9));
  const other = (size: number): number =>
    rng.chance(0.06) ? 0 : size === 1 ? larger(2) : rng.chance(0.5) ? 1 : rng.between(Math.ceil(size / 2), size - 1);
  const changed = rng
    .shuffled([larger, other])
    .map((change): Sizes => new Map([...sizes].map(([symbol, size]) => [symbol, change(size)])));
  const alike = regrouped(rng, sizes);
  return [...alike, ...changed.slice(alike.length > 0 && rng.chance(0.6) ? 1 : 0)];
}
