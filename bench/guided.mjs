// What feedback is worth: the code reached and the distinct causes, in the same time. The ways run side by side with one
// worker each, so that whatever else the machine does costs them alike.
// Usage: guided.mjs [--time 10m] [--seeds 1,2,3] [--ways feedback,drawn] [--out DIR] [BACKEND...]
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs, promisify } from "node:util";
import { MAIN, scratch } from "./cli.mjs";

const WAYS = {
  feedback: ["--coverage"],
  // It counts the code too, and makes no use of it.
  drawn: ["--coverage", "--no-guided"],
  passes: ["--no-coverage"],
};

const text = (value) => ({ type: "string", default: value });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { time: text("10m"), seeds: text("1,2,3"), ways: text("feedback,drawn"), out: { type: "string" } },
});
const [folder, ways] = [values.out ?? scratch(), values.ways.split(",")];

async function campaign(backend, seed, way) {
  const out = join(folder, `${backend}-${seed}-${way}`);
  const lcov = way === "passes" || backend.startsWith("ort") ? [] : ["--lcov", `${out}.info`];
  const flags = ["--backend", backend, "--seed", seed, "--time", values.time, "--workers", "1", "--out", out];
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [MAIN, "fuzz", ...flags, ...WAYS[way], ...lcov, "--json"],
    { maxBuffer: 2 ** 28 },
  );
  const summary = stdout.trim().split("\n").at(-1);
  writeFileSync(`${out}.json`, summary);
  const { cases, findings, coverage } = JSON.parse(summary);
  return { cases, code: coverage.code?.reached, causes: findings.filter(({ unfinished }) => !unfinished).length };
}

for (const backend of positionals.length > 0 ? positionals : ["ort", "onnxslim@0.1.99"]) {
  const sums = ways.map(() => 0);
  for (const seed of values.seeds.split(",")) {
    const results = await Promise.all(ways.map((way) => campaign(backend, seed, way)));
    for (const [at, { cases, code = "uncounted", causes }] of results.entries()) {
      console.log(`${backend} seed ${seed} ${ways[at].padEnd(8)} ${cases} cases, ${code} points, ${causes} causes`);
      sums[at] += causes;
    }
  }
  for (const [at, way] of [...ways.entries()].slice(1))
    console.log(`${backend}: ${ways[0]} has ${(sums[0] / sums[at]).toFixed(2)} times the causes of ${way}`);
}
