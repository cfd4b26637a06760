// Campaigns that keep an atlas, on a small optimizer in Python whose one rule has lost its guard.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { equifuzz, launch, outcomeOf, PYTHON, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";
import { plugIn } from "../support/plug-in.js";

const sourceWith = (guard: string) => `
def optimize(model):
    graph = model.graph
    for first in list(graph.node):
        readers = [node for node in graph.node if first.output[0] in node.input]
        if first.op_type == "Sinh" and readers and readers[0].op_type == "Asinh":
            if ${guard}:
                readers[0].op_type, readers[0].input[0] = "Identity", first.input[0]
                graph.node.remove(first)
        if first.op_type == "NoSuchOperator":
            graph.node.remove(first)
    return model


EQUIFUZZ = {"optimize": optimize, "probe": lambda _: None, "opsets": [18, 18], "covers": ["tidy"], "shrink_calls": 40}
`;
const GUARD = "len(readers) == 1 and all(port.name != first.output[0] for port in graph.output)";

/** An environment that has the optimizer, and all of the tests' Python. */
async function environmentWith(source: string) {
  const folder = scratch();
  await launch(PYTHON, ["-m", "venv", "--without-pip", folder]).done;
  const siteOf = async (python: string) =>
    (await launch(python, ["-c", "import site; print(site.getsitepackages()[0])"]).done).stdout.trim();
  const site = await siteOf(join(folder, "bin/python"));
  writeFileSync(join(site, "tests.pth"), await siteOf(PYTHON));
  mkdirSync(join(site, "tidy"));
  writeFileSync(join(site, "tidy/__init__.py"), source);
  return folder;
}

const ownTest = () =>
  saved(caseOf([node("Sinh", ["x"], "t"), node("Asinh", ["t"], "y")], { x: vector("float32", 1, 2) }));
const SMALL = ["--ops", "Sinh,Asinh,Neg", "--dtypes", "float32", "--nodes", 1, "--size", "small", "--seed", 1];
let [base, head] = ["", ""];
beforeAll(async () => {
  [base, head] = await Promise.all([GUARD, "len(readers) < 9"].map((guard) => environmentWith(sourceWith(guard))));
});

test("two environments need no diff: the gate finds what lies beside a team's own test, and says what it ran", async () => {
  const [out, lcov] = [scratch(), join(scratch(), "lcov.info")];
  const builds = ["--backend", "py:tidy", "--python", head, "--baseline-python", base, "--corpus", ownTest()];
  const flags = ["--cases", 120, "--workers", 1, "--out", out, "--lcov", lcov, "--json"];
  const { code, last } = await equifuzz(["fuzz", ...builds, ...SMALL, ...flags]);
  expect([code, last.corpus.verdicts, last.findings[0].regression]).toEqual([1, { ok: 1 }, true]);
  expect(last.findings[0].ops).toEqual(expect.arrayContaining(["Asinh", "Sinh"]));
  expect(last.coverage.code.changed).toEqual({ reached: ["tidy/__init__.py:7"], missed: [] });
  expect(readFileSync(lcov, "utf8")).toMatch(/SF:.*tidy\/__init__\.py.*DA:8,1.*DA:11,0/s);
});

test("a change that no case runs is named on the terminal and in the Markdown", async () => {
  const [diff, markdown] = ["change.diff", "summary.md"].map((name) => join(scratch(), name));
  const hunk = "@@ -11 +11 @@\n-            pass\n+            graph.node.remove(first)\n";
  writeFileSync(diff, `--- a/tidy/__init__.py\n+++ b/tidy/__init__.py\n${hunk}`);
  const flags = ["--cases", 20, "--workers", 1, "--out", scratch(), "--markdown", markdown];
  const { stdout } = await equifuzz([
    "fuzz",
    "--backend",
    "py:tidy",
    "--python",
    base,
    "--changed",
    diff,
    ...SMALL,
    ...flags,
  ]);
  for (const text of [stdout, readFileSync(markdown, "utf8")]) expect(text).toMatch(/never run.*__init__.*11/is);
});

test.each([
  ["", /empty/],
  ["Dear maintainers,\nplease merge.\n", /unified diff/],
  ["--- a/src/other.py\n+++ b/src/other.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n", /other\.py/],
])("the diff %j is refused with its cause", async (text, cause) => {
  const diff = join(scratch(), "change.diff");
  writeFileSync(diff, text);
  const flags = ["--backend", "py:tidy", "--python", base, "--changed", diff, "--cases", 1, "--out", scratch()];
  expect(await equifuzz(["fuzz", ...flags])).toMatchObject({ code: 2, stderr: expect.stringMatching(cause) });
});

test("a neighbour's finding is the same with two workers, and its seed replays with or without the folder", async () => {
  const backend = plugIn({
    declares: 'passes: ["pairing"], shrinkCalls: 20',
    onCompile: `if (has("Sin")) log?.push("pairing");
      const twins = decodeModel(bytes).nodes.filter(({ op }) => op === "Sin");
      if (twins.length === 2 && twins[0].inputs[0] !== twins[1].inputs[0] && !has("Sin", "Sin")) throw new Error("twins")`,
  });
  const shape = ["--backend", backend, "--ops", "Sin,Neg", "--nodes", 1, "--size", "small"];
  const run = async (workers: number, out: string) =>
    (await equifuzz(["fuzz", ...shape, "--seed", 1, "--cases", 200, "--workers", workers, "--out", out, "--json"]))
      .last;
  const out = scratch();
  const [one, two] = [await run(1, out), await run(2, scratch())];
  expect(outcomeOf(two)).toEqual(outcomeOf(one));
  const samples = readJson(one.findings[0].path, "finding.json").samples.slice(-3);
  const replays = await Promise.all(samples.map((index: number) => equifuzz(["replay", `1:${index}`, ...shape])));
  expect(replays.map(({ code }) => code)).toEqual(samples.map(() => 1));
  const at = replays.findIndex(({ stderr }) => stderr.includes("It is a neighbour"));
  expect([
    replays[at].stdout,
    (await equifuzz(["replay", `1:${samples[at]}`, ...shape.slice(0, 2), "--out", out])).code,
  ]).toEqual([expect.stringContaining("by the edits"), 1]);
});
