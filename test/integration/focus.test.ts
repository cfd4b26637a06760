import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { equifuzz, foldersIn, launch, PYTHON, readJson, scratch } from "../support/cli.js";
import { plugIn } from "../support/plug-in.js";

const fuzz = (...args: unknown[]) =>
  equifuzz(["fuzz", "--seed", 1, "--workers", 1, "--timeout", "60s", "--json", ...args]);

test.each(["MatMulAddFusion", "AttentionFusion", "QDQSelectorActionTransformer"])(
  "with --focus %s, a third of the cases fire it, though many are neighbours",
  async (pass) => {
    const { last } = await fuzz("--focus", pass, "--cases", 60, "--no-shrink", "--out", scratch());
    expect(last.coverage.passes.exercised[pass]).toBeGreaterThanOrEqual(20);
  },
);

/** `fold` runs only under an option, isn't logged, and spoils a Tanh. `guard` hides a fault of Abs. */
const backend = plugIn({
  declares: `switches: ["fold", "guard"], passes: ["stuck"], shrinkCalls: 30,
    options: { folding: { default: false, enables: ["fold"] } }`,
  onRun: `if (config === "O3" && (disable.includes("guard") ? has("Abs") : options.folding && !disable.includes("fold") && has("Tanh"))) y.data[0] += 100`,
});
const SMALL = ["--backend", backend, "--ops", "Tanh,Abs,Neg,Relu,Sin,Cos", "--nodes", 1, "--size", "small"];

test("a plug-in's pass is switched on and aimed at, and the focus goes on to a seed, a finding and --resume", async () => {
  const [out, cases, config] = [scratch(), scratch(), join(scratch(), "config.json")];
  writeFileSync(config, '{ "focus": ["FOLD"], "exclude": "sin, Cos" }');
  const { last } = await fuzz(...SMALL, "--config", config, "--cases", 10, "--out", out);
  expect([last.focus, last.exclude, last.verdicts["wrong-result"] >= 5]).toEqual([["fold"], ["Cos", "Sin"], true]);
  const [{ path }] = last.findings;
  const { index, options, blame } = readJson(path, "finding.json");
  expect([options, blame.passes]).toMatchObject([{ focus: ["fold"], exclude: ["Cos", "Sin"] }, ["fold"]]);

  await equifuzz(["generate", ...SMALL, "--config", config, "--seed", 1, "--cases", index + 1, "--out", cases]);
  expect(readFileSync(join(foldersIn(cases)[index], "model.onnx"))).toEqual(
    readFileSync(join(path, "original/model.onnx")),
  );
  expect((await equifuzz(["replay", `1:${index}`, ...SMALL, "--config", config])).code).toBe(1);

  const resumed = (await fuzz("--resume", "--config", config, "--cases", 20, "--out", out)).last;
  expect([resumed.verdicts["wrong-result"] >= 12, resumed.coverage.ops.never]).toEqual([
    true,
    expect.arrayContaining(["Cos", "Sin"]),
  ]);
  expect((await fuzz("--resume", "--focus", "Abs", "--out", out)).stderr).toContain("--focus: it differs");
});

test("a finding that shows only without an excluded pass says so, and replays", async () => {
  const { last } = await fuzz(...SMALL, "--focus", "Abs", "--exclude", "guard", "--cases", 3, "--out", scratch());
  const [{ path }] = last.findings;
  expect(readJson(path, "finding.json").blame.disabled).toEqual(["guard"]);
  expect([(await equifuzz(["replay", path])).code, (await launch(PYTHON, [join(path, "repro.py")]).done).code]).toEqual(
    [1, 1],
  );
});

test.each([
  [["--focus", "OneHoot"], "Did you mean OneHot"],
  [["--focus", "Abs", "--exclude", "abs"], "both --focus and --exclude"],
  [["--exclude", "stuck"], "can't switch stuck off"],
  [["--focus", "stuck"], "fired on none"],
  [["--focus", "bertAttention"], "no graph with bertAttention"],
])("%j is refused", async (flags, reason) =>
  expect(await fuzz(...SMALL, ...flags, "--cases", 1, "--out", scratch())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(reason),
  }),
);
