// How many default cases have each form in their first model, and how many large ones have a tensor over 64 KB.
// Usage: node bench/forms.mjs [CASES=3000] [LARGE=300] [SEED=1]. It exits 1 if a form is rarer than 5 in 3,000.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { loadCases } from "../dist/cases/feed.js";
import { equifuzz, scratch } from "./cli.mjs";
import { FORMS, formsOf } from "./forms/census.mjs";

const [cases = 3000, large = 300, seed = 1] = process.argv.slice(2).map(Number);

function generated(count, ...flags) {
  const out = scratch();
  equifuzz(["generate", "--seed", seed, "--cases", count, "--out", out, ...flags]);
  return readdirSync(out).map((name) => join(out, name));
}

function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  return new Map(paths.map((path) => [relative(folder, path), readFileSync(path)]));
}

const found = generated(cases).flatMap((folder) => formsOf(filesIn(folder)));
// ONNX Runtime, for which these cases are drawn, refuses nodes of one name.
const counts = Object.keys(FORMS)
  .filter((form) => form !== "nodes of one name")
  .map((form) => [form, found.filter((own) => own === form).length]);
for (const [form, count] of counts) console.log(`${String(count).padStart(5)}  ${form}`);

/** Inputs and initializers count, and what the nodes compute doesn't. */
function hasLargeTensor(folder) {
  const { model, inputs } = loadCases(folder)[0].subject;
  return [...inputs.values(), ...model.constants.values()].some(({ data }) => data.byteLength > 2 ** 16);
}

const over = generated(large, "--size", "large").filter(hasLargeTensor).length;
console.log(`${over} of ${large} large cases have a tensor over 64 KB`);
process.exitCode = counts.every(([, count]) => count >= (5 * cases) / 3000) && over >= 0.4 * large ? 0 : 1;
