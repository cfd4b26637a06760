import { expect, test } from "vitest";
import { type Specimen, specimenOf } from "../src/edits/reducer.js";
import { deepLookup } from "../src/edits/runs.js";
import { EDITS } from "../src/edits/table.js";
import { whyLeftOut } from "../src/generators/admission.js";
import { Neighbourhood } from "../src/generators/neighbours.js";
import { scoutOf } from "../src/generators/scouts.js";
import { type CaseSpace, EVERYTHING } from "../src/generators/space.js";
import { allNodes, type Case, type Graph, opsOf } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { boundsOf } from "../src/oracles/judge.js";
import { recipeOf } from "../src/oracles/recipe.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { numbersOf, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";

const SPACE: CaseSpace = { nodes: 10, support: EVERYTHING };
const counting = (...shape: number[]) =>
  tensorOf(
    "float32",
    shape,
    range(shape.reduce((a, b) => a * b)).map((at) => at + 1),
  );

const padConv = caseOf(
  [node("Pad", ["x", "p"], "t"), node("Conv", ["t", "w"], "y", { pads: [1, 0] })],
  { x: counting(1, 2, 5) },
  { p: vector("int64", 0, 0, 1, 0, 0, 1), w: counting(2, 2, 3) },
);

function neighboursOf(subject: Case, turns: number, space = SPACE) {
  const around = new Neighbourhood(specimenOf(recipeOf(subject))!, space, "order");
  return range(turns).flatMap((turn) => around.at(turn, new Rng(`${turn}`)) ?? []);
}

const neighbours = neighboursOf(padConv, 420);
const singles = neighbours.filter(({ edits }) => edits.length === 1).map(({ specimen }) => specimen.graph);
const convsOf = (graph: Graph) => allNodes(graph).filter(({ op }) => op === "Conv");

test.each<[string, (graph: Graph) => unknown]>([
  ["a negative pad", ({ constants }) => constants.has("p") && numbersOf(constants.get("p")!).some((pad) => pad < 0)],
  ["auto_pad for pads", (graph) => convsOf(graph).some(({ attrs }) => attrs.auto_pad === "SAME_UPPER" && !attrs.pads)],
  ["a default spelt out", (graph) => convsOf(graph).some(({ attrs }) => attrs.group === 1)],
  ["a fed weight", ({ inputs }) => inputs.some(({ name }) => name === "w")],
  ["a bias", (graph) => convsOf(graph)[0]?.inputs.length === 3],
  ["another element type", ({ inputs }) => inputs[0]?.dtype === "float16"],
  ["a second reader", ({ nodes }) => nodes.filter(({ inputs }) => inputs.includes("t")).length === 2],
  ["an inner value as an output", ({ outputs }) => outputs.some(({ name }) => name === "t")],
  [
    "a weight that a sibling shares",
    (graph) => graph.inputs.length === 2 && convsOf(graph).filter(({ inputs }) => inputs[1] === "w").length === 2,
  ],
  ["a branch", ({ nodes }) => nodes.some(({ op }) => op === "If")],
  ["a loop", ({ nodes }) => nodes.some(({ op }) => op === "Loop")],
  ["a function", ({ nodes }) => nodes.some(({ within }) => within?.length)],
  ["a Constant node", ({ nodes }) => nodes.some(({ op }) => op === "Constant")],
])("one edit of a Pad before a Conv gives %s", (_, holds) => expect(singles.some(holds)).toBe(true));

test("the first turns alternate between all seven kinds, and the last have several edits", () => {
  const kinds = neighbours.slice(0, 28).flatMap(({ edits }) => edits.map((edit) => EDITS[edit].kind));
  expect(new Set(kinds).size).toBe(7);
  const far = new Neighbourhood(specimenOf(recipeOf(padConv))!, SPACE, "order");
  expect(range(10).map((turn) => far.at(5000 + turn, new Rng(`${turn}`))!.edits.length > 1)).not.toContain(false);
});

function expectSound({ graph, inputs }: Specimen) {
  expect(boundsOf(decodeModel(encodeModel(graph)), inputs).gaps).toEqual([]);
}

