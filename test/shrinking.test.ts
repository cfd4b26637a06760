import { expect, test } from "vitest";
import { specimenOf } from "../src/edits/reducer.js";
import { candidatesOf, shrink } from "../src/edits/shrink.js";
import { inlineBranches } from "../src/edits/structure.js";
import { Investigation } from "../src/findings/investigation.js";
import { judge } from "../src/oracles/judge.js";
import { withBackend } from "../src/executor/backend.js";
import type { Case } from "../src/graph/graph.js";
import type { DType } from "../src/tensor/dtype.js";
import { filledTensor } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";
import { plugIn } from "./support/plug-in.js";
import { chainOf, on, triaged } from "./support/triage.js";

const onOrt = async (subject: Case, options = {}) =>
  (await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend, options))).facts;
const ones = (dtype: DType, ...shape: number[]) => filledTensor(dtype, shape, 1);

const x = vector("float32", 1, 2);

test("a candidate that hangs gets a few seconds, and not the backend's whole deadline", async () => {
  const onCompile = `if (has("Abs")) throw new Error("no Abs")`;
  await withBackend({ backend: plugIn({ declares: "timeoutSeconds: 600", onCompile }) }, async (backend) => {
    const subject = chainOf("Neg", "Abs");
    const [fault] = (await judge(subject, backend)).faults;
    const investigation = new Investigation(backend, { subject, fault, options: {}, byTolerance: false });
    expect(investigation.brief).toBeUndefined();
    await investigation.flakiness(subject);
    expect(investigation.about({ subject }).brief).toBeLessThan(60);
  });
});

test("a long side is cut together with the size of its blocks", async () => {
  const nodes = [
    node("Transpose", ["x"], "t", { perm: [1, 0] }),
    node("QuantizeLinear", ["t", "scale"], "q", { axis: 0, block_size: 795 }),
    node("Transpose", ["q"], "y"),
  ];
  const subject = caseOf(nodes, { x: ones("float32", 1, 1591), scale: ones("float32", 3, 1) }, {}, 22);
  const small = await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend));
  expect(Math.max(...[...small.subject.inputs.values()].map(({ data }) => data.length))).toBeLessThanOrEqual(4);
});

test("a branch that is inlined stays in its local function", () => {
  const branch = (op: string) => ({ ...caseOf([node(op, ["x"], op)], { x }).model, inputs: [] });
  const within = [{ name: "F" }];
  const choice = { ...node("If", ["flag"], "y", { then_branch: branch("Neg"), else_branch: branch("Abs") }), within };
  const { model, inputs } = caseOf([choice], { flag: vector("bool", 1), x });
  const inlined = [...candidatesOf(specimenOf({ graph: model, inputs, steps: [] })!, inlineBranches)];
  expect(inlined.map(({ graph }) => graph.nodes.map((own) => [own.op, own.within]))).toEqual([
    [["Neg", within]],
    [["Abs", within]],
  ]);
});

test.each([
  [0, 3],
  [20, 21],
])("a side that only thirds divide is cut to the least that fails from %i on", async (threshold, least) => {
  const attention = node("com.microsoft.Attention", ["x", "w"], "y", { num_heads: 1 });
  for (const width of [18, 33].filter((size) => size >= least)) {
    const { model: graph, inputs } = caseOf([attention], { x: ones("float32", 1, 1, 1), w: ones("float32", 1, width) });
    const widthOf = (recipe: { inputs: Case["inputs"] }) => recipe.inputs.get("w")?.shape[1] ?? -1;
    const fails = async (recipe: { inputs: Case["inputs"] }) => widthOf(recipe) >= threshold;
    expect(widthOf(await shrink({ graph, inputs, steps: [] }, { fails, goesOn: () => true }))).toBe(least);
  }
});

test("heads that must stay equal in number are lowered together", async () => {
  const attention = node("Attention", ["q", "q", "v"], "y", { q_num_heads: 32, kv_num_heads: 32 });
  const { model: graph, inputs } = caseOf(
    [attention],
    { q: ones("float32", 1, 1, 32), v: ones("float32", 1, 1, 96) },
    {},
    24,
  );
  const small = await shrink({ graph, inputs, steps: [] }, { fails: async () => true, goesOn: () => true });
  expect([...small.inputs.values()].map(({ data }) => data.length)).toEqual([1, 1]);
});

test("a faulty node is taken out of a SequenceMap", async () => {
  const port = (name: string) => ({ name, dtype: "float64", shape: [2] }) as const;
  const body = {
    opset: 18,
    inputs: [port("a")],
    constants: new Map(),
    nodes: [node("Shrink", ["a"], "b")],
    outputs: [port("b")],
  };
  const nodes = [
    node("SequenceConstruct", ["x", "x"], "s"),
    node("SequenceMap", ["s"], "t", { body }),
    node("ConcatFromSequence", ["t"], "y", { axis: 0 }),
  ];
  expect((await onOrt(caseOf(nodes, { x: vector("float64", 1.1, 2.1) }))).ops).toEqual(["Shrink"]);
});

test("a batch is cut together with the lengths of its sequences", async () => {
  const attention = node("Attention", ["q", "q", "q", "", "", "", "lengths"], "y");
  const subject = caseOf([attention], { q: ones("float32", 27, 1, 1, 1) }, { lengths: ones("int64", 27) }, 24);
  const start = { graph: subject.model, inputs: subject.inputs, steps: [] };
  const fails = async ({ graph }: { graph: Case["model"] }) => graph.constants.has("lengths");
  expect((await shrink(start, { fails, goesOn: () => true })).inputs.get("q")!.data.length).toBe(1);
});

test("a node that only has to compute an operand, or to read a result, is no part of a cause", async () => {
  const onCompile = `const ops = decodeModel(bytes).nodes.map(({ op }) => op);
    if (config === "O3" && ops.some((op) => has(op, "Softmax")) && ops.some((op) => has("Softmax", op))) throw new Error("lost")`;
  await on({ onCompile }, async (backend) => {
    for (const [first, last] of [
      ["ReduceMax", "Shape"],
      ["Transpose", "ArgMax"],
    ]) {
      const { facts } = await triaged(chainOf(first, "Softmax", last), backend);
      expect(facts.ops).toEqual(["Neg", "Softmax"]);
    }
  });
});
