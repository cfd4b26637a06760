// equifuzz beside the bare backend, its second release and NNSmith, one after another on one core of an idle machine.
// Usage: speed.mjs [--cases N] [--minutes N] [--seed S] [release | bare | nnsmith | causes | reports | workers | nodes]...
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { equifuzz, here, MAIN, scratch } from "./cli.mjs";
import { onOneCore } from "./one-core.mjs";
import { nnsmith, releaseTwo } from "./peers.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    cases: { type: "string", default: "30000" },
    minutes: { type: "string", default: "10" },
    seed: { type: "string", default: "bench" },
  },
});
const wanted = (part) => positionals.length === 0 || positionals.includes(part);
const folder = scratch();
const row = (name, text) => console.log(`${name.padEnd(30)} ${text}`);
const percent = (share) => `${(100 * share).toFixed(0)}%`;
const campaign = (name, ...args) => ["fuzz", "--seed", values.seed, "--out", join(folder, name), ...args];

/** The summary of a campaign, and its CPU time. Making a first case fills the support cache. */
function measured(main, name, ...args) {
  onOneCore(process.execPath, [main, "generate", "--seed", 0, "--cases", 1, "--out", join(folder, `${name}-warm`)]);
  const run = onOneCore(process.execPath, [main, ...campaign(name, ...args, "--workers", 1, "--json")]);
  if (!run.stdout) throw new Error(run.stderr);
  const summary = JSON.parse(run.stdout);
  const steadyRate =
    summary.cases / (run.seconds - summary.workerSeconds.shrinking - (summary.workerSeconds.known ?? 0));
  return { ...summary, cpuSeconds: run.seconds, rate: summary.cases / run.seconds, steadyRate };
}

/** Some of the models crash it. Their blocks are left out. */
function bare(kind) {
  const total = { next: 0, cases: 0, seconds: 0 };
  for (let isOver = false; !isOver;) {
    const { stdout, stderr, status, signal } = onOneCore(process.execPath, [
      here("bare.mjs"),
      join(folder, "small"),
      total.next,
      kind,
    ]);
    isOver = status === 0;
    if (!isOver && !(signal && stdout)) throw new Error(stderr);
    for (const { next, cases = 0, seconds = 0 } of stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line))) {
      Object.assign(total, { next, cases: total.cases + cases, seconds: total.seconds + seconds });
    }
  }
  return total.cases / total.seconds;
}

/** From two runs of different lengths, so that neither its start-up nor its support probe counts against it. */
function nnsmithRate() {
  const [, short, long] = [1, 3, 25].map((seconds) => nnsmith(folder, seconds));
  return (long.cases - short.cases) / (long.seconds - short.seconds);
}

function rates() {
  const small = ["--size", "small", "--cases", values.cases];
  const ours = measured(MAIN, "small", ...small);
  const { seconds, workerSeconds: time } = ours;
  row("equifuzz", `${ours.rate.toFixed(1)} cases per CPU-second, with ${ours.findings.length} findings, known or new`);
  row(
    "  where it goes",
    `${percent(time.backend / seconds)} the backend's process, ${percent((time.cases - time.backend) / seconds)} generating and judging, ${percent(time.shrinking / seconds)} new failures, ${percent(time.known / seconds)} known ones`,
  );
  const beside = (name, { rate, steadyRate = rate }) =>
    row(
      name,
      `${rate.toFixed(1)} cases per CPU-second: equifuzz has ${(ours.rate / rate).toFixed(2)} times that, and ${(ours.steadyRate / steadyRate).toFixed(2)} outside shrinking`,
    );
  if (wanted("release")) beside("release 2", measured(releaseTwo(folder), "second", ...small));
  for (const kind of wanted("bare") ? ["drawn", "own"] : []) beside(`bare, on ${kind} cases`, { rate: bare(kind) });
  if (wanted("nnsmith")) beside("NNSmith", { rate: nnsmithRate() });
  if (wanted("workers")) {
    const two = equifuzz(campaign("two", ...small, "--workers", 2)).at(-1);
    row("two workers on two cores", `${(seconds / two.seconds).toFixed(2)} times the rate of one on one`);
  }
}

/** How many bugs today's triage makes of a campaign's small cases, with nothing known. */
function causesIn(name, findings, nothing) {
  const corpus = join(folder, `${name} cases`);
  for (const { path } of findings)
    cpSync(path, join(corpus, basename(path)), {
      recursive: true,
      filter: (from) => from === path || /^(model\.onnx|test_data_set_\d+|input_\d+\.pb)$/.test(basename(from)),
    });
  const again = campaign(`${name} again`, "--corpus", corpus, "--cases", 1, "--known", nothing);
  return equifuzz(again).at(-1).findings.length;
}

function causes() {
  const [empty, list] = [join(folder, "nothing"), join(folder, "nothing.txt")];
  mkdirSync(empty);
  writeFileSync(list, "");
  for (const [name, main, known] of [
    ["equifuzz", MAIN, empty],
    ["release 2", releaseTwo(folder), list],
  ]) {
    const { cases, findings, cpuSeconds } = measured(main, name, "--time", `${values.minutes}m`, "--known", known);
    const counts = `${causesIn(name, findings, empty)} causes in ${findings.length} findings`;
    row(name, `${counts}, in ${cpuSeconds.toFixed(0)} CPU-seconds and ${cases} cases`);
  }
}

function nnsmithReports() {
  const { cases, seconds, reports, kinds } = nnsmith(folder, 60 * Number(values.minutes));
  row("NNSmith", `${reports} reports of ${kinds.length} kinds in ${seconds.toFixed(0)} CPU-seconds and ${cases} cases`);
  for (const kind of kinds) row("", kind.slice(0, 120));
}

if (["release", "bare", "nnsmith", "workers"].some(wanted)) rates();
if (wanted("causes")) causes();
if (wanted("reports")) nnsmithReports();
for (const nodes of wanted("nodes") ? [10, 30, 100] : []) {
  const shaping = ["--size", "small", "--nodes", nodes, "--cases", Math.round(15_000 / nodes)];
  const { cases, workerSeconds: time } = equifuzz(campaign(`n${nodes}`, ...shaping, "--workers", 1, "--no-shrink")).at(
    -1,
  );
  row(`outside the backend, ${nodes} nodes`, `${((1e3 * (time.cases - time.backend)) / cases).toFixed(2)} ms a case`);
}
