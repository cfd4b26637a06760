// Runs a long campaign, and prints the memory of all its processes every minute. Linux only.
// Usage: soak.mjs [--minutes 30] [--workers 2] [-- FUZZ_FLAGS...]
import { spawn, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { MAIN, median, scratch } from "./cli.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { minutes: { type: "string", default: "30" }, workers: { type: "string", default: "2" } },
});
const args = [
  "fuzz",
  "--time",
  `${Number(values.minutes) * 60 + 10}s`,
  "--workers",
  values.workers,
  "--out",
  scratch(),
  ...positionals,
];
const campaign = spawn(process.execPath, [MAIN, ...args], { stdio: ["ignore", "inherit", "inherit"] });
campaign.on("exit", (code) => code === 0 || process.exit(1));

function megabytes() {
  const { stdout } = spawnSync("ps", ["-o", "rss=", "--pid", String(campaign.pid), "--ppid", String(campaign.pid)], {
    encoding: "utf8",
  });
  return stdout.split("\n").reduce((sum, line) => sum + Number(line) / 1024, 0);
}

const levels = [];
for (let minute = 1; minute <= Number(values.minutes); minute++) {
  const samples = [];
  // Garbage collection and new backend processes make single samples jump.
  while (performance.now() < minute * 60_000 - 2500) samples.push(await sleep(5000).then(megabytes));
  levels.push(median(samples));
  console.log(`minute ${minute}: ${levels.at(-1).toFixed(0)} MB`);
}
console.log(
  `At the end: ${(levels.at(-1) / values.workers).toFixed(0)} MB a worker, ${((100 * levels.at(-1)) / (levels[4] ?? levels[0])).toFixed(0)}% of the level at 5 minutes`,
);
