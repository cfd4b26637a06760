import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { withBackend } from "../../src/executor/backend.js";
import { readStoredCase } from "../../src/onnx/case-folder.js";
import { specimenOf } from "../../src/edits/reducer.js";
import { candidatesOf } from "../../src/edits/shrink.js";
import { fillEmpty } from "../../src/edits/sizes.js";
import { Investigation } from "../../src/findings/investigation.js";
import { gistOf } from "../../src/oracles/symptom.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, PLANTED, readJson, scratch, start } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { on, triaged } from "../support/triage.js";

const chain = (from: string, to: string, length: number, ops = ["Neg"]) =>
  Array.from({ length }, (_, at) =>
    node(ops[at % ops.length], [at === 0 ? from : `${to}${at - 1}`], at === length - 1 ? to : `${to}${at}`),
  );

const buried = saved(
  caseOf(
    [
      ...chain("x", "a", 60),
      node("Pad", ["a", "pads"], "p"),
      node("MaxPool", ["p"], "m", { kernel_shape: [2, 2] }),
      ...chain("m", "y", 60),
    ],
    {
      x: tensorOf(
        "float32",
        [1, 2, 3, 4],
        Array.from({ length: 24 }, (_, at) => -1.37 - at),
      ),
    },
    { pads: vector("int64", 0, 0, 1, 1, 0, 0, 1, 1) },
  ),
);

const minimized = async (path: string, flags: string[] = [], env = {}) =>
  (await equifuzz(["minimize", path, ...flags, "--out", scratch(), "--json"], env)).last;

test("a buried fusion bug comes out as its two nodes, blamed, and the input is untouched", async () => {
  const before = readFileSync(join(buried, "model.onnx"));
  const { nodes, ops, path, id } = await minimized(buried);
  expect([nodes, ops]).toEqual([2, ["MaxPool", "Pad"]]);
  expect(readJson(path, "finding.json")).toMatchObject({
    format: 1,
    backend: "ort@1.31.1",
    witness: { actual: "-1", lo: "0" },
    blame: { passes: ["Pad_Fusion"], hiddenByExposure: true },
  });
  expect(readdirSync(path).sort()).toEqual([
    "finding.json",
    "model.onnx",
    "original",
    "report.md",
    "repro.py",
    "test_data_set_0",
    "usual",
  ]);
  expect(readStoredCase(path).dataSets[0].inputs[0].tensor.data.length).toBeLessThanOrEqual(16);
  expect(readFileSync(join(buried, "model.onnx"))).toEqual(before);
  expect((await minimized("corpus/ort-bugs/pad-maxpool-fusion-negative-values")).id).toBe(id);
});

test("a kernel's fault is blamed on the kernel, at its node", async () => {
  const { blame } = await minimized("corpus/ort-bugs/sign-int64-above-int32");
  expect(blame).toMatchObject({ kind: "kernel", config: "disabled", node: { op: "Sign" }, hiddenByExposure: false });
});

test("--strict shrinks a legal difference as a pair, and without it there is nothing to minimize", async () => {
  const { model, equivalent, dataSets } = readStoredCase(
    (await minimized("corpus/founding/float16-tan-barrier", ["--strict"])).path,
  );
  expect([model.nodes.length, equivalent!.nodes.length]).toEqual([2, 4]);
  expect(Math.max(...dataSets[0].inputs.map(({ tensor }) => tensor.data.length))).toBeLessThan(5);
  expect((await equifuzz(["minimize", "corpus/founding/float16-tan-barrier", "--out", scratch()])).code).toBe(1);
});

test("an interrupted minimize keeps its best result", async () => {
  const slow = saved(
    caseOf([node("Relu", ["x"], "r"), node("Clip", ["r"], "c"), ...chain("c", "y", 40)], {
      x: tensorOf("float32", [8, 8], Array(64).fill(1)),
    }),
  );
  const child = start(["minimize", slow, "--backend", PLANTED, "--out", scratch(), "--json"], { PLANTED: "segfault" });
  child.stderr!.once("data", () => child.kill("SIGINT"));
  const { last, stderr } = await child.done;
  expect([last.verdict, last.nodes < 42, stderr.includes("Interrupted")]).toEqual(["crash", true, true]);
});

