import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

/** It can't import Sin. Its pass `brittle` throws on Cos, `fatal` dies on Tan, and `skewed` gets Abs wrong. */
const STAGED = plugIn({
  declares: `configOptions: { O0: { passes: "" } },
    options: { passes: { default: "", drawn: 1, phases: [{ brittle: 1, skewed: 1, idle: 1 }, { fatal: 1 }] } },
    switches: ["idle", "brittle", "skewed", "fatal"],
    screening: { until: { stage: "optimize" }, share: 0 },
    evidence: (_model, _config, { blamed }) => ({ before: "before " + blamed.pass, files: { "model.ir": "IR" } })`,
  onCompile: `trace.enter("import");
    if (has("Sin")) throw new Error("the sine is lost");
    const passes = options.passes.split(",").filter((pass) => pass && !disable.includes(pass));
    for (const pass of passes) {
      trace.enter("optimize", pass);
      if (pass === "brittle" && has("Cos")) throw new Error("the cosine is lost");
      if (pass === "fatal" && has("Tan")) process.kill(process.pid, "SIGKILL");
      if (pass === "skewed" && has("Abs")) log?.push(pass);
    }
    trace.enter("codegen")`,
  onRun: `if (passes.includes("skewed") && has("Abs")) y.data[0] = -7.5`,
});

async function campaign(ops: string, cases: number) {
  const shape = ["--ops", ops, "--nodes", 4, "--size", "small", "--cases", cases, "--seed", 1, "--workers", 1];
  const { last } = await equifuzz(["fuzz", "--backend", STAGED, ...shape, "--out", scratch(), "--json"]);
  expect(last.internalErrors).toBe(0);
  return { ...last, findings: last.findings.map(({ path }: any) => ({ ...readJson(path, "finding.json"), path })) };
}

test("a case that no listed pass changes is never run, and is inconclusive", async () => {
  expect(await campaign("Exp", 5)).toMatchObject({ ran: 0, verdicts: { inconclusive: 5 }, findings: [] });
});

test("a case goes on without the node and the pass that fail, and each finding has its stage", async () => {
  const { findings, ran, cutOut } = await campaign("Sin,Cos,Abs", 8);
  expect([ran > 0, cutOut > 0]).toEqual([true, true]);
  const of = (op: string) => findings.find(({ ops }: any) => ops.join() === op);
  expect(of("Sin")).toMatchObject({ verdict: "error", config: "O0", blame: { stage: "import" } });
  expect(of("Cos")).toMatchObject({ set: { passes: "brittle" }, blame: { stage: "optimize", passes: ["brittle"] } });
  expect(of("Abs")).toMatchObject({
    verdict: "wrong-result",
    set: { passes: "skewed" },
    blame: { passes: ["skewed"] },
  });
  expect(readFileSync(join(of("Cos").path, "report.md"), "utf8")).toMatch(/## Stack[^]*before brittle[^]*model\.ir/);
  expect((await equifuzz(["replay", of("Cos").path])).code).toBe(1);
});

test("a crash is placed in the pass that was running", async () => {
  const folder = saved(caseOf([node("Tan", ["x"], "y")], { x: vector("float32", 1) }));
  const { last } = await equifuzz(["check", folder, "--backend", STAGED, "--set", "passes=idle,fatal", "--json"]);
  expect(last.faults).toMatchObject([{ message: "killed by SIGKILL", place: { stage: "optimize", pass: "fatal" } }]);
  expect((await equifuzz(["check", folder, "--backend", STAGED, "--set", "passes=fatl"])).stderr).toMatch(
    /"fatl".*fatal/,
  );
});

test("an importer has a deadline of its own, which later stages don't", async () => {
  const backend = plugIn({
    declares: `timeoutSeconds: 600, screening: { until: { stage: "optimize" }, share: 0, importSeconds: 2 }`,
    onCompile: `trace.enter("import");
      while (has("Sin"));
      trace.enter("codegen");
      await new Promise((resolve) => setTimeout(resolve, 2500))`,
  });
  const paths = ["Sin", "Cos"].map((op) => saved(caseOf([node(op, ["x"], "y")], { x: vector("float32", 1) })));
  const { lines } = await equifuzz(["check", ...paths, "--backend", backend, "--configs", "O0", "--json"]);
  expect(lines).toMatchObject([{ verdict: "hang", message: expect.stringContaining("within 2 s") }, { verdict: "ok" }]);
});
