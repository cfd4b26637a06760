// The data sets that one compiled model runs before the last: new values, new sizes, and earlier sets again.
import { allNodes, type Graph, hasOpenSide, type Port } from "../graph/graph.js";
import { operandInRole } from "../ops/kin.js";
import type { Recipe } from "../oracles/recipe.js";
import { isFloat } from "../tensor/dtype.js";
import { gathered, resized } from "../tensor/resized.js";
import type { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { numbersOf, type Tensor, tensorOf, type Tensors } from "../tensor/tensor.js";
import { Additions } from "./additions.js";
import { readingComputedShapes } from "./computed-shapes.js";
import { drawSizes, type Sizes, sizesIn, symbolAt, withSymbolicSides } from "./symbolic-sides.js";
import type { Move, Variation } from "./variation.js";

const MOST_RUNS = 8;

/** The inputs that hold data, as opposed to shapes, axes and scales. */
export function dataPortsOf(graph: Graph): Port[] {
  const isSetting = (op: string, at: number): boolean => {
    const parameter = operandInRole("parameters", op, at, graph.opset);
    return parameter ? parameter !== "indices" : operandInRole("rigid", op, at, graph.opset) !== undefined;
  };
  const settings = new Set(allNodes(graph).flatMap(({ op, inputs }) => inputs.filter((_, at) => isSetting(op, at))));
  return graph.inputs.filter(({ name }) => !settings.has(name));
}

/** Shuffled and perhaps halved, so that indices stay valid, domains hold and exact sums stay exact. */
function varied(rng: Rng, tensor: Tensor): Tensor {
  const { dtype, shape, data } = tensor;
  const [start, isReversed] = [1 + rng.below(data.length - 1), rng.chance(0.5)];
  const order = Int32Array.from(
    { length: data.length },
    (_, at) => (start + (isReversed ? data.length - at : at)) % data.length,
  );
  const moved = gathered(tensor, shape, order);
  const isHalved = isFloat(dtype) && (data.length === 1 || (data.length < 1000 && rng.chance(0.5)));
  return isHalved
    ? tensorOf(
        dtype,
        shape,
        numbersOf(moved).map((value) => value / 2),
      )
    : moved;
}

export function dataSetFor(rng: Rng, graph: Graph, inputs: Tensors, sizes: Sizes): Tensors {
  const changed = dataPortsOf(graph).map((port) => {
    const tensor = inputs.get(port.name)!;
    const dims = tensor.shape.map((dim, axis) => sizes.get(symbolAt(port, tensor.shape, axis, dim) ?? "") ?? dim);
    return [port.name, varied(rng, resized(tensor, dims))] as const;
  });
  return new Map([...inputs, ...changed]);
}

/** The runs before the last: each data set once, and then they come back, in turn or in any order. */
export function longHistoryOf(rng: Rng, sets: readonly Tensors[]): Tensors[] {
  const [earlier, isInTurn] = [[...sets], rng.chance(0.6)];
  for (const at of range(rng.between(sets.length + 2, MOST_RUNS - 1)).slice(sets.length))
    earlier.push(isInTurn ? sets[at % sets.length] : rng.pick(sets.filter((set) => set !== earlier.at(-1))));
  return earlier;
}

/** The recipe run at other sizes first: at all that were drawn, or else at one. */
function* atOtherSizes(rng: Rng, recipe: Recipe, isLong: boolean): Generator<Recipe> {
  const { graph, inputs } = recipe;
  const sets = drawSizes(rng, sizesIn(dataPortsOf(graph), inputs)).map((own) => dataSetFor(rng, graph, inputs, own));
  for (const further of [sets, ...sets.map((set) => [set])])
    yield { ...recipe, earlier: isLong ? longHistoryOf(rng, [inputs, ...further]) : [inputs, ...further] };
}

/** A compiler would infer the symbols' sizes back from outputs that state theirs. */
const withOpenOutputs = (graph: Graph): Graph => ({
  ...graph,
  outputs: graph.outputs.map((port) => ({ ...port, shape: port.shape?.map(() => "") })),
  annotations: undefined,
});

/** One or two more symbolic sides. They are run at other sizes too, if the graph takes any. */
export const symbolicSides: Variation = (specimen) =>
  (specimen.graph.inputs.length > 0 ? [1, 1, 1, 2, 2] : []).map(
    (count): Move =>
      function* ({ rng }) {
        const marked = withSymbolicSides(rng, specimen.graph, dataPortsOf(specimen.graph), count);
        if (!marked) return;
        const { graph, sizes } = marked;
        const more = new Additions({ ...specimen, graph });
        const computing = more.before(0, graph.nodes.length, ...readingComputedShapes(rng, graph, sizes, more));
        const isSame = computing.graph.nodes.length === graph.nodes.length;
        for (const recipe of isSame ? [computing] : [computing, { ...specimen, graph }])
          yield* atOtherSizes(rng, recipe, count > 1);
        yield { ...specimen, graph: withOpenOutputs(graph) };
      },
  );

/** Runs with other values, and where a side is open, short and long histories of other sizes. */
export const histories: Variation = function* (specimen) {
  const { graph, inputs } = specimen;
  if (graph.inputs.length > 0 && !specimen.earlier?.length)
    yield ({ rng }) => [{ ...specimen, earlier: [inputs, dataSetFor(rng, graph, inputs, new Map())] }];
  if (graph.inputs.some(hasOpenSide))
    for (const isLong of [false, true, true]) yield ({ rng }) => atOtherSizes(rng, specimen, isLong);
};
