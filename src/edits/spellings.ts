// The rows of the table of edits that say how a program writes a graph. They matter only to a backend with a language.
import { dataSetsOf, type Graph, readsOf } from "../graph/graph.js";
import { type Aspect, ASPECTS, spelled, type Spelling, spellingsOf } from "../graph/spelling.js";
import type { Recipe } from "../oracles/recipe.js";
import { isFloat } from "../tensor/dtype.js";
import { resized } from "../tensor/resized.js";
import { range } from "../tensor/shape.js";
import { numbersOf, sameType, type Tensor, tensorOf, type Tensors } from "../tensor/tensor.js";
import { freeName, withLeaf, withOutputs } from "./leaves.js";
import { chunksOf, type Reducer, type Specimen, withGraph } from "./reducer.js";
import { leafAt, leafSpots, nodeAt, operandSpots, type Setting, type Spot } from "./setting.js";
import { replacing } from "./structure.js";
import type { Row } from "./table.js";
import type { Move, Variation } from "./variation.js";

/** Dynamo takes a number for a constant at first, for a symbol in the second call, and reuses that in the third. */
const EARLIER_FACTORS = [0.5, 2, 0.75];

const withSpelling = (recipe: Recipe, name: string, change: Spelling): Recipe => ({
  ...recipe,
  graph: spelled(recipe.graph, name, change),
});

const without = (aspect: Aspect, graph: Graph, name: string): Graph => spelled(graph, name, { [aspect]: undefined });

/** `plain` is what the aspect is called where it has no value. */
function settingOf(aspect: Aspect, about: string, plain: string): Setting {
  const nameAt = (recipe: Recipe, spot: Spot): string | undefined =>
    aspect === "passing" ? leafAt(recipe, spot)?.[0] : nodeAt(recipe, spot).outputs[0];
  return {
    about,
    spots(specimen) {
      if (!specimen.graph.spellings) return [];
      return aspect === "passing" ? leafSpots(specimen) : specimen.graph.nodes.map((_, node) => ({ node }));
    },
    valueAt(specimen, spot) {
      const name = nameAt(specimen, spot);
      return name && (specimen.graph.spellings?.get(name)?.[aspect] ?? plain);
    },
    values: () => [plain],
    set: (specimen, spot) => [{ ...specimen, graph: without(aspect, specimen.graph, nameAt(specimen, spot)!) }],
  };
}

export const graphBreak = settingOf("graphBreak", "the graph break at {}", "absent");
export const way = settingOf("way", "the way to write {}", "first");
export const passing = settingOf("passing", "the passing of {}", "plain");
export const write = settingOf("write", "the write of {}'s result", "in place");
export const memory = settingOf("memory", "the memory for {}'s result", "new");

const takingOff = (aspect: Aspect): Reducer =>
  function* (specimen) {
    const names = [...spellingsOf(specimen.graph)].flatMap(([name, spelling]) => (spelling[aspect] ? [name] : []));
    for (const chunk of chunksOf(names))
      yield { ...specimen, graph: chunk.reduce((graph, name) => without(aspect, graph, name), specimen.graph) };
  };

/** A fault of a write seldom depends on what is written. A copy or a negation of an operand then stands in. */
const plainWriters: Reducer = function* (specimen) {
  const [{ graph, envelopes }, plain] = [specimen, ["Identity", "Neg"]];
  for (const node of graph.nodes.filter(({ outputs }) => graph.spellings?.get(outputs[0])?.memory)) {
    const [result] = node.outputs;
    const alike = node.inputs.filter(
      (name) =>
        [name, result].every((own) => envelopes.has(own)) && sameType(envelopes.get(name)!, envelopes.get(result)!),
    );
    for (const op of plain.slice(0, plain.includes(node.op) ? plain.indexOf(node.op) : undefined))
      for (const operand of new Set(alike)) {
        const standIn = replacing(specimen, node, { op, inputs: [operand], outputs: [result], attrs: {} });
        yield withSpelling(standIn, result, { way: undefined });
      }
  }
};

const atEachNode =
  (aspect: Aspect): Variation =>
  (specimen) =>
    specimen.graph.nodes.flatMap(({ outputs: [name] }) =>
      ASPECTS[aspect].map((value): Move => () => [withSpelling(specimen, name, { [aspect]: value })]),
    );