test("a fault deep in a model whose envelopes are long since loose is found piece by piece", async () => {
  const layers = Array.from({ length: 60 }, (_, at) => [
    node("Mul", [at ? `s${at - 1}` : "x", "k"], `m${at}`),
    node(at === 50 ? "Tanh" : "Sin", [`m${at}`], `s${at}`),
  ]);
  const deep = saved(caseOf(layers.flat(), { x: vector("float32", 0.3, 0.7, -0.2) }, { k: vector("float32", 9) }));
  const sound = (await equifuzz(["check", deep, "--json"])).last;
  expect([sound.verdict, sound.tight, sound.tightNodes > 0.9]).toEqual(["ok", 0, true]);
  expect(await minimized(deep, ["--backend", PLANTED], { PLANTED: "tanh-off-by-a-thousandth" })).toMatchObject({
    verdict: "wrong-result",
    ops: ["Mul", "Tanh"],
  });
});

test("a graph that every configuration refuses is no shrink step for an optimizer's refusal", async () => {
  const [{ subject }] = loadCases("corpus/no-alarm/refused-in-every-configuration");
  const fault = { side: "model", verdict: "error", config: "O3", message: "no" } as const;
  const onCompile = 'throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })';
  const shown = await on({ onCompile }, (backend) =>
    new Investigation(backend, { subject, fault, options: {}, byTolerance: false }).shown(subject),
  );
  expect(shown).toBeUndefined();
});

test("a refusal that only the optimizer brings about isn't traced to a prefix that is plainly refused", async () => {
  const nodes = [
    node("Slice", ["x", "zero", "one"], "sliced"),
    node("Mul", ["sliced", "unit"], "updates"),
    node("ScatterElements", ["x", "zero", "updates"], "scattered", { reduction: "add" }),
    node("Neg", ["scattered"], "y"),
  ];
  const constants = { zero: vector("int64", 0), one: vector("int64", 1), unit: tensorOf("float16", [], [1]) };
  const subject = caseOf(nodes, { x: vector("float16", 1) }, constants, 22);
  const { facts } = await withBackend({ backend: "ort" }, (backend) => triaged(subject, backend));
  expect(facts).toMatchObject({ verdict: "error", shrunk: true, blame: { kind: "pass" } });
});

test("a result from uninitialized memory is named as one", async () => {
  const empty = { a: tensorOf("float32", [2, 0], []), b: vector("float32") };
  const subject = caseOf([node("MatMul", ["a", "b"], "y")], empty);
  const { facts } = await withBackend({ backend: "ort", memoryFill: 1 }, (backend) => triaged(subject, backend));
  expect(facts.blame.readsUninitialized).toBe(true);
});

test("a kernel isn't cleared because another output's node is refused with optimizations off", async () => {
  const nodes = [node("Gelu", ["a"], "refused"), node("Shape", ["refused"], "s"), node("Shrink", ["b"], "y")];
  const { model, inputs } = caseOf(
    nodes,
    { a: vector("float64", 1), b: vector("float64", -2.919987473054789) },
    {},
    22,
  );
  const outputs = [
    { name: "s", dtype: "int64" as const, shape: [1] },
    ...model.outputs.filter(({ name }) => name === "y"),
  ];
  const finding = await minimized(saved({ model: { ...model, outputs }, inputs }));
  expect(finding).toMatchObject({ ops: ["Shrink"], blame: { kind: "kernel" } });
});

test("an empty tensor beside a shape operand shrinks", () => {
  const nodes = [node("Reshape", ["x", "shape"], "t", { allowzero: 1 }), node("ReduceSum", ["t", "axes"], "y")];
  const empty = caseOf(
    nodes,
    { x: tensorOf("float32", [0, 3], []) },
    { shape: vector("int64", 3, 0), axes: vector("int64", -1) },
  );
  const specimen = specimenOf({ graph: empty.model, inputs: empty.inputs, steps: [] })!;
  expect([...candidatesOf(specimen, fillEmpty)].map(({ inputs }) => inputs.get("x")!.shape)).toContainEqual([1, 3]);
});

test("a message's gist doesn't depend on names, numbers and shapes", () => {
  expect(gistOf("Node (t12) input 'a' of [2,3] is not float16, at /src/a/b.cc:12")).toBe(
    gistOf("Node (y0) input 'r1_c2' of [] is not int64, at /src/a/b.cc:99"),
  );
  expect(gistOf("undefined symbol: sin")).not.toBe(gistOf("undefined symbol: tanh"));
  const noise = [/\s+But, .*/g];
  expect(gistOf("Types must match. But, add has two", noise)).toBe(gistOf("Types must match. But, it is odd", noise));
  expect(gistOf("pads must be positive")).not.toBe(gistOf("axis must be positive"));
});
