// Symbolic dimensions as exporters write them: a batch or a sequence that runs through the graph, and shapes computed from it.
import type { Graph, Node, Port } from "../graph/graph.js";
import { type Value, valueOf } from "../ops/draft.js";
import { parameterName } from "../ops/kin.js";
import { storedEnvelope } from "../oracles/envelopes.js";
import type { Rng } from "../tensor/rng.js";
import { numbersOf } from "../tensor/tensor.js";
import { Builder } from "./builder.js";
import type { FedGraph } from "./graph.js";
import type { CaseSpace } from "./space.js";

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

/** Where a constant shape spells out a symbol's size, has the graph compute it from the input's shape. */
function withComputedShapes({ graph, inputs }: FedGraph, sizes: Sizes, { support }: CaseSpace): Graph | undefined {
  const b = new Builder(graph.opset, support, "s", (name) =>
    inputs.has(name) ? storedEnvelope(inputs.get(name)!) : undefined,
  );
  const sizeOf = (symbol: string): Value => {
    const { name, shape } = graph.inputs.find((port) => port.shape?.includes(symbol))!;
    return b.op("Gather", [
      b.op("Shape", [valueOf(name, b.lookup(name)!)]),
      b.constant("int64", [1], [shape!.indexOf(symbol)]),
    ]);
  };
  const computing = (node: Node, name: string, at: number): string => {
    const stored = parameterName(node, at, graph.opset) === "shape" ? graph.constants.get(name) : undefined;
    const unplaced = new Map(sizes);
    const dims = [...(stored ? numbersOf(stored) : [])].map((dim) => {
      const symbol = [...unplaced].find(([, size]) => size === dim)?.[0];
      return symbol !== undefined && unplaced.delete(symbol) ? symbol : dim;
    });
    if (unplaced.size === sizes.size) return name;
    const parts = dims.map((dim) => (typeof dim === "string" ? sizeOf(dim) : b.constant("int64", [1], [dim])));
    return b.op("Concat", parts, { axis: 0 }).name;
  };
  const nodes = b.attempt(() =>
    graph.nodes.map((node) => ({ ...node, inputs: node.inputs.map((name, at) => computing(node, name, at)) })),
  );
  if (!nodes || b.nodes.length === 0) return undefined;
  const read = new Set([...nodes.flatMap((node) => node.inputs), ...graph.outputs.map(({ name }) => name)]);
  const constants = new Map([...[...graph.constants].filter(([name]) => read.has(name)), ...b.constants]);
  return { ...graph, constants, nodes: [...b.nodes, ...nodes] };
}

/** The graph with one or two symbols among the sizes of `ports`. Whether it takes other sizes for them is yet to be seen. */
export function drawSymbols(
  rng: Rng,
  fed: FedGraph,
  ports: readonly Port[],
  space: CaseSpace,
): { graph: Graph; sizes: Sizes } | undefined {
  let { graph } = fed;
  const sizes = new Map<string, number>();
  for (const symbol of NAMES.slice(0, rng.chance(0.3) ? 2 : 1)) {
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
  if (sizes.size === 0) return undefined;
  // Those nodes are beyond the operators that a user may have asked for.
  const computed = !space.ops && rng.chance(0.7) && withComputedShapes({ ...fed, graph }, sizes, space);
  return { graph: computed || graph, sizes };
}

/** For two further data sets: sizes that are larger, smaller, 1 or, rarely, 0. */
export function drawSizes(rng: Rng, sizes: Sizes): Sizes[] {
  const larger = (size: number): number => size + rng.between(1, Math.min(size + 2, 9));
  const other = (size: number): number =>
    rng.chance(0.06) ? 0 : size === 1 ? larger(2) : rng.chance(0.5) ? 1 : rng.between(Math.ceil(size / 2), size - 1);
  return rng
    .shuffled([larger, other])
    .map((change) => new Map([...sizes].map(([symbol, size]) => [symbol, change(size)])));
}
