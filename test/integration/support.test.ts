// The support table is a hint, which each campaign asks about again.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, outcomeOf, PYTHON, readJson, scratch } from "../support/cli.js";
import { plugIn } from "../support/plug-in.js";

async function campaign(flags: unknown[], env: object, cwd?: string) {
  const out = scratch();
  const shape = ["--ops", "Sin,Neg", "--nodes", 2, "--size", "small", "--cases", 20, "--seed", 1, "--no-shrink"];
  const { stderr, last } = await equifuzz(
    ["fuzz", ...shape, "--workers", 1, ...flags, "--out", out, "--json"],
    env,
    cwd,
  );
  const { support } = readJson(out, "campaign.json").plan;
  return { probed: stderr.includes("Probing"), stderr, last, support };
}

test("an operator that was refused is tried once it is taken, and its bug is met without a new probe", async () => {
  const refusal =
    'if (has("Sin") && !process.env.HAS_SIN) throw Object.assign(new Error("no"), { code: "UNSUPPORTED" })';
  const backend = plugIn({ declares: "probe: undefined", onCompile: refusal, onRun: 'if (has("Sin")) y.data.fill(9)' });
  const env = { EQUIFUZZ_CACHE: scratch() };
  const first = await campaign(["--backend", backend], env);
  expect([first.probed, first.last.findings]).toEqual([true, []]);

  const later = await campaign(["--backend", backend], { ...env, HAS_SIN: "1" });
  expect([later.probed, later.last.verdicts["wrong-result"] > 0]).toEqual([false, true]);
  expect(later.stderr).toContain("refuses less than it did of these operators: Sin\n");

  // The backend as it was has the cases that it had, on any number of workers.
  const again = await campaign(["--backend", backend, "--workers", 2], env);
  expect([again.probed, again.support, outcomeOf(again.last)]).toEqual([false, first.support, outcomeOf(first.last)]);
});

test("a new version, an edit or another environment costs no probe, but another compiler under the same name does", async () => {
  const [folder, env] = [scratch(), { EQUIFUZZ_CACHE: scratch() }];
  const withSource = (version: string, takes: string, python = PYTHON) => {
    writeFileSync(
      join(folder, "mine.py"),
      `from onnx.reference import ReferenceEvaluator
def probe(model):
    ops = {node.op_type for node in model.graph.node}
    if not (${takes}):
        raise NotImplementedError
build = lambda model: lambda inputs: ReferenceEvaluator(model).run(None, inputs)
EQUIFUZZ = {"version": "${version}", "build": build, "probe": probe, "opsets": [18, 18], "dtypes": ["float32"]}`,
    );
    return campaign(["--backend", "py:mine", "--python", python], env, folder);
  };
  const other = join(scratch(), "bin");
  mkdirSync(other);
  writeFileSync(join(other, "python"), `#!/bin/sh\nexec ${PYTHON} "$@"\n`, { mode: 0o755 });
  const runs = [
    await withSource("1.0", 'not ops & {"Sin", "Cos"}'),
    await withSource("1.1.dev0", '"Cos" not in ops', join(other, "python")),
    await withSource("1.1.dev0", 'ops <= {"Neg", "Sin"}'),
  ];
  const refusals = ({ support }: (typeof runs)[0]) =>
    ["Sin", "Cos", "Abs"].filter((op) => support.refused.some((key: string) => key.startsWith(`${op}@`)));
  expect(runs.map((run) => [run.probed, refusals(run)])).toEqual([
    [true, ["Sin", "Cos"]],
    [false, ["Cos"]],
    [true, ["Cos", "Abs"]],
  ]);
});

test("a wheel of one's own borrows the table of the Node binding", async () => {
  const [binding, wheel] = [await campaign([], {}), await campaign(["--python", PYTHON], {})];
  expect([wheel.probed, wheel.support]).toEqual([false, binding.support]);
});
