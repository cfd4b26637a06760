// Neighbours in which some nodes stand inside a branch, a loop or a local function.
import { renamed } from "../graph/edit.js";
import { type Graph, hasOpenSide, type Node, type Port, portOf, readsOf } from "../graph/graph.js";
import type { Recipe } from "../oracles/recipe.js";
import { isFloat } from "../tensor/dtype.js";
import { middleOf } from "../tensor/envelope.js";
import { gathered } from "../tensor/resized.js";
import type { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { sameType, type Tensor, tensorOf } from "../tensor/tensor.js";
import { Additions, plainNode } from "./additions.js";
import { CONDITIONS, conditionOf } from "./conditions.js";
import { withConstantNodes } from "./file-forms.js";
import { parametersOf } from "./parameters.js";
import { type Specimen, withGraph } from "./reducer.js";
import { withInnerInitializers } from "./subgraph-forms.js";
import type { Move, Variation } from "./variation.js";

/** Nodes that stand next to each other, so that one node can take their place. */
interface Part {
  readonly from: number;
  readonly nodes: readonly Node[];
  /** What the rest of the graph needs of them. */
  readonly results: readonly string[];
}

function partOf({ graph }: Specimen, from: number, to: number): Part {
  const needed = new Set([...graph.nodes.slice(to).flatMap(readsOf), ...graph.outputs.map(({ name }) => name)]);
  const nodes = graph.nodes.slice(from, to);
  return { from, nodes, results: nodes.flatMap(({ outputs }) => outputs).filter((name) => needed.has(name)) };
}

type Placing = (specimen: Specimen, part: Part, rng: Rng) => Recipe;

/** The whole graph is placed in each way. Each start and each end of it is placed in one, which is drawn. */
const placed = (ways: readonly Placing[]): Variation =>
  function* (specimen) {
    const { length } = specimen.graph.nodes;
    const move = (from: number, to: number, among: readonly Placing[]): Move =>
      function* ({ rng }) {
        const part = partOf(specimen, from, to);
        if (part.results.length === 0 || !part.results.every((name) => specimen.envelopes.has(name))) return;
        for (const way of rng.shuffled(among)) yield way(specimen, part, rng);
      };
    for (const way of ways) yield move(0, length, [way]);
    for (const cut of range(length).slice(1)) yield* [move(0, cut, ways), move(cut, length, ways)];
  };

const rotated = (tensor: Tensor): Tensor =>
  gathered(
    tensor,
    tensor.shape,
    range(tensor.data.length).map((at) => (at + 1) % tensor.data.length),
  );

/** A port for values like `like`. Sizes that may follow a symbol aren't stated. */
function portLike({ graph, envelopes }: Specimen, name: string, like: string): Port {
  const port = portOf(name, envelopes.get(like)!);
  return graph.inputs.some(hasOpenSide) ? { ...port, shape: port.shape!.map(() => "") } : port;
}

/** The part as a subgraph, with new names for all that it makes. */
function subgraphOf(specimen: Specimen, { nodes, results }: Part, more: Additions): Graph {
  const names = new Map(nodes.flatMap(({ outputs }) => outputs.map((name) => [name, more.fresh()] as const)));
  const outputs = results.map((name) => portLike(specimen, name, name));
  const own = { opset: specimen.graph.opset, inputs: [], constants: new Map(), nodes, outputs };
  return renamed(own, (name) => names.get(name) ?? name);
}

function holding(part: Part, more: Additions, holder: Node, hasOwnWeights: boolean): Recipe {
  const recipe = more.before(part.from, part.nodes.length, holder);
  return hasOwnWeights ? { ...recipe, graph: withInnerInitializers(recipe.graph, holder) } : recipe;
}

/** What the branch that isn't taken holds: constants, or the same nodes under the same names. */
const OTHER_BRANCHES = ["constants", "twin"] as const;

function inBranch(
  condition: (typeof CONDITIONS)[number],
  other: (typeof OTHER_BRANCHES)[number],
  hasOwnWeights: boolean,
): Placing {
  return (specimen, part, rng) => {
    const [more, isThen] = [new Additions(specimen), rng.chance(0.5)];
    const taken = subgraphOf(specimen, part, more);
    const constants = (): Graph => {
      const stored = part.results.map((name) => more.stored(rotated(middleOf(specimen.envelopes.get(name)!))));
      const nodes = stored.map((name) => plainNode("Identity", [name], more.fresh()));
      return { ...taken, nodes, outputs: taken.outputs.map((port, at) => ({ ...port, name: nodes[at].outputs[0] })) };
    };
    const untaken = other === "twin" ? { ...taken } : constants();
    const [then_branch, else_branch] = isThen ? [taken, untaken] : [untaken, taken];
    const inputs = [conditionOf(specimen, more, condition, isThen, rng)];
    const holder = { op: "If", inputs, outputs: part.results, attrs: { then_branch, else_branch } };
    const recipe = holding(part, more, holder, hasOwnWeights);
    // Twins that hold their own weights differ in them, so that it shows when one gets the other's.
    const at = recipe.graph.nodes.findIndex(({ outputs }) => outputs === holder.outputs);
    const [node, name] = [recipe.graph.nodes[at], isThen ? "else_branch" : "then_branch"];
    const twin = node.attrs[name] as Graph;
    const weights = [...twin.constants].map(([own, value]) => [own, isFloat(value.dtype) ? rotated(value) : value]);
    const attrs = { ...node.attrs, [name]: { ...twin, constants: new Map(weights as [string, Tensor][]) } };
    return withGraph(recipe, { nodes: recipe.graph.nodes.with(at, { ...node, attrs }) });
  };
}

export const branches = placed(
  CONDITIONS.flatMap((condition) =>
    OTHER_BRANCHES.flatMap((other) =>
      (condition === "stored" || condition === "fed" ? [true, false] : [true]).map((hasOwnWeights) =>
        inBranch(condition, other, hasOwnWeights),
      ),
    ),
  ),
);

/** Each result is carried. One that is like a value that the part reads takes its place in the next round. */
function inLoop(rounds: number, hasOwnWeights: boolean): Placing {
  return (specimen, part, rng) => {
    const [{ graph, envelopes }, more, parameters] = [specimen, new Additions(specimen), parametersOf(specimen)];
    const own = subgraphOf(specimen, part, more);
    const made = new Set(part.nodes.flatMap(({ outputs }) => outputs));
    const isData = (name: string): boolean =>
      envelopes.has(name) && !made.has(name) && !graph.constants.has(name) && !parameters.has(name);
    const [data, states] = [part.nodes.flatMap(readsOf).filter(isData), new Map<string, string>()];
    for (const result of part.results) {
      const type = envelopes.get(result)!;
      const entry = data.find((name) => !states.has(name) && sameType(envelopes.get(name)!, type));
      states.set(entry ?? more.stored(rotated(middleOf(type))), more.fresh());
    }
    const [round, going, goesOn] = [more.fresh(), more.fresh(), more.fresh()];
    const flag = (name: string): Port => ({ name, dtype: "bool", shape: [] });
    const body: Graph = {
      ...own,
      inputs: [
        { name: round, dtype: "int64", shape: [] },
        flag(going),
        ...[...states.values()].map((name, at) => portLike(specimen, name, part.results[at])),
      ],
      nodes: [plainNode("Identity", [going], goesOn), ...renamed(own, (name) => states.get(name) ?? name).nodes],
      outputs: [flag(goesOn), ...own.outputs],
    };
    const count = more[rng.chance(0.3) ? "fed" : "stored"](tensorOf("int64", [], [rounds]));
    const inputs = [count, more.stored(tensorOf("bool", [], [1])), ...states.keys()];
    return holding(part, more, { op: "Loop", inputs, outputs: part.results, attrs: { body } }, hasOwnWeights);
  };
}

export const loops = placed([inLoop(1, true), inLoop(2, true), inLoop(2, false)]);

function inFunction(attributes: "passed" | "defaults" | undefined, hasOwnWeights: boolean): Placing {
  return (specimen, { from, nodes }) => {
    const [{ graph }, call] = [specimen, { name: "F", attributes }];
    const inside = nodes.map((node) => ({ ...node, within: [call, ...(node.within ?? [])] }));
    const called = { ...graph, nodes: graph.nodes.toSpliced(from, nodes.length, ...inside) };
    const weights = new Set(nodes.flatMap(readsOf).map((name) => graph.constants.get(name)));
    return { ...specimen, graph: hasOwnWeights ? withConstantNodes(called, (value) => weights.has(value)) : called };
  };
}

export const calls = placed([inFunction(undefined, true), inFunction("passed", false), inFunction("defaults", false)]);
