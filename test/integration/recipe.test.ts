// Runs the commands of examples/gate.yml on OnnxSlim, with a pull request that changes nothing and one that breaks it.
import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { launch, pythonOf, scratch } from "../support/cli.js";
import { tarball } from "../support/package.js";

const PROJECT = `[project]
name = "onnxslim"
version = "0.1.98"
dependencies = ["onnx", "sympy", "colorama", "packaging", "ml_dtypes"]

[tool.setuptools.packages.find]
include = ["onnxslim*"]
`;

const BREAKAGE = `
_slim = slim

def slim(*args, **options):
    model = _slim(*args, **options)
    for node in model.graph.node:
        if node.op_type == "Sub":
            node.op_type = "Add"
    return model
`;

test("the workflow is green on a change that breaks nothing, and red on one that does", async () => {
  const [home, workflow] = [scratch(), parse(readFileSync("examples/gate.yml", "utf8"))];
  const where = "import importlib.util; print(importlib.util.find_spec('onnxslim').submodule_search_locations[0])";
  const source = (await launch(pythonOf("onnxslim@0.1.98"), ["-c", where]).done).stdout.trim();
  for (const side of ["base", "head"]) {
    cpSync(source, join(home, side, "onnxslim"), { recursive: true });
    writeFileSync(join(home, side, "pyproject.toml"), PROJECT);
  }
  const summary = join(home, "summary.md");
  const env = {
    ...workflow.env,
    EQUIFUZZ: await tarball(),
    TIME: "15s",
    GITHUB_RUN_ID: 1,
    GITHUB_STEP_SUMMARY: summary,
  };
  async function job(isCached: boolean) {
    for (const { run } of workflow.jobs.gate.steps.filter((step: any) => step.run && !(isCached && step.if))) {
      const done = await launch("bash", ["-e", "-c", run], env, home).done;
      if (done.code !== 0) return done;
    }
    return { code: 0 };
  }
  expect(await job(false)).toMatchObject({ code: 0 });
  expect(readFileSync(summary, "utf8")).toContain("no regression");

  for (const folder of ["found", "head/build"]) rmSync(join(home, folder), { recursive: true });
  appendFileSync(join(home, "head/onnxslim/__init__.py"), BREAKAGE);
  expect(await job(true)).toMatchObject({ code: 1 });
  expect(readFileSync(summary, "utf8")).toMatch(/## equifuzz: \d+ regression.*= Sub\(.*The baseline passes/s);
  expect(readFileSync(join(home, "found/junit.xml"), "utf8")).toContain("<failure");
});
