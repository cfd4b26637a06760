// Ways in which a bug that a campaign has met could get lost.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const SMALL = [
  "--ops",
  "Sin,Abs",
  "--nodes",
  2,
  "--size",
  "small",
  "--no-guided",
  "--workers",
  1,
  "--fail-on-findings",
  "--json",
];
const fuzz = (backend: string, out: string, more: unknown[], env = {}) =>
  equifuzz(["fuzz", "--backend", backend, ...SMALL, "--out", out, ...more], env);

const ofRank = plugIn({
  onCompile: `const rankOf = (name) => decodeModel(bytes).inputs.find((port) => port.name === name)?.shape.length;
    if (decodeModel(bytes).nodes.some(({ op, inputs }) => op === "Sin" && rankOf(inputs[0]) === Number(process.env.RANK)))
      throw new Error("no layout")`,
});

test("a second campaign in the same folder keeps a new bug that would get an old one's id", async () => {
  const out = scratch();
  const [first] = (await fuzz(ofRank, out, ["--seed", 1, "--cases", 30], { RANK: 2 })).last.findings;
  const { code, last } = await fuzz(ofRank, out, ["--seed", 2, "--cases", 30], { RANK: 3 });
  const [second] = last.findings;
  expect([code, last.findings.length, second.id === first.id]).toEqual([1, 1, false]);
  const { lines } = await equifuzz(["replay", first.path, second.path, "--json"], { RANK: 3 });
  expect(lines.map(({ status }) => status)).toEqual(["fixed", "failing"]);
});

test("a finding whose folder was deleted is saved again", async () => {
  const out = scratch();
  const [{ path }] = (await fuzz(ofRank, out, ["--seed", 1, "--cases", 30], { RANK: 2 })).last.findings;
  rmSync(path, { recursive: true });
  const { code, last } = await equifuzz(["fuzz", "--resume", "--cases", 80, "--out", out, "--json"], { RANK: 2 });
  expect([code, last.findings.map((own: any) => existsSync(join(own.path, "model.onnx")))]).toEqual([1, [true]]);
});

test("minimize doesn't slip into a bug that the model never had, and keeps that one too", async () => {
  const backend = plugIn({
    onRun: 'if (config === "O3" && (has("Sigmoid", "Tanh") || has("Abs") || has("Neg"))) y.data[0] += 1',
  });
  const nodes = ["Exp", "Sigmoid", "Tanh", "Sin"].map((op, at) => node(op, [at ? `t${at - 1}` : "x"], `t${at}`));
  const model = saved(caseOf(nodes, { x: vector("float32", 1, 2) }));
  const { last } = await equifuzz(["minimize", model, "--backend", backend, "--out", scratch(), "--json"]);
  expect(last.ops).toEqual(["Sigmoid", "Tanh"]);
  expect(last.also.map((path: string) => readJson(path, "finding.json").nodes)).toContain(1);
});

test("a list's heading and bullets hide no finding, and a line that matches nothing is named", async () => {
  const known = join(scratch(), "known.md");
  writeFileSync(known, "*** Known bugs ***\n\n* error-other-123456 https://example.com/1\n");
  const { code, stderr } = await fuzz(ofRank, scratch(), ["--seed", 1, "--cases", 30, "--known", known], { RANK: 2 });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/known.md:3: .* matches no finding/)]);
});

test("a failure that is still being shrunk fails the gate, whatever is known", async () => {
  const [earlier, stalls] = [
    scratch(),
    "if (process.env.STALL && decodeModel(bytes).nodes.length === 1) await new Promise(() => setInterval(() => {}, 1000));",
  ];
  const backend = plugIn({ onCompile: `if (has(process.env.OP)) { ${stalls} throw new Error("no layout"); }` });
  await fuzz(backend, earlier, ["--seed", 1, "--cases", 10], { OP: "Abs" });
  const limits = ["--seed", 2, "--time", "3s", "--timeout", "10m", "--known", earlier];
  const { code, last } = await fuzz(backend, scratch(), limits, { OP: "Sin", STALL: 1 });
  expect([code, last.findings]).toMatchObject([1, [{ verdict: "error", unfinished: true, known: false }]]);
});

test("with an earlier campaign as --known, the same bug is green and its twin is red", async () => {
  const [nothing, first] = [join(scratch(), "nothing"), scratch()];
  mkdirSync(nothing);
  await fuzz(ofRank, first, ["--seed", 1, "--cases", 30, "--known", nothing], { RANK: 2 });
  const again = await fuzz(ofRank, scratch(), ["--seed", 2, "--cases", 30, "--known", first], { RANK: 2 });
  const twin = await fuzz(ofRank, scratch(), ["--seed", 2, "--cases", 30, "--known", first], { RANK: 1 });
  expect([again.code, again.last.findings]).toMatchObject([0, [{ known: true }]]);
  expect([twin.code, twin.last.findings]).toMatchObject([1, [{ known: false }]]);
});
