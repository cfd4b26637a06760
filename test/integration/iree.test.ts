// IREE's stages, optimizations and reports, on the real compiler.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadCases } from "../../src/cases/feed.js";
import { Backend } from "../../src/executor/backend.js";
import type { Case } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { type Job, jobOf } from "../../src/oracles/runner.js";
import { filledTensor } from "../../src/tensor/tensor.js";
import { equifuzz, launch, pythonOf, readJson, scratch } from "../support/cli.js";
import { caseOf, node, vector } from "../support/models.js";

const IREE = "iree@3.14.0";
const confirmed = (id: string): string => join("findings/confirmed", `iree-${id}`);
const SCREEN = { until: { stage: "import" }, logPasses: true } as const;

let backend: Backend;
beforeAll(async () => void (backend = await Backend.open({ backend: IREE })));
afterAll(() => backend.close());

const outcomeOf = async (subject: Case, job: Partial<Job> = {}) =>
  (await backend.run([{ ...jobOf(subject), config: "O3", runs: 1, ...job }]))[0];

/** Runs the command lines of a finding's report, in its folder. */
function commandsOf(folder: string) {
  const lines = readFileSync(join(folder, "report.md"), "utf8").match(/^iree-(compile model|run-module).*/gm)!;
  const script = ['cd "$0"', 'PATH="$1:$PATH"', ...lines].join(" && ");
  return launch("sh", ["-c", script, folder, dirname(pythonOf(IREE))]).done;
}

const product = caseOf([node("MatMul", ["a", "b"], "y")], {
  a: filledTensor("float32", [9, 17], 2),
  b: filledTensor("float32", [17, 5], 3),
});

test("a product is right with data tiling and microkernels, on threads", async () => {
  const options = { optimizations: "microkernels,data-tiling,im2col", driver: "local-task" };
  const judgement = await judge(product, backend, { configs: ["O3"], options, logPasses: true });
  expect([judgement.verdict, judgement.passes]).toEqual(["ok", ["microkernels", "data-tiling"]]);
});

test("the evidence for an optimization is the IR around the first pass that it changes", async () => {
  const blamed = { verdict: "wrong-result", stage: "optimize", pass: "data-tiling" } as const;
  const outcome = await outcomeOf(product, { options: { optimizations: "data-tiling" }, blamed });
  expect(outcome).toMatchObject({
    evidence: {
      before: expect.not.stringContaining("data_tiling"),
      after: expect.stringContaining("data_tiling"),
      command: expect.stringContaining("--iree-opt-data-tiling=true"),
    },
  });
});

test("the probe and the screen decline what only the lowering to linalg lacks, and the screen names its node", async () => {
  const nodes = [node("Neg", ["x"], "n"), node("MatMul", ["n", "w"], "d"), node("Abs", ["d"], "y")];
  const declined = caseOf(nodes, { x: filledTensor("float32", [4, 2, 6, 2], 1), w: vector("float32", 1, 2) });
  expect(await outcomeOf(declined, { probe: true })).toMatchObject({ kind: "unsupported" });
  expect(await outcomeOf(declined, SCREEN)).toMatchObject({ kind: "unsupported", node: "d" });
  expect(await outcomeOf(product, SCREEN)).toMatchObject({ kind: "ran", stopped: true });
});

test("a failure says in which stage and pass it lies", async () => {
  const erf = caseOf([node("Erf", ["x"], "y")], { x: vector("float64", 1, 2) });
  expect(await outcomeOf(erf)).toMatchObject({ kind: "error", place: { stage: "codegen", pass: "ConvertToLLVMPass" } });
});

test("a dead compiler is a crash, also in a finding that release 1 stored as an error", async () => {
  const stored = confirmed("error-iree-compile-killed-signal-a47299");
  expect(await outcomeOf(loadCases(stored)[0].subject)).toMatchObject({ kind: "crash", place: { stage: "import" } });
  expect((await equifuzz(["replay", stored, "--bisect"])).code).toBe(1);
  const { last } = await equifuzz(["minimize", stored, "--backend", IREE, "--out", scratch(), "--json"]);
  const finding = readJson(last.path, "finding.json");
  expect(finding.stack).toContain("Stack dump");
  expect(finding.ir.before).toContain("torch.aten.view");
  expect((await commandsOf(last.path)).stderr).toContain("Stack dump");
});

test("a wrong result has a script and commands that need no ONNX", async () => {
  const flags = ["--backend", IREE, "--out", scratch(), "--json"];
  const { last } = await equifuzz(["minimize", confirmed("wrong-result-asinh-df982f"), ...flags]);
  expect(readFileSync(join(last.path, "native.py"), "utf8")).not.toMatch(/import.*onnx/);
  const { code, stderr } = await launch(pythonOf(IREE), [join(last.path, "native.py")]).done;
  expect([code, stderr]).toEqual([1, expect.stringContaining("wrong result")]);
  expect((await commandsOf(last.path)).stdout).toContain("result[0]");
});
