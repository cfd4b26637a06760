// Neighbours in which some nodes stand twice, and share a part of what they read.
import { renamedNode } from "../graph/edit.js";
import { type Node, readsOf } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import { isFloat } from "../tensor/dtype.js";
import { middleOf } from "../tensor/envelope.js";
import type { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { elementsOf, type Tensor } from "../tensor/tensor.js";
import { namerOf, withLeaf, withOutputs } from "./leaves.js";
import { parametersOf } from "./parameters.js";
import { type Specimen, withGraph } from "./reducer.js";
import { grown, mapped } from "./values.js";
import type { Variation } from "./variation.js";

/** What the copy works on: the same value, other values, a tensor of another size, or the result of the first. */
const DATA = ["same", "other", "resized", "chained"] as const;
/** Its constants: the same ones, equal ones, or the same but for one. */
const CONSTANTS = ["shared", "equal", "one apart"] as const;

interface Sibling {
  readonly nodes: readonly Node[];
  readonly data: (typeof DATA)[number];
  readonly constants: (typeof CONSTANTS)[number];
}

function otherThan(tensor: Tensor, rng: Rng): Tensor {
  if (isFloat(tensor.dtype) && tensor.data.length > 1) {
    const values = elementsOf(tensor);
    return mapped(tensor, (_, at) => values[(at + 1) % values.length]);
  }
  const [place, step] = [rng.below(tensor.data.length), rng.pick([1, 1, -1])];
  return mapped(tensor, (value, at) => (at === place ? Number(value) + step : value));
}

/** Nothing if the nodes have no such data or constants. `axis` is the one that is resized. */
function twice(specimen: Specimen, { nodes, data, constants }: Sibling, axis: number, rng: Rng): Recipe | undefined {
  const [{ graph, envelopes }, fresh, parameters] = [specimen, namerOf(specimen), parametersOf(specimen)];
  const made = nodes.flatMap(({ outputs }) => outputs).filter(Boolean);
  const read = [...new Set(nodes.flatMap(readsOf))].filter((name) => !made.includes(name));
  const stored = read.filter((name) => graph.constants.has(name));
  const entry = read.find((name) => !stored.includes(name) && !parameters.has(name) && envelopes.has(name));
  if ((data !== "same" && !entry) || (constants !== "shared" && stored.length === 0)) return undefined;

  const names = new Map(made.map((name) => [name, fresh()]));
  let recipe: Recipe = specimen;
  const own = (name: string, tensor: Tensor): void => {
    recipe = withLeaf(recipe, names.set(name, fresh()).get(name)!, tensor, stored.includes(name));
  };
  if (constants === "equal") for (const name of stored) own(name, graph.constants.get(name)!);
  if (constants === "one apart") {
    const name = rng.pick(stored);
    own(name, otherThan(graph.constants.get(name)!, rng));
  }
  if (data === "chained") names.set(entry!, nodes.at(-1)!.outputs[0]);
  else if (data !== "same") {
    const tensor = otherThan(middleOf(envelopes.get(entry!)!), rng);
    const isResized = (at: number): boolean => data === "resized" && at === axis;
    const sides = tensor.shape.map((side, at) => (isResized(at) ? 2 * side : side));
    if (data === "resized" && axis >= sides.length) return undefined;
    own(entry!, grown(tensor, sides));
    const declared = graph.inputs.find(({ name }) => name === entry)?.shape;
    const shape = sides.map((side, at) => (isResized(at) ? side : (declared?.[at] ?? side)));
    recipe = withGraph(recipe, { inputs: recipe.graph.inputs.with(-1, { ...recipe.graph.inputs.at(-1)!, shape }) });
  }
  const copies = nodes.map((node) => renamedNode(node, (name) => names.get(name) ?? name));
  const inner = new Set(nodes.flatMap(readsOf));
  const ends = made.filter((name) => !inner.has(name) && envelopes.has(name)).map((name) => names.get(name)!);
  const outputs = graph.outputs.filter(({ name }) => data !== "chained" || name !== names.get(entry!));
  return withOutputs(withGraph(recipe, { nodes: [...graph.nodes, ...copies], outputs }), ends);
}

/** The whole graph twice in every way, and in the ways that share a weight or a shape, each node that has one and the rest from there. */
export const siblings: Variation = function* (specimen) {
  const { nodes } = specimen.graph;
  const isShape = ({ outputs }: Node): boolean =>
    outputs.every(
      (name) => specimen.envelopes.get(name)?.dtype === "int64" && specimen.envelopes.get(name)!.shape.length < 2,
    );
  const starts = range(nodes.length).filter((at) => new Set(readsOf(nodes[at])).size > 1 && !isShape(nodes[at]));
  const parts = starts
    .flatMap((at) => (at < nodes.length - 1 ? [[nodes[at]], nodes.slice(at)] : [[nodes[at]]]))
    .filter(({ length }) => length < nodes.length);
  const all: Sibling[] = [
    ...DATA.flatMap((data) => CONSTANTS.map((constants) => ({ nodes, data, constants }))),
    ...[...parts, ...parts].flatMap((part): Sibling[] => [
      { nodes: part, data: "other", constants: "shared" },
      { nodes: part, data: "resized", constants: "shared" },
      { nodes: part, data: "same", constants: "one apart" },
    ]),
  ];
  for (const sibling of all)
    yield function* ({ rng }) {
      const tries = sibling.data === "resized" || sibling.constants === "one apart" ? 5 : 1;
      for (const axis of rng.permutation(tries)) {
        const recipe = twice(specimen, sibling, axis, rng);
        if (recipe) yield recipe;
      }
    };
};