test("every row that lists neighbours makes some, and each is a valid case", () => {
  const scouts = range(100).flatMap((seed) => scoutOf(new Rng(`${seed}`), SPACE, undefined, 2) ?? []);
  const branching = neighbours.find(({ specimen }) => opsOf(specimen.graph).includes("If"))!.specimen;
  const looping = neighbours.find(({ specimen }) => opsOf(specimen.graph).includes("Loop"))!.specimen;
  const open = { ...padConv.model, inputs: [{ ...padConv.model.inputs[0], shape: ["batch", 2, 5] }] };
  for (const { graph, inputs } of [branching, looping, { graph: open, inputs: padConv.inputs }])
    scouts.push(...(neighboursOf({ model: graph, inputs }, 140) as typeof scouts));
  const sum = caseOf([node("Add", ["x", "x"], "y")], { x: counting(1, 2, 5) });
  scouts.push(...(neighboursOf(sum, 60) as typeof scouts));
  const lifting = { ...SPACE, support: { ...EVERYTHING, isLifted: true } };
  scouts.push(...(neighboursOf(sum, 60, lifting) as typeof scouts));
  for (const { specimen } of [...neighbours, ...scouts]) expectSound(specimen);
  const used = new Set([...neighbours, ...scouts].flatMap(({ edits }) => edits));
  expect(Object.keys(EDITS).filter((name) => EDITS[name].varied && !used.has(name))).toEqual([]);
});

test("no neighbour has what the backend refuses, or the user excludes", () => {
  const support = {
    ...EVERYTHING,
    functions: false,
    dynamicShapes: false,
    excluded: ["If", "Neg"],
    refused: ["Conv@11:float16"],
  };
  const reasons = neighbours.map(({ specimen }) => whyLeftOut(specimen, { ...SPACE, support })).join();
  for (const reason of ["its If", "its Neg", "its Conv", "the form"]) expect(reasons).toContain(reason);
  for (const { specimen } of neighboursOf(padConv, 200, { ...SPACE, support })) {
    const { graph } = specimen;
    expect(opsOf(graph).filter((op) => support.excluded.includes(op))).toEqual([]);
    expect(graph.nodes.some(({ within }) => within?.length)).toBe(false);
    expect(graph.inputs.flatMap(({ shape }) => shape!).filter((side) => typeof side === "string")).toEqual([]);
    if (graph.opset > 10 && graph.opset < 22) expect(specimen.envelopes.get("w")?.dtype).not.toBe("float16");
  }
});

test("no neighbour gives an axis to an operand that must be a scalar", () => {
  const scalar = (value: number) => tensorOf("float32", [], [value]);
  const subject = caseOf(
    [node("Range", ["a", "b", "c"], "r"), node("Add", ["x", "c"], "t"), node("Mul", ["t", "r"], "y")],
    { x: scalar(3) },
    { a: scalar(1), b: scalar(4), c: scalar(1) },
  );
  const ranks = neighboursOf(subject, 200).flatMap(({ specimen: { graph, lookup } }) =>
    graph.nodes.flatMap(({ op, inputs }) => (op === "Range" ? inputs.map((name) => lookup(name)!.shape.length) : [])),
  );
  expect([...new Set(ranks)]).toEqual([0]);
});

test("nor where that operand is computed and read inside a subgraph", () => {
  const branch = (name: string) => ({
    ...padConv.model,
    inputs: [],
    constants: new Map(),
    nodes: [node("Abs", ["n"], `${name}_size`), node("HannWindow", [`${name}_size`], name)],
    outputs: [{ name, dtype: "float32", shape: [3] }],
  });
  const subject = caseOf(
    [node("If", ["flag"], "y", { then_branch: branch("a"), else_branch: branch("b") })],
    { flag: tensorOf("bool", [], [1]) },
    { n: tensorOf("int64", [], [3]) },
  );
  const ranks = neighboursOf(subject, 200).flatMap(({ specimen: { graph, lookup } }) =>
    allNodes(graph).flatMap(({ op, inputs }) =>
      /Window/.test(op) ? deepLookup(graph, lookup)(inputs[0])!.shape.length : [],
    ),
  );
  expect([...new Set(ranks)]).toEqual([0]);
});

test("no neighbour has a norm of an order that the spec lacks, or a negative epsilon", () => {
  const nodes = [
    node("LpNormalization", ["x"], "t", { p: 2 }),
    node("LayerNormalization", ["t", "g"], "y", { epsilon: 0.0078125 }),
  ];
  const attrs = neighboursOf(caseOf(nodes, { x: counting(2, 3) }, { g: counting(3) }), 150).flatMap(({ specimen }) =>
    allNodes(specimen.graph).map((own) => own.attrs),
  );
  expect(new Set(attrs.map(({ p = 2 }) => p))).toEqual(new Set([1, 2]));
  expect(new Set(attrs.map(({ epsilon = 1 }) => Math.sign(epsilon as number)))).toEqual(new Set([0, 1]));
});
