// The shipped records are data, and must say what is so.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { specimenOf } from "../src/edits/reducer.js";
import { SETTINGS } from "../src/edits/table.js";
import { antidotedCases } from "../src/findings/sites.js";
import { familyOf, Known } from "../src/findings/known.js";
import { recordsOf } from "../src/findings/store.js";
import { recipeOf } from "../src/oracles/recipe.js";
import { equifuzz, foldersIn } from "./support/cli.js";
import { CONFIRMED } from "./support/stored.js";

const HOME = "findings/confirmed";
const files = readdirSync(HOME, { recursive: true, encoding: "utf8" }).filter((name) =>
  statSync(join(HOME, name)).isFile(),
);
const read = (...names: string[]): string => readFileSync(join(HOME, ...names), "utf8");
const index = read("README.md");
const rows = index.split(/^## /m).flatMap((section) =>
  [...section.matchAll(/^\| \[[^\]]+\]\(([^)]+)\).*/gm)].map(([line, name]) => {
    const [finding, backend, verdict, , , source, , upstream] = line
      .split("|")
      .slice(1)
      .map((cell) => cell.trim().replaceAll("`", ""));
    return { section: section.split("\n")[0], name, finding, backend, verdict, source, upstream };
  }),
);
const real = rows.filter(({ section }) => section === "Bugs that a real model meets");
const others = rows.filter(({ section }) => section.startsWith("Other bugs"));
const SCRIPT = "real_model.py";
const hasModel = ({ name }: { name: string }): boolean => files.includes(join(name, SCRIPT));
const FAMILIES: Record<string, string> = { "ONNX Runtime": "ort", PyTorch: "torch" };

test("each is in the index once", () => {
  expect(rows.map(({ name }) => name).sort()).toEqual(
    foldersIn(HOME)
      .map((folder) => basename(folder))
      .sort(),
  );
});

test("a row has its record's backend and verdict", () => {
  for (const { name, backend, verdict } of rows)
    expect(JSON.parse(read(name, "finding.json")), name).toMatchObject({ backend, verdict });
});

test("the index claims a real model exactly where there is one", () => {
  for (const row of rows) expect(row.finding.includes(`(${row.name}/${SCRIPT})`), row.name).toBe(hasModel(row));
  expect([...real, ...others].filter(hasModel)).toEqual(real);
});

test("the index's counts are those of its rows", () => {
  const bugs = [...real, ...others];
  for (const [own, sentence] of [
    [bugs, /^(\d+) bugs, one for each cause: (.*?)\./m],
    [real, /^A real model meets (\d+) of them: (.*?)\./m],
  ] as const) {
    const [, total, list] = sentence.exec(index)!;
    const claimed = list.split(/, | and /).flatMap((part) => {
      const [count, tool] = part.split(" in ");
      return Array.from({ length: Number(count) }, () => FAMILIES[tool] ?? tool.toLowerCase());
    });
    expect(Number(total)).toBe(own.length);
    expect(claimed.sort()).toEqual(own.map(({ backend }) => familyOf(backend)).sort());
  }
  const silent = real.filter(({ name }) => /BUG: .* values (are wrong|differ)/.test(read(name, SCRIPT)));
  expect(index).toContain(` ${silent.length} of those models get silently wrong values`);
  expect(index).toContain(
    ` ${bugs.filter(({ verdict }) => verdict === "wrong-result").length} are silent wrong values`,
  );
  expect(index).toContain(`For ${bugs.filter(({ source }) => source).length} of them, the Source column`);
  expect(index).toContain(`‡ marks the ${bugs.filter(({ finding }) => finding.includes("‡")).length} bugs`);
});

test("the list for upstream has the scripts of 25 bugs that are neither fixed nor known to be reported", () => {
  const reports = read("UPSTREAM.md").split(/^## /m).slice(1);
  const listed = reports.map((report) => {
    const row = real.find(({ name }) => report.includes(`](${name})`))!;
    expect(report).toContain(read(row.name, SCRIPT).split('"""\n\n')[1]);
    return row;
  });
  expect(new Set(listed).size).toBe(25);
  expect(listed.filter(({ finding, upstream }) => finding.includes("‡") || upstream.includes("[report]"))).toEqual([]);
});

test("each is a case, its finding.json and perhaps a real model, and names no folder of the machine that found it", () => {
  const strays = files.filter((name) => !/\/(model\.onnx|finding\.json|input_\d+\.pb|real_model\.py)$/.test(name));
  expect(strays.sort()).toEqual(["README.md", "UPSTREAM.md"]);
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

test("each is a valid case", () => {
  const invalid = new Known().findings.flatMap(recordsOf).filter(({ subject }) => !specimenOf(recipeOf(subject)));
  expect(invalid.map(({ path }) => path)).toEqual([]);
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
