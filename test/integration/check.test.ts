import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { type Report, whyUnjudged } from "../../src/findings/check.js";
import { encodeTensor } from "../../src/onnx/encode.js";
import { equifuzz, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";
import { file, floats, model, npy, port } from "../support/protos.js";

const unary = (op: string) => saved(caseOf([node(op, ["x"], "y")], { x: vector("float32", 1, 2) }));
const [abs, neg, relu] = ["Abs", "Neg", "Relu"].map(unary);
const check = (backend: string, ...args: string[]) => equifuzz(["check", ...args, "--backend", backend, "--json"]);
const verdictsOf = ({ lines }: { lines: any[] }) => lines.map(({ verdict }) => verdict);

describe("too little was judged", () => {
  test("of a model that the backend declines, unless there is a finding", async () => {
    const backend = plugIn({
      onCompile: 'if (has("Abs")) throw Object.assign(new Error("no Abs here"), { code: "UNSUPPORTED" })',
      onRun: 'if (has("Neg")) y.data[0] = 9',
    });
    const run = await check(backend, relu, abs);
    expect([run.code, verdictsOf(run), run.last.ran]).toEqual([4, ["ok", "unsupported"], false]);
    expect(run.stderr).toBe(`equifuzz: too little was judged of ${abs}: the backend declines it: no Abs here\n`);
    expect((await check(backend, abs, neg)).code).toBe(1);
  });

  test.each<[Partial<Report>, string | undefined]>([
    [{ ran: false, tight: 1, message: "the backend rejects it" }, "the backend rejects it"],
    [{ withoutEnvelope: ["own.Op"] }, "there is no envelope for own.Op"],
    [{}, "none of its envelopes is tight"],
    [{ tight: 0.2 }, undefined],
    [{ tightNodes: 0.2 }, undefined],
    [{ verdict: "precision" }, undefined],
  ])("of an inconclusive model only if no value met a tight envelope: %j", (fields, reason) => {
    const report = { verdict: "inconclusive", judgedBy: "envelope", ran: true, tight: 0, expected: null } as const;
    expect(whyUnjudged({ ...report, faults: [], ...fields })).toBe(reason);
  });
});

describe("a case that fails after others", () => {
  test.each([
    ["crash", { onCompile: 'if (isDamaged && has("Neg")) process.abort(); isDamaged ||= has("Abs")' }],
    ["wrong-result", { onRun: 'if (isDamaged && has("Neg")) y.data[0] = 9; isDamaged ||= has("Abs")' }],
  ])("leaves its %s to the one that corrupted the process", async (verdict, fault) => {
    const run = await check(plugIn({ preamble: "let isDamaged = false", ...fault }), relu, abs, neg);
    expect([run.code, verdictsOf(run), run.lines[1].corrupts]).toEqual([1, ["ok", verdict, "ok"], [neg]]);
  });

  test("is blamed itself if it only reads what they left in memory", async () => {
    const onRun = 'if (has("Neg") && (isUsed || process.env.MALLOC_PERTURB_)) y.data[0] = 9; isUsed ||= has("Abs")';
    const run = await check(plugIn({ preamble: "let isUsed = false", onRun }), abs, neg);
    expect(verdictsOf(run)).toEqual(["ok", "wrong-result"]);
  });

  test("is neither accused nor cleared if that never happens again", async () => {
    const mark = join(scratch(), "failed");
    const backend = plugIn({
      preamble: `import { existsSync } from "node:fs"; const mark = ${JSON.stringify(mark)}`,
      onCompile: 'if (has("Neg") && !existsSync(mark)) { writeFileSync(mark, ""); process.abort(); }',
    });
    const run = await check(backend, abs, neg);
    expect([existsSync(mark), run.code, verdictsOf(run)]).toEqual([true, 4, ["ok", "inconclusive"]]);
    expect(run.stderr).toContain("failed once");
  });
});

test("a folder gets a line a case, and a count of what can't be used", async () => {
  const root = scratch();
  mkdirSync(join(root, "a/b/c"), { recursive: true });
  cpSync(neg, join(root, "a/b/c/case"), { recursive: true });
  writeFileSync(join(root, "a/b/c/case/test_data_set_0/output_0.pb"), encodeTensor("y", vector("float32", 49, 48)));
  cpSync(join(abs, "model.onnx"), join(root, "abs.onnx"));
  for (const name of ["a/one.onnx", "two.onnx"]) writeFileSync(join(root, name), "");
  const { code, stdout, stderr } = await equifuzz(["check", root]);
  expect(stdout.replaceAll(root, "").split("\n")).toEqual([
    "ok               /a/b/c/case  (100.0% tight, but the stored outputs lie outside the envelope)",
    "ok               /abs.onnx  (100.0% tight)",
    "",
  ]);
  expect(stderr).toContain(`${join(root, "two.onnx")}: the file is empty`);
  expect([code, stderr]).toEqual([
    2,
    expect.stringMatching(/4 cases: 2 ok, 2 can't be used:\n +2 {2}the file is empty\n$/),
  ]);
});

test("the JSON says what was mended in the backend's copy", async () => {
  const nodes = [
    { opType: "Neg", input: ["t"], output: ["y"] },
    { opType: "Abs", input: ["x"], output: ["t"] },
  ];
  const { lines } = await check("ort", file("m.onnx", model({ node: nodes, output: [port("y", 3)] })), neg);
  expect(lines.map(({ mended }) => mended)).toEqual([
    [expect.stringContaining("order"), expect.stringContaining("but computes float32[2]")],
    undefined,
  ]);
});

describe("a flag isn't dropped in silence", () => {
  const array = npy("<f4", "2,", floats(5, 6));

  test("NAME= before an .npz", () => {
    const given = (members: Record<string, Uint8Array>) =>
      loadCases(neg, { inputs: [`x=${file("a.npz", zipSync(members))}`] })[0].subject.inputs.get("x");
    expect(given({ "other.npy": array })).toEqual(vector("float32", 5, 6));
    expect(() => given({ "x.npy": array, "other.npy": array })).toThrow("it holds 2 arrays");
  });

  test("--seed for a case that has its inputs", () => {
    const notes: string[] = [];
    loadCases(neg, { seed: "7", note: (line) => notes.push(line) });
    expect(notes).toEqual([expect.stringContaining("none is drawn from the seed")]);
  });
});
