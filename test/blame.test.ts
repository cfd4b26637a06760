// What a finding says of its bug.
import { expect, test } from "vitest";

import { withBackend } from "../src/executor/backend.js";
import { blameOf } from "../src/findings/blame.js";
import { Investigation } from "../src/findings/investigation.js";
import { judge } from "../src/oracles/judge.js";
import type { Case, Node } from "../src/graph/graph.js";
import type { DType } from "../src/tensor/dtype.js";
import { filledTensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";
import { chainOf, on, triaged } from "./support/triage.js";

const onOrt = async (subject: Case, options = {}) =>
  (await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend, options))).facts;
const ones = (dtype: DType, ...shape: number[]) => filledTensor(dtype, shape, 1);

test("the options that don't matter are dropped, and the rest are part of the cause and the blame", async () => {
  const declares = "options: { tiled: { default: false }, unroll: { default: 1 } }";
  const { facts } = await on({ declares, onRun: "if (options.tiled) y.data[0] += 1" }, (backend) =>
    triaged(chainOf("Sin"), backend, { tiled: true, unroll: 4 }),
  );
  expect([facts.cause?.options, facts.blame.options]).toEqual([["tiled=true"], { tiled: true }]);
  expect(facts.blame.text).toContain("It needs tiled=true.");
});

test("what an option makes exact is lossy by design, and a real bug beside it isn't", async () => {
  const declares = 'options: { exact: { default: false } }, lossy: [{ cure: { exact: true }, text: "It guesses." }]';
  const onRun = 'if (config === "O3" && (has("Cos") || !options.exact)) y.data[0] += 1';
  await on({ declares, onRun }, async (backend) => {
    const [lossy, real] = [await triaged(chainOf("Sin"), backend), await triaged(chainOf("Cos", "Sin"), backend)];
    expect(lossy.facts.blame.text).toMatch(/^This is lossy by design. It guesses. --set exact=true cures it/);
    expect([real.facts.ops, real.facts.blame.byDesign]).toEqual([["Cos"], undefined]);
  });
});

test("what two options make inexact at once is lossy by design too", async () => {
  const declares = `options: { quick: { default: false }, rough: { default: false } },
    lossy: ["quick", "rough"].map((key) => ({ cure: { [key]: false }, text: "It guesses." }))`;
  const onRun = 'if (config === "O3" && (options.quick || options.rough)) y.data[0] += 1';
  await on({ declares, onRun }, async (backend) => {
    const { facts } = await triaged(chainOf("Sin", "Cos"), backend, { quick: true, rough: true });
    expect([facts.nodes, facts.blame.byDesign]).toEqual([1, { rough: false }]);
  });
});

test("a lossy option is named, though another option that should make things exact brings a bug", async () => {
  const declares = `options: { rough: { default: false }, fine: { default: false } },
    lossy: [{ cure: { fine: true }, text: "Fine." }, { cure: { rough: false }, text: "Rough." }]`;
  const { cause } = await on(
    { declares, onRun: "if (options.rough || options.fine) y.data[0] += 1" },
    async (backend) => {
      return (await triaged(chainOf("Neg"), backend, { rough: true })).facts;
    },
  );
  expect(cause?.label).toEqual(["lossy", "rough"]);
});

test("a report shows the values of the run that was wrong, also if that is the second", async () => {
  const { facts } = await on({ onCompile: "let runs = 0", onRun: "if (runs++ > 0) y.data[0] += 1" }, (backend) =>
    triaged(chainOf("Neg"), backend),
  );
  expect(facts.values?.map(({ inside }) => inside)).toEqual([false]);
});

test("an option that only hides that an operand is constant is no part of the cause", async () => {
  const nodes = [node("Reshape", ["sides", "flat"], "shape"), node("Reshape", ["x", "shape"], "y")];
  const [data, sides, flat] = [ones("float32", 2, 2), vector("int64", 2, 2), vector("int64", -1)];
  const fed = await onOrt(caseOf(nodes, { x: data, sides }, { flat }));
  const hidden = await onOrt(caseOf(nodes, { x: data }, { sides, flat }), { overridable_initializers: true });
  expect([hidden.id, hidden.blame.options]).toEqual([fed.id, undefined]);
});

test("a flaky failure that filled memory hides is shrunk all the same", async () => {
  const onRun = `if (has("Abs") && !process.env.MALLOC_PERTURB_ && builds % 4 > 0) y.data[0] += 1`;
  const { facts } = await on({ preamble: "let builds = 0", onCompile: "builds++", onRun }, (backend) =>
    triaged(chainOf("Neg", "Abs", "Neg"), backend),
  );
  expect([facts.shrunk, facts.ops]).toEqual([true, ["Abs"]]);
});

test("what trips over the wrong shape of a long fused pattern is put down to that fusion", async () => {
  const nodes = [
    node("Pow", ["x", "two"], "squares"),
    node("ReduceMean", ["squares"], "mean", { axes: [1] }),
    node("Add", ["mean", "epsilon"], "sum"),
    node("Sqrt", ["sum"], "root"),
    node("Div", ["x", "root"], "normal"),
    node("Mul", ["normal", "scale"], "scaled"),
    node("ReduceMax", ["scaled"], "y", { axes: [2] }),
  ];
  const constants = {
    two: tensorOf("float32", [], [2]),
    epsilon: ones("float32", 1, 1, 1),
    scale: vector("float32", 3),
  };
  const { verdict, nodes: count } = await onOrt(caseOf(nodes, { x: ones("float32", 1, 1) }, constants, 17));
  expect([verdict, count]).toEqual(["wrong-type", 6]);
});

