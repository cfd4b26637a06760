import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, PLANTED, processesMarked, readJson, scratch, start, until } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

test.each([
  ["varies-between-runs", "Conv", "nondeterministic", 1],
  ["reshape-transpose-split", "Reshape,Transpose,Split", "wrong-result", 3],
  ["int32-read-as-float32", "Relu,Abs", "wrong-result", 1],
  ["conv-transpose-throws", "ConvTranspose", "error", 1],
  ["barrier-corrupts", "Neg", "wrong-result", 2],
  ["segfault", "Relu,Clip", "crash", 2],
  ["endless-loop", "Sigmoid,Reshape", "hang", 2],
  ["runaway-memory", "Softplus,Tanh", "crash", 2],
])("a campaign finds %s, and leaves no process behind", async (fault, ops, verdict, nodes) => {
  const MARK = randomUUID();
  const deadly = /crash|hang/.test(verdict);
  const shape = [
    "--ops",
    ops,
    "--dtypes",
    fault.startsWith("int32") ? "int32" : "float32",
    "--nodes",
    fault.startsWith("reshape") || deadly ? 8 : 4,
    "--size",
    "small",
    "--cases",
    deadly ? 2 : 60,
  ];
  const limits = verdict === "hang" ? ["--timeout", "0.5s"] : ["--memory", 300];
  const args = [
    "fuzz",
    "--backend",
    PLANTED,
    ...shape,
    ...limits,
    "--seed",
    1,
    "--workers",
    1,
    "--out",
    scratch(),
    "--fail-on-findings",
    "--json",
  ];
  const { code, last } = await equifuzz(args, { PLANTED: fault, MARK });
  // Where a result is exact, a last bit that varies is a wrong result too, and the two are one finding.
  const shown = verdict === "nondeterministic" ? expect.stringMatching(/^(nondeterministic|wrong-result)$/) : verdict;
  expect(last.verdicts).toHaveProperty(verdict);
  expect(last.findings).toContainEqual(expect.objectContaining({ verdict: shown, nodes }));
  expect([code, last.cases]).toEqual([1, deadly ? 2 : 60]);
  await until(() => processesMarked(MARK).length === 0, 5);
});

test("with no fault planted, the same campaign finds only confirmed bugs of ONNX Runtime", async () => {
  const args = [
    "--ops",
    "Reshape,Transpose,Split,Relu,Conv,Sigmoid",
    "--dtypes",
    "float32",
    "--cases",
    100,
    "--seed",
    1,
    "--out",
    scratch(),
    "--json",
  ];
  const { findings } = (await equifuzz(["fuzz", "--backend", PLANTED, ...args], { PLANTED: "" })).last;
  const isConfirmed = ({ id }: { id: string }) => existsSync(`findings/confirmed/ort-${id}`);
  expect(findings.filter((finding: { id: string }) => !isConfirmed(finding))).toEqual([]);
});

/** ONNX Runtime, with `body` run on each result. */
const wrapped = (onRun: string) => plugIn({ preamble: "let count = 0", onCompile: "count++", onRun });

const relu = saved(caseOf([node("Neg", ["x"], "t"), node("Relu", ["t"], "y")], { x: vector("float32", -1, -2) }));

test.each([
  ["wrong-type", 'y.dtype = "int32"'],
  ["wrong-type", "y.shape = [1, 2]"],
  ["error", "y.data = [1]"],
  ["crash", "process.exit(0)"],
  ["unsupported", 'throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })'],
  ["error", 'if (config === "O3") throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })'],
  ["ok", 'console.log("noise"); inputs.x.data.fill(9)'],
])("%s: %s", async (verdict, body) => {
  expect((await equifuzz(["check", relu, "--backend", wrapped(body), "--json"])).last.verdict).toBe(verdict);
});

test("a failure that doesn't always repeat is kept, with its rate", async () => {
  const { last } = await equifuzz([
    "minimize",
    relu,
    "--backend",
    wrapped("if (count % 3 === 1) y.data[0] += 1"),
    "--out",
    scratch(),
    "--json",
  ]);
  const { flaky, nodes } = readJson(last.path, "finding.json");
  expect([flaky.rate > 0.2 && flaky.rate < 0.5, nodes]).toEqual([true, 1]);
});

test("a hung backend dies with a parent that gets SIGKILL", async () => {
  const [MARK, stuck] = [randomUUID(), join(scratch(), "stuck")];
  const parent = start(
    ["check", relu, "--timeout", "10m", "--backend", wrapped(`writeFileSync(${JSON.stringify(stuck)}, ""); for (;;);`)],
    { MARK },
  );
  await until(() => existsSync(stuck));
  expect(processesMarked(MARK).length).toBeGreaterThan(1);
  parent.kill("SIGKILL");
  await until(() => processesMarked(MARK).length === 0, 5);
});
