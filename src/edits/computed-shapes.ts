// An exporter can't spell out a shape that has a symbolic side, so it has the graph compute it from an input's.
import { redirected } from "../graph/edit.js";
import { type Attrs, type Graph, isSymbol, type Node } from "../graph/graph.js";
import { parameterName } from "../ops/kin.js";
import type { Rng } from "../tensor/rng.js";
import { numbersOf, type Tensor, tensorOf } from "../tensor/tensor.js";
import type { Sizes } from "./symbolic-sides.js";

/** Adds what goes before all the graph's nodes, and gives its name. */
export interface Prelude {
  op(op: string, inputs: readonly string[], attrs?: Attrs): string;
  stored(tensor: Tensor): string;
}

/** A number, or the symbols whose product it is. */
type Side = number | readonly string[];

const ROUND_TRIP_CHANCE = 0.4;

function shapeOf({ inputs }: Graph, sides: readonly Side[], prelude: Prelude): string {
  const number = (value: number): string => prelude.stored(tensorOf("int64", [1], [value]));
  const sizeOf = (symbol: string): string => {
    const { name, shape } = inputs.find((port) => port.shape?.includes(symbol))!;
    return prelude.op("Gather", [prelude.op("Shape", [name]), number(shape!.indexOf(symbol))]);
  };
  const parts = sides.map((side) =>
    typeof side === "number" ? number(side) : side.map(sizeOf).reduce((a, b) => prelude.op("Mul", [a, b])),
  );
  return prelude.op("Concat", parts, { axis: 0 });
}

/** Each symbol stands for the first number that is its size, or that is the product of all sizes. */
function sidesOf(numbers: readonly number[], sizes: Sizes): Side[] {
  const unplaced = new Map(sizes);
  return numbers.map((number) => {
    const product = [...unplaced.values()].reduce((a, b) => a * b, 1);
    const own = [...unplaced.keys()].find((symbol) => unplaced.get(symbol) === number);
    const symbols = own === undefined ? (product === number ? [...unplaced.keys()] : []) : [own];
    for (const symbol of symbols) unplaced.delete(symbol);
    return symbols.length > 0 ? symbols : number;
  });
}

/** Two symbolic sides of an input become one and then two again, as around a layer that takes a list of tokens. */
function afterRoundTrip(graph: Graph, nodes: Node[], prelude: Prelude): Node[] {
  for (const { name, shape = [] } of graph.inputs) {
    const axis = shape.findIndex((dim, at) => isSymbol(dim) && isSymbol(shape[at + 1]));
    if (axis < 0 || shape.some((dim) => typeof dim === "string" && !isSymbol(dim))) continue;
    const sides = shape.map((dim): Side => (typeof dim === "number" ? dim : [dim]));
    const merged = sides.toSpliced(axis, 2, shape.slice(axis, axis + 2) as string[]);
    const flat = prelude.op("Reshape", [name, shapeOf(graph, merged, prelude)]);
    return redirected(nodes, new Map([[name, prelude.op("Reshape", [flat, prelude.op("Shape", [name])])]]));
  }
  return nodes;
}

/** The graph's nodes, which read a computed shape wherever a constant one spelt out a symbol's size. */
export function readingComputedShapes(rng: Rng, graph: Graph, sizes: Sizes, prelude: Prelude): Node[] {
  const computing = (node: Node, name: string, at: number): string => {
    const stored = parameterName(node, at, graph.opset) === "shape" ? graph.constants.get(name) : undefined;
    const sides = sidesOf(stored ? [...numbersOf(stored)] : [], sizes);
    return sides.every((side) => typeof side === "number") ? name : shapeOf(graph, sides, prelude);
  };
  const nodes = graph.nodes.map((node) => ({
    ...node,
    inputs: node.inputs.map((name, at) => computing(node, name, at)),
  }));
  return rng.chance(ROUND_TRIP_CHANCE) ? afterRoundTrip(graph, nodes, prelude) : nodes;
}
