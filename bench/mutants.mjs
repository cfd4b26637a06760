// Would the tests notice? Makes each small change of mutants/table.mjs in a scratch copy, and runs its area's tests.
// Usage: mutants.mjs [WORD...], for the mutants whose name, file or area holds one of the words.
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { here, scratch } from "./cli.mjs";
import { AREAS, MUTANTS } from "./mutants/table.mjs";

const copy = scratch();
for (const name of readdirSync(here("..")).filter((each) => !each.startsWith(".") && each !== "dist")) {
  const place = ["node_modules", "vendor"].includes(name)
    ? symlinkSync
    : (from, to) => cpSync(from, to, { recursive: true });
  place(here(`../${name}`), join(copy, name));
}

const tool = (name, args) => spawnSync(join(copy, "node_modules/.bin", name), args, { cwd: copy, encoding: "utf8" });

/** The first test of an area that fails, if any does. */
function firstFailure(area) {
  // Some tests run the built command, and a mutant need not type-check.
  tool("tsc", ["--noCheck"]);
  for (const file of AREAS[area]) {
    const run = tool("vitest", [
      "run",
      "--project",
      "unit",
      "--maxWorkers",
      "1",
      "--bail",
      "1",
      "--reporter",
      "json",
      file,
    ]);
    const { testResults } = JSON.parse(run.stdout.slice(run.stdout.indexOf('{"numTotal')));
    const failed = testResults
      .flatMap(({ assertionResults }) => assertionResults)
      .find(({ status }) => status === "failed");
    if (failed) return `${file}: ${failed.fullName}`;
    if (run.status !== 0) throw new Error(`${file} doesn't run: ${testResults[0]?.message ?? run.stderr}`);
  }
  return undefined;
}

const words = process.argv.slice(2);
const chosen = MUTANTS.filter(
  ({ name, file, area }) =>
    words.length === 0 || words.some((word) => [name, file, area].some((text) => text.includes(word))),
);
if (chosen.length === 0) throw new Error(`no mutant matches ${words.join(" or ")}`);
const sourceOf = ({ file }) => readFileSync(here(`../src/${file}`), "utf8");
const stale = chosen.filter((mutant) => sourceOf(mutant).split(mutant.from).length !== 2);
if (stale.length > 0)
  throw new Error(`the text to change isn't there exactly once: ${stale.map(({ name }) => name).join("; ")}`);
for (const area of new Set(chosen.map((mutant) => mutant.area))) {
  const failure = firstFailure(area);
  if (failure) throw new Error(`a test fails with nothing changed: ${failure}`);
}

let caught = 0;
for (const { name, file, from, to, area } of chosen) {
  const path = join(copy, "src", file);
  const original = readFileSync(path, "utf8");
  writeFileSync(
    path,
    original.replace(from, () => to),
  );
  const failure = firstFailure(area);
  writeFileSync(path, original);
  if (failure) caught++;
  console.log(failure ? `caught    ${name} (${failure})` : `SURVIVED  ${name}`);
}
console.log(`${caught} of ${chosen.length} mutants caught`);
process.exitCode = caught === chosen.length ? 0 : 1;
