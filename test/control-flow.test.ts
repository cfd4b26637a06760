import { expect, test } from "vitest";
import { Rewriting } from "../src/generators/rewrites/apply.js";
import { EVERYTHING } from "../src/generators/space.js";
import { allNodes, type Graph, type Node, opsOf, portOf } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { emulate } from "../src/oracles/emulate.js";
import { analyze } from "../src/oracles/envelopes.js";
import { shrink } from "../src/edits/shrink.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, resultOf, vector } from "./support/models.js";

const x = vector("float32", 1, 2, 3);
const count = (rounds: number) => tensorOf("int64", [], [rounds]);
const yes = tensorOf("bool", [], [1]);

/** A body whose `nodes` compute `next` from `state`, each with `suffix` appended. */
const bodyOf = (nodes: Node[], suffix = "", carried = portOf("state", x)): Graph => ({
  opset: 18,
  inputs: [portOf(`round${suffix}`, count(0)), portOf(`going${suffix}`, yes), { ...carried, name: `state${suffix}` }],
  constants: new Map(),
  nodes: [node("Identity", [`going${suffix}`], `still${suffix}`), ...nodes],
  outputs: [portOf(`still${suffix}`, yes), { ...carried, name: `next${suffix}` }],
});

const adding = bodyOf([node("Add", ["state", "x"], "next")]);
const gapsOf = ({ model, inputs }: ReturnType<typeof caseOf>) => analyze(model, inputs).gaps.map(({ kind }) => kind);

test("a loop carries its values, and is unrolled only if constants decide its rounds", () => {
  const loop = [node("Loop", ["n", "", "x"], "y", { body: adding })];
  const [fixed, fed] = [caseOf(loop, { x }, { n: count(3) }), caseOf(loop, { x, n: count(3) })];
  expect([...resultOf(fed).lo]).toEqual([4, 8, 12]);
  const unrolls = ({ model, inputs }: typeof fed) =>
    new Rewriting(model, inputs, EVERYTHING).apply({ rewrite: "unroll", at: "y", seed: 0 });
  expect([unrolls(fixed), unrolls(fed)]).toEqual([true, false]);
});

test("a loop's condition has one element, even if no round is run", () => {
  const loop = [node("Loop", ["n", "go", "x"], "y", { body: adding })];
  expect(gapsOf(caseOf(loop, { x, go: vector("bool", 1) }, { n: count(0) }))).toEqual([]);
  expect(() => gapsOf(caseOf(loop, { x, go: vector("bool", 1, 1) }, { n: count(0) }))).toThrow("one element");
});

test("a loop that may never end is given up, and nested loops share one allowance of work", () => {
  const wide = tensorOf("float32", [2 ** 16], new Float32Array(2 ** 16));
  const idle = (suffix: string) => bodyOf([node("Identity", [`state${suffix}`], `next${suffix}`)], suffix);
  expect(gapsOf(caseOf([node("Loop", ["", "go", "x"], "y", { body: idle("") })], { x: wide, go: yes }))).toEqual([
    "undecidable",
  ]);
  const loop = (body: Graph) => caseOf([node("Loop", ["n", "", "x"], "y", { body })], { x: wide, n: count(100) });
  expect(gapsOf(loop(idle("")))).toEqual([]);
  expect(gapsOf(loop(bodyOf([node("Loop", ["n", "", "state"], "next", { body: idle("2") })])))).toEqual([
    "no-envelope",
  ]);
});

const sequence = portOf("state", { ...x, container: "sequence" });
const collecting = caseOf(
  [
    node("SequenceEmpty", [], "empty"),
    node("Loop", ["n", "", "empty"], "all", {
      body: bodyOf(
        [
          node("Mul", ["x", "x"], "a"),
          node("Tanh", ["a"], "b"),
          node("Abs", ["b"], "c"),
          node("SequenceInsert", ["state", "c"], "next"),
        ],
        "",
        sequence,
      ),
    }),
    node("ConcatFromSequence", ["all"], "y", { axis: 0, new_axis: 1 }),
  ],
  { x },
  { n: count(4) },
);

test("a sequence that a loop collects survives a file, is emulated, and is no value to expose", () => {
  const [model, { inputs }] = [decodeModel(encodeModel(collecting.model)), collecting];
  const { envelopes, containers } = analyze(model, inputs);
  expect([envelopes.get("y")!.shape, envelopes.has("all"), containers.get("all")!.items!.length]).toEqual([
    [4, 3],
    false,
    4,
  ]);
  expect(emulate(model, inputs).get("y")!.lo[9]).toBeCloseTo(Math.tanh(1), 6);
});

test("an operator on tensors takes no sequence, and the other way round", () => {
  expect(() => caseOf([node("SequenceConstruct", ["x"], "all"), node("Neg", ["all"], "y")], { x })).toThrow(
    "can't be a sequence",
  );
  expect(() => caseOf([node("SequenceLength", ["x"], "y")], { x })).toThrow("can't be float32");
});

const shrunk = async ({ model, inputs }: typeof collecting, needed: string[]) =>
  shrink(
    { graph: model, inputs, steps: [] },
    { fails: async ({ graph }) => needed.every((op) => opsOf(graph).includes(op)), goesOn: () => true },
  );

test("a fault inside a loop's body shrinks to the one node, with no loop", async () => {
  const body = bodyOf([node("Add", ["state", "x"], "a"), node("Tanh", ["a"], "b"), node("Mul", ["b", "x"], "next")]);
  const { graph } = await shrunk(caseOf([node("Loop", ["n", "", "x"], "y", { body })], { x }, { n: count(3) }), [
    "Tanh",
  ]);
  expect(allNodes(graph).map(({ op }) => op)).toEqual(["Tanh"]);
});

test("a fault that needs the loop loses the body's other nodes, its rounds and its elements", async () => {
  const { graph, inputs } = await shrunk(collecting, ["Loop", "SequenceInsert", "ConcatFromSequence"]);
  expect(opsOf(graph)).toEqual(["ConcatFromSequence", "Identity", "Loop", "SequenceEmpty", "SequenceInsert"]);
  expect(analyze(graph, inputs).envelopes.get(graph.outputs[0].name)!.lo).toHaveLength(1);
});

test("a loop of no rounds must keep its carried values' types all the same", () => {
  const body = bodyOf([node("Less", ["state", "x"], "next")]);
  const loop = [node("Loop", ["n", "", "x"], "y", { body })];
  expect(() => caseOf(loop, { x }, { n: count(0) })).toThrow("the body changes a carried value's type");
  const unpacking = bodyOf([node("Identity", ["x"], "next")]);
  const listed = [node("SequenceConstruct", ["x"], "list"), node("Loop", ["n", "", "list"], "y", { body: unpacking })];
  expect(() => caseOf(listed, { x }, { n: count(1) })).toThrow("the body changes a carried value's type");
});