/** What an input is left with can be checked only if it is an output. */
const writes: Variation = (specimen) =>
  specimen.graph.nodes.flatMap(({ outputs: [name] }) =>
    ASPECTS.memory.map((place): Move => ({ rng }) => {
      const written = withSpelling(specimen, name, { memory: place, write: rng.maybe(...ASPECTS.write) });
      return [rng.chance(0.5) ? withOutputs(written, [name]) : written];
    }),
  );

function withSets(recipe: Recipe, change: (set: Tensors) => Tensors): Recipe {
  const sets = new Map(dataSetsOf(recipe).map((set) => [set, change(set)]));
  return { ...recipe, inputs: sets.get(recipe.inputs)!, earlier: recipe.earlier?.map((set) => sets.get(set)!) };
}

/** The input has the same values all along one axis, so it needs memory for one of them only. */
function expanded(specimen: Specimen, name: string, axis: number): Recipe {
  const repeated = (tensor: Tensor): Tensor => resized(resized(tensor, tensor.shape.with(axis, 1)), tensor.shape);
  const changed = withSets(specimen, (set) => new Map(set).set(name, repeated(set.get(name)!)));
  return withSpelling(changed, name, { passing: "expanded" });
}

/** One operand reads a second input, which is the same tensor. */
function shared(specimen: Specimen, spot: Spot): Recipe {
  const [node, name] = [nodeAt(specimen, spot), freeName(specimen)];
  const port = specimen.graph.inputs.find((own) => own.name === node.inputs[spot.operand!])!;
  const reading = replacing(specimen, node, { ...node, inputs: node.inputs.with(spot.operand!, name) });
  const fed = withGraph(reading, { inputs: [...specimen.graph.inputs, { ...port, name }] });
  return withSpelling(
    withSets(fed, (set) => new Map(set).set(name, set.get(port.name)!)),
    name,
    { passing: "shared" },
  );
}

/** A float operand becomes a Python number that is another one in each call. */
function changingNumber(specimen: Specimen, name: string, { dtype, data }: Tensor): Recipe {
  const first = data.length > 0 ? numbersOf({ dtype, shape: [data.length], data })[0] || 1 : 1;
  const numberAt = (factor: number): Tensor => tensorOf(dtype, [], [first * factor]);
  const fed = withLeaf(specimen, name, numberAt(1), false);
  const sets = range(Math.max(EARLIER_FACTORS.length, specimen.earlier?.length ?? 0)).map((at) =>
    new Map(specimen.earlier?.[at] ?? specimen.inputs).set(
      name,
      numberAt(EARLIER_FACTORS[at % EARLIER_FACTORS.length]),
    ),
  );
  return withSpelling({ ...fed, earlier: sets }, name, { passing: "number" });
}

const passings: Variation = function* (specimen) {
  const { graph } = specimen;
  const isInput = (spot: Spot): boolean => graph.inputs.some(({ name }) => name === leafAt(specimen, spot)?.[0]);
  for (const spot of leafSpots(specimen)) {
    const [name, tensor] = leafAt(specimen, spot)!;
    yield ({ rng }) => [withSpelling(specimen, name, { passing: rng.pick(ASPECTS.passing) })];
    if (isInput(spot) && tensor.shape.length > 0)
      yield ({ rng }) => [expanded(specimen, name, rng.below(tensor.shape.length))];
    if (isFloat(tensor.dtype) && (tensor.data.length === 1 || spot.operand! > 0))
      for (const _ of range(tensor.data.length === 1 ? 3 : 1)) yield () => [changingNumber(specimen, name, tensor)];
  }
  const readings = graph.nodes.flatMap(readsOf);
  for (const spot of operandSpots(specimen).filter(isInput))
    if (readings.filter((name) => name === leafAt(specimen, spot)![0]).length > 1) yield () => [shared(specimen, spot)];
};

const kind = "spelling";

export const SPELLING_EDITS: Readonly<Record<string, Row>> = {
  graphBreak: {
    kind,
    simpler: ["inside", takingOff("graphBreak")],
    setting: graphBreak,
    varied: atEachNode("graphBreak"),
  },
  passing: { kind, simpler: ["inside", takingOff("passing")], setting: passing, varied: passings },
  memory: { kind, simpler: ["inside", takingOff("memory")], setting: memory, varied: writes },
  writers: { kind, simpler: ["inside", plainWriters] },
  write: { kind, simpler: ["form", takingOff("write")], setting: write },
  way: { kind, simpler: ["form", takingOff("way")], setting: way, varied: atEachNode("way") },
};
