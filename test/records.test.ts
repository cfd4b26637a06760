// The shipped records are data, and must say what is so.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { SETTINGS } from "../src/edits/table.js";
import { antidotedCases } from "../src/findings/sites.js";
import { Known } from "../src/findings/known.js";
import { recordsOf } from "../src/findings/store.js";
import { equifuzz, foldersIn } from "./support/cli.js";
import { CONFIRMED } from "./support/stored.js";

const HOME = "findings/confirmed";
const files = readdirSync(HOME, { recursive: true, encoding: "utf8" }).filter((name) =>
  statSync(join(HOME, name)).isFile(),
);

test("each is in the index once", () => {
  const linked = [...readFileSync(join(HOME, "README.md"), "utf8").matchAll(/^\| \[[^\]]+\]\(([^)]+)\)/gm)].map(
    ([, name]) => name,
  );
  expect(linked.sort()).toEqual(
    foldersIn(HOME)
      .map((folder) => basename(folder))
      .sort(),
  );
});

test("each is a case and its finding.json, and names no folder of the machine that found it", () => {
  expect(files.filter((name) => !/\/(model\.onnx|finding\.json|input_\d+\.pb)$/.test(name))).toEqual(["README.md"]);
  const texts = files.filter((name) => name.endsWith(".json"));
  expect(
    texts.filter((name) =>
      /\/dist\/executor\/|\/site-packages\/|\/tmp\/equifuzz-/.test(readFileSync(join(HOME, name), "utf8")),
    ),
  ).toEqual([]);
});

test("each has antidotes that today's table can make", () => {
  const stale = new Known().findings.flatMap(recordsOf).filter((record) => {
    const { antidotes } = record.facts;
    return !antidotes?.every(({ edit }) => SETTINGS.has(edit)) || antidotedCases(record).length < antidotes.length;
  });
  expect(stale.map(({ path }) => path)).toEqual([]);
});

test("one command prints a record's report and repro", async () => {
  const [report, repro] = await Promise.all(
    [[], ["--repro"]].map((flags) => equifuzz(["show", basename(CONFIRMED), ...flags])),
  );
  expect(report.stdout).toMatch(
    /^# Transpose then MatMul gives wrong values in \w+ when the rank of MatMul's B is 1.*It passes if.*MatmulTransposeFusion/s,
  );
  expect(report.stdout).toContain(repro.stdout.trim());
  expect(repro.stdout).toContain("def test_");
});
