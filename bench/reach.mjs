// How many of an optimizer's default passes a default campaign fires, and how many branches of its rules it reaches.
// Usage: reach.mjs [--time 5m] [--seed 1] [--workers N] [--backends onnxslim,onnxscript] [--python PATH] [--missed]
//        reach.mjs --campaign DIR --lcov FILE [--missed]
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { optionalPassesOf } from "../dist/campaign/pass-draws.js";
import { Backend } from "../dist/executor/backend.js";
import { equifuzz, scratch } from "./cli.mjs";

const text = { type: "string" };
const { values } = parseArgs({
  options: {
    time: { ...text, default: "5m" },
    seed: { ...text, default: "1" },
    backends: { ...text, default: "onnxslim,onnxscript" },
    workers: text,
    python: text,
    campaign: text,
    lcov: text,
    missed: { type: "boolean" },
  },
});

/** Where each keeps its rules. */
const RULES = {
  onnxslim: ["onnxslim/core/pattern/", "onnxslim/core/optimization/"],
  onnxscript: ["onnxscript/rewriter/rules/common/", "onnxscript/optimizer/_constant_folding.py"],
};
/** Arms 0 and 1 are the ways out of a statement. The further ones are the outcomes of its `and`, `or` and `x if c else y`. */
const isOfStatement = ({ arm }) => arm < 2;

function branchesIn(lcov) {
  const branches = [];
  let path;
  for (const [key, value] of readFileSync(lcov, "utf8")
    .split("\n")
    .map((line) => line.split(/:(.*)/))) {
    if (key === "SF") path = value;
    if (key !== "BRDA") continue;
    const [line, , arm, taken] = value.split(",").map(Number);
    branches.push({ path, line, arm, isReached: taken > 0 });
  }
  return branches;
}

const grouped = (items, keyOf) =>
  [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);

const share = (part, all) => `${part.length} of ${all.length} (${((100 * part.length) / all.length).toFixed(1)}%)`;
const reached = (branches) =>
  share(
    branches.filter(({ isReached }) => isReached),
    branches,
  );

function printBranches(label, branches) {
  console.log(`  ${label}: ${reached(branches.filter(isOfStatement))} branches, ${reached(branches)} with operands`);
}

function printMissed(branches) {
  for (const [path, own] of grouped(
    branches.filter(({ isReached }) => !isReached),
    (branch) => branch.path,
  )) {
    const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
    console.log(path);
    for (const [line, arms] of grouped(own, (branch) => branch.line))
      console.log(`  ${line} [${arms.map(({ arm }) => arm).join()}] ${lines[line - 1]?.trim() ?? ""}`);
  }
}

async function report(folder, lcov) {
  const { backend, settings, tally, seconds } = JSON.parse(readFileSync(join(folder, "campaign.json"), "utf8"));
  const opened = await Backend.open({ ...settings.request, coverage: false });
  const optional = optionalPassesOf(opened);
  await opened.close();
  console.log(`${backend.name} ${backend.version}: ${tally.cases} cases in ${Math.round(seconds)} s`);
  for (const [kind, passes] of grouped(backend.passes, (pass) => (optional.includes(pass) ? "optional" : "default"))) {
    const [fired, rest] = [true, false].map((has) => passes.filter((pass) => tally.passes[pass] > 0 === has));
    console.log(`  ${kind} passes: ${share(fired, passes)}${rest.length > 0 ? `, without ${rest.join(", ")}` : ""}`);
  }
  const parts = RULES[backend.name];
  if (!parts || !lcov) return;
  const all = branchesIn(lcov).filter(({ path }) => parts.some((part) => path.includes(part)));
  for (const part of parts)
    printBranches(
      part,
      all.filter(({ path }) => path.includes(part)),
    );
  printBranches("together", all);
  if (values.missed) printMissed(all);
}

if (values.campaign) await report(values.campaign, values.lcov);
else
  for (const backend of values.backends.split(",")) {
    const folder = scratch();
    const [out, lcov] = [join(folder, "out"), RULES[backend.split("@")[0]] && join(folder, "reached.lcov")];
    const flags = {
      backend,
      out,
      lcov,
      time: values.time,
      seed: values.seed,
      workers: values.workers,
      python: values.python,
    };
    equifuzz(["fuzz", ...Object.entries(flags).flatMap(([flag, value]) => (value ? [`--${flag}`, value] : []))]);
    await report(out, lcov);
  }
