// With a baseline, only what a change has added is red.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { withBackend } from "../../src/executor/backend.js";
import { Baseline } from "../../src/findings/baseline.js";
import type { Failure } from "../../src/findings/diagnosis.js";
import { equifuzz, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const SMALL = ["--ops", "Sin,Cos,Exp", "--nodes", 2, "--size", "small", "--seed", 1, "--workers", 1, "--cases", 30];
const wrongIn = (...ops: string[]) =>
  plugIn({ onRun: `if (${JSON.stringify(ops)}.some((op) => has(op))) y.data[0] = -7` });
const gate = (head: string, base: string, ...more: unknown[]) =>
  equifuzz([
    "fuzz",
    "--backend",
    head,
    "--baseline",
    base,
    ...SMALL,
    "--fail-on-findings",
    "--out",
    scratch(),
    ...more,
  ]);
const chainOf = (...ops: string[]) =>
  saved(
    caseOf(
      ops.map((op, at) => node(op, [at ? `t${at - 1}` : "x"], `t${at}`)),
      { x: vector("float32", 1, 2) },
    ),
  );
const [sound, old, worse] = [plugIn({}), wrongIn("Sin"), wrongIn("Sin", "Cos")];

test("an old bug is counted, and not shrunk", async () => {
  const { code, last } = await gate(old, wrongIn("Sin"), "--json");
  expect([code, last.findings, last.baseline.old > 5]).toEqual([0, [], true]);
});

test("a regression beside it is red, and each report has its graph, its antidote and its command", async () => {
  const onCompile = `const { nodes, inputs } = decodeModel(bytes);
    if (nodes.some((own) => own.op === "Cos" && inputs.find(({ name }) => name === own.inputs[0])?.shape.length > 1)) throw new Error("no cosine")`;
  const head = plugIn({ onCompile, onRun: 'if (has("Sin")) y.data[0] = -7' });
  const [markdown, junit] = ["summary.md", "junit.xml"].map((name) => join(scratch(), name));
  const { code, stdout } = await gate(head, old, "--markdown", markdown, "--junit", junit);
  expect([code, stdout]).toEqual([1, expect.stringContaining("1 regression")]);
  for (const text of [stdout, readFileSync(markdown, "utf8"), readFileSync(junit, "utf8")])
    expect(text).toMatch(/= Cos\(x0\).*It passes if the rank of Cos.*The\s+baseline\s+passes.*replay \S*error-cosine/s);
});

test("the summary counts what the head has fixed", async () => {
  const { code, last } = await gate(sound, wrongIn("Sin", "Cos", "Exp"), "--json");
  expect([code, last.baseline.fixed > 0]).toEqual([0, true]);
});

test.each([
  [
    "declines",
    { onCompile: 'if (has("Cos")) throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })' },
    sound,
    "unsupported",
  ],
  ["fails in another way", { onCompile: 'if (has("Sin")) throw new Error("no sine")' }, old, "error"],
])("a head that %s has regressed", async (_, parts, base, verdict) => {
  const { code, last } = await gate(plugIn(parts), base, "--json");
  expect([code, last.findings]).toMatchObject([1, [{ verdict, regression: true, nodes: 1 }]]);
});

test("so has one that no longer takes an opset", async () => {
  const onCompile =
    'if (decodeModel(bytes).opset < 18) throw Object.assign(new Error("too old"), { code: "UNSUPPORTED" })';
  const refusing = plugIn({ onCompile });
  const run = await gate(refusing, plugIn({ declares: "opsets: [17, 18]" }), "--json");
  expect([run.code, run.last.findings]).toMatchObject([1, [{ verdict: "unsupported", regression: true }]]);
});

test("a flaky old bug stays green", async () => {
  const flaky = () => plugIn({ onRun: 'if (has("Sin") && Math.random() < 0.3) y.data[0] = -7' });
  const { code, last } = await gate(flaky(), flaky(), "--json");
  expect([code, last.findings, last.baseline.old > 0]).toEqual([0, [], true]);
});

test("a baseline that fails only an earlier data set of the case doesn't pass it", async () => {
  const failing = plugIn({ onRun: 'if (y.data[0] === -1) throw new Error("minus one")' });
  const { model, inputs } = caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 2) });
  const subject = { model, inputs, earlier: [new Map([["x", vector("float32", 1)]])] };
  const fault = { side: "model", config: "O3", verdict: "wrong-result", message: "", output: "y" } as const;
  const standing = await withBackend({ backend: failing }, (own) =>
    new Baseline(own, own).standing({ subject, fault, options: {} } as Failure),
  );
  expect(standing.kind).toBe("differs");
});

test("check tells a regression from an old bug and from a fix", async () => {
  const models = [chainOf("Sin"), chainOf("Cos"), chainOf("Exp")];
  const check = (head: string, base: string) =>
    equifuzz(["check", ...models, "--backend", head, "--baseline", base, "--json"]);
  const [red, green] = [await check(worse, old), await check(old, worse)];
  expect([red.code, red.lines.map(({ regression }) => regression)]).toEqual([1, [false, true, false]]);
  expect([green.code, green.lines[1]]).toMatchObject([0, { verdict: "ok", baseline: { verdict: "wrong-result" } }]);
});

