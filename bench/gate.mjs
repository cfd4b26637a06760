// The gate with one build as both head and baseline, which must be green.
// Usage: gate.mjs [--time 2m] [--seeds 1,2,3,4,5] [--workers N] [--rate] BACKEND...
// --rate also runs each seed with --no-shrink and no baseline, and compares the numbers of cases.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { equifuzz, scratch } from "./cli.mjs";

const text = (value) => ({ type: "string", default: value });
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { time: text("2m"), seeds: text("1,2,3,4,5"), workers: text("2"), rate: { type: "boolean" } },
});
const folder = scratch();

for (const backend of positionals)
  for (const seed of String(values.seeds).split(",")) {
    const common = ["fuzz", "--backend", backend, "--seed", seed, "--time", values.time, "--workers", values.workers];
    const campaign = (name, ...more) =>
      equifuzz([...common, ...more, "--out", join(folder, `${backend}-${seed}-${name}`)]).at(-1);
    const { cases, baseline, findings } = campaign("gate", "--baseline", backend);
    const red = findings.filter(({ regression }) => regression).map(({ id }) => id);
    const rate = values.rate
      ? `, ${(cases / campaign("plain", "--no-shrink").cases).toFixed(2)} times --no-shrink's`
      : "";
    console.log(
      `${backend}, seed ${seed}: ${red.length > 0 ? `RED ${red.join(" ")}` : "green"}, ${baseline.old} old in ${cases} cases${rate}`,
    );
    if (red.length > 0) process.exitCode = 1;
  }
