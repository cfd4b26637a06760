// The same seed and time, guided and not. Usage: guided.mjs [--time 2m] [--workers N]
import { join } from "node:path";
import { parseArgs } from "node:util";
import { equifuzz, scratch } from "./cli.mjs";

const { values } = parseArgs({
  options: { time: { type: "string", default: "2m" }, workers: { type: "string", default: "2" } },
});
const folder = scratch();
for (const [name, flags] of Object.entries({ unguided: [], guided: ["--guided"] })) {
  const { cases, findings, coverage } = equifuzz([
    "fuzz",
    "--seed",
    "guided",
    "--time",
    values.time,
    "--workers",
    values.workers,
    "--out",
    join(folder, name),
    ...flags,
  ]).at(-1);
  console.log(
    `${name.padEnd(9)} ${cases} cases, ${Object.keys(coverage.passes.exercised).length} transformers, ${findings.length} distinct findings`,
  );
}