test("minimize never leaves what fails here and passes there", async () => {
  const head = plugIn({ onRun: 'if (has("Cos", "Exp") || y.shape.length === 0) y.data[0] = -7' });
  const base = plugIn({ onRun: "if (y.shape.length === 0) y.data[0] = -7" });
  const minimize = (model: string, own: string, other: string) =>
    equifuzz(["minimize", model, "--backend", own, "--baseline", other, "--out", scratch(), "--json"]);
  const { last } = await minimize(chainOf("Sin", "Cos", "Exp"), head, base);
  expect(last).toMatchObject({ ops: ["Cos", "Exp"], regression: true, also: [] });
  expect((await equifuzz(["replay", last.path, "--backend", base])).code).toBe(0);
  expect(await minimize(chainOf("Sin"), worse, old)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no regression"),
  });
});

test("a project's models are first run as they are, at any depth, and those that can't be used are counted", async () => {
  const corpus = scratch();
  mkdirSync(join(corpus, "a/b"), { recursive: true });
  const tangent = saved(caseOf([node("Tan", ["x"], "y")], { x: vector("float32", 1, 2) }, {}, 9));
  cpSync(join(tangent, "model.onnx"), join(corpus, "a/b/tangent.onnx"));
  cpSync(chainOf("Exp"), join(corpus, "a/fine"), { recursive: true });
  writeFileSync(join(corpus, "broken.onnx"), "no model");
  const { code, last } = await gate(wrongIn("Tan"), sound, "--corpus", corpus, "--json");
  expect([code, last.findings]).toMatchObject([1, [{ ops: ["Tan"], regression: true }]]);
  expect(last.corpus).toMatchObject({
    models: 3,
    unusable: [{ path: expect.stringContaining("broken.onnx") }],
    unchanged: [{ reason: expect.stringContaining("it has 9") }],
  });
  expect(readJson(last.findings[0].path, "finding.json").baseline.verdict).toBe("ok");
});

test("two releases of ONNX Runtime differ by the bugs that lie between them", async () => {
  const check = (head: string, base: string) =>
    equifuzz(["check", "corpus/ort-bugs", "--backend", head, "--baseline", base, "--json"]);
  const { code, lines } = await check("ort@1.20.1", "ort");
  const observed = (line: any, release: string) =>
    Object.values(readJson(line.case, "case.json").observed[release]).some((outcome) => outcome !== "ok");
  const fixedSince = lines.filter((line) => observed(line, "1.20.1") && !observed(line, "1.31.1"));
  expect([code, fixedSince.length > 2]).toEqual([1, true]);
  expect(fixedSince.filter(({ regression }) => !regression)).toEqual([]);
});

test("an old bug stays old in an opset that only the head takes", async () => {
  const [{ subject }] = loadCases("findings/confirmed/ort-wrong-result-shrink-a1f76a");
  const newer = saved({ ...subject, model: { ...subject.model, opset: 27 } });
  const onBaseline = await equifuzz(["check", newer, "--json"]);
  const { stdout, stderr } = await equifuzz([
    "minimize",
    newer,
    "--backend",
    "ort@1.32.0",
    "--baseline",
    "ort",
    "--out",
    scratch(),
  ]);
  expect([onBaseline.last.verdict, stdout + stderr]).toEqual([
    "unsupported",
    expect.stringContaining("fails on the baseline too"),
  ]);
});

test("an old bug that a regression only alters is no regression of its own", async () => {
  const declares = 'switches: ["Idle", "Fusion"]';
  const oldBug = 'if (has("Sin") && config === "O3") y.data[0] = -7';
  const onCompile =
    'if (config === "O3" && !disable.includes("Fusion") && (has("Sin") || has("Cos"))) throw new Error("fused")';
  const [head, base] = [plugIn({ declares, onCompile, onRun: oldBug }), plugIn({ declares, onRun: oldBug })];
  const { code, last } = await gate(head, base, "--json");
  const regressions = last.findings.filter(({ regression }: any) => regression);
  expect([code, regressions]).toMatchObject([1, [{ ops: ["Cos"] }]]);
  const altered = last.findings.find(({ ops }: any) => ops.includes("Sin"));
  expect(readJson(altered.path, "finding.json")).toMatchObject({ regression: false, baseline: { without: "Fusion" } });
});

test.each([
  ["takes a new operator", 'Object.assign(new Error("no cosine"), { code: "UNSUPPORTED" })'],
  ["has fixed an error", 'new Error("no cosine")'],
])("a head that %s answers for that operator, and not for an old bug beside it", async (_, thrown) => {
  const base = plugIn({ onCompile: `if (has("Cos")) throw ${thrown}`, onRun: 'if (has("Sin")) y.data[0] = -7' });
  const minimize = (head: string) =>
    equifuzz(["minimize", chainOf("Sin", "Cos"), "--backend", head, "--baseline", base, "--out", scratch(), "--json"]);
  expect((await minimize(old)).stderr).toContain("no regression");
  expect((await minimize(worse)).last).toMatchObject({ ops: ["Cos"], regression: true });
});