test("a failure is put down to an earlier fault inside a branch", async () => {
  const branch = (...nodes: Node[]) => {
    const outputs = [{ name: nodes.at(-1)!.outputs[0], dtype: "float32", shape: [] }] as const;
    return { opset: 22, inputs: [], constants: new Map(), nodes, outputs };
  };
  const pool = node("MaxPool", ["x"], "p", { kernel_shape: [2], dilations: [2], auto_pad: "SAME_LOWER" });
  const then_branch = branch(pool, node("ReduceSum", ["p"], "a", { keepdims: 0 }));
  const else_branch = branch(node("ReduceSum", ["x"], "b", { keepdims: 0 }));
  const nodes = [node("If", ["taken"], "y", { then_branch, else_branch })];
  const { cause } = await onOrt(caseOf(nodes, { x: ones("float32", 1, 1, 3), taken: ones("bool") }, {}, 22));
  expect(cause?.ops).toEqual(["MaxPool"]);
});

test("an optimizer's fault is told from a fault in the same operator's kernel", async () => {
  const blameFor = async (onRun: string) =>
    (await on({ onRun }, (backend) => triaged(chainOf("Sin"), backend))).facts.blame;
  expect(await blameFor("y.data[0] += 1")).toMatchObject({ kind: "kernel", config: "O0" });
  expect(await blameFor('if (config === "O3") y.data[0] += 1')).toMatchObject({ kind: "configuration", config: "O3" });
});

test('"only when optimized" isn\'t said of a model that fails in another way unoptimized', async () => {
  const onCompile = `if (config === "O3" && !disable.includes("fuse")) throw new Error("can't fuse")`;
  await on({ declares: 'switches: ["fuse"]', onCompile, onRun: "y.data[0] += 1" }, async (backend) => {
    const subject = chainOf("Sin");
    const fault = (await judge(subject, backend)).faults.find(({ verdict }) => verdict === "error")!;
    const blame = await blameOf(new Investigation(backend, { subject, fault, options: {}, byTolerance: false }), true);
    expect(blame.unoptimized).toBe("wrong-result");
    expect(blame.text).not.toMatch(/only|cures it/);
  });
});

test("the pass that an option adds is blamed", async () => {
  const [scale, zero] = [ones("float32"), filledTensor("int8", [], 0)];
  const product = node("QLinearMatMul", ["x", "scale", "zero", "w", "scale", "zero", "scale", "zero"], "y");
  const subject = caseOf([product], { x: ones("int8", 1, 1) }, { w: filledTensor("int8", [1, 1], 111), scale, zero });
  expect((await onOrt(subject, { "session.x64quantprecision": 1 })).blame.passes).toEqual([
    "Avx2WeightS8ToU8Transformer",
  ]);
});

test("a crash in an earlier data set is the finding of that set alone", async () => {
  const softmax = node("com.microsoft.QLinearSoftmax", ["x", "scale", "", "scale", "zero"], "y", { opset: 13 });
  const { model, inputs } = caseOf([softmax], { x: ones("uint8", 1) }, { scale: ones("float32"), zero: ones("uint8") });
  const [port, result] = [model.inputs[0], model.outputs[0]].map((own) => ({ ...own, shape: ["n"] }));
  const earlier = [new Map([["x", ones("uint8", 0)]])];
  const { verdict, antidotes, blame } = await onOrt({
    model: { ...model, inputs: [port], outputs: [result] },
    inputs,
    earlier,
  });
  expect([verdict, antidotes?.[0].edit]).toEqual(["crash", "emptiness"]);
  expect(blame.text).not.toContain("earlier run");
});

test("a graph that is declined is no error because its equivalent has crashed", async () => {
  const onCompile = 'if (has("Neg")) process.abort(); throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })';
  const { model, inputs } = chainOf("Identity", "Identity");
  const first = (["model", "equivalent"] as const).map((side) => ({ side, config: "O3" }));
  const pair = { model, equivalent: chainOf("Neg", "Neg").model, inputs };
  const { faults } = await on({ onCompile }, (backend) => judge(pair, backend, { first }));
  expect(faults.map(({ verdict }) => verdict)).toEqual(["crash", "unsupported", "unsupported"]);
});

test("a refusal is no error of the optimizer where the model as written fails before it could be declined", async () => {
  const onCompile = `if (config === "O0") throw new Error("lost a value");
    throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })`;
  const { faults } = await on({ onCompile }, (backend) => judge(chainOf("Neg"), backend));
  expect(faults.map(({ verdict }) => verdict)).toEqual(["error", "unsupported"]);
});

test("a refusal on an earlier data set is no error either, where the model as written fails to compile", async () => {
  const parts = {
    onCompile: 'if (config === "O0") throw new Error("lost a value")',
    onRun: 'throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })',
  };
  const subject = chainOf("Neg");
  const earlier = [new Map([["x", vector("float32", 3, 4)]])];
  const { faults } = await on(parts, (backend) => judge({ ...subject, earlier }, backend));
  expect(faults.map(({ verdict }) => verdict)).toEqual(["error", "unsupported"]);
});
