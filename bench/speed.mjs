// equifuzz, the bare backend on the same models, and NNSmith, one after another on one core. CPU time includes
// children. It needs Linux, taskset and an otherwise idle machine. Usage: speed.mjs [--cases N] [PART...]
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readState } from "../dist/campaign/state.js";
import { cacheFolder } from "../dist/executor/install/cache.js";
import { equifuzz, here, MAIN, scratch } from "./cli.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { cases: { type: "string", default: "30000" } },
});
const wanted = (part) => positionals.length === 0 || positionals.includes(part);
const folder = scratch();
const row = (name, text) => console.log(`${name.padEnd(30)} ${text}`);

function childSeconds() {
  const [user, system] = readFileSync("/proc/self/stat", "latin1")
    .replace(/^.*\) /, "")
    .split(" ")
    .slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

function onOneCore(command, args) {
  const start = childSeconds();
  const run = spawnSync("taskset", ["-c", "0", command, ...args.map(String)], {
    encoding: "utf8",
    cwd: folder,
    env: { ...process.env, ORT_DISABLE_TELEMETRY: "1" },
    maxBuffer: 2 ** 28,
  });
  return { ...run, seconds: childSeconds() - start };
}

const campaign = (name, ...args) => ["fuzz", "--seed", "bench", "--out", join(folder, name), ...args];

function ours() {
  const run = onOneCore(process.execPath, [
    MAIN,
    ...campaign("one", "--cases", values.cases, "--workers", 1, "--json"),
  ]);
  const { cases, seconds, findings, workerSeconds: time } = JSON.parse(run.stdout);
  const share = (part) => `${((100 * part) / seconds).toFixed(0)}%`;
  row("equifuzz", `${(cases / run.seconds).toFixed(1)} cases per CPU-second, with ${findings.length} findings shrunk`);
  row(
    "  where it goes",
    `${share(time.backend)} the backend's process, ${share(time.cases - time.backend)} generating and judging, ${share(time.shrinking)} shrinking`,
  );
  return { rate: cases / run.seconds, steadyRate: cases / (run.seconds - time.shrinking), wallRate: cases / seconds };
}

/** Some of the models crash it. Their blocks are left out. */
function bare() {
  const total = { next: 0, cases: 0, seconds: 0 };
  while (total.next < readState(join(folder, "one")).position) {
    const { stdout, stderr } = onOneCore(process.execPath, [here("bare.mjs"), join(folder, "one"), total.next]);
    if (!stdout) throw new Error(stderr);
    for (const { next, cases = 0, seconds = 0 } of stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))) {
      Object.assign(total, { next, cases: total.cases + cases, seconds: total.seconds + seconds });
    }
  }
  return total.cases / total.seconds;
}

/** Two runs of different lengths, so that neither its start-up nor its support probe counts against it. */
function nnsmith() {
  const environment = join(cacheFolder(), "nnsmith");
  if (!existsSync(join(environment, "ready"))) {
    spawnSync("python3", ["-m", "venv", environment], { stdio: "inherit" });
    if (
      spawnSync(join(environment, "bin/pip"), ["install", "-q", "-r", here("nnsmith-requirements.txt")], {
        stdio: "inherit",
      }).status !== 0
    )
      throw new Error("NNSmith can't be installed");
    writeFileSync(join(environment, "ready"), "");
  }
  const [, short, long] = [1, 3, 25].map((seconds, at) => {
    const settings = [
      `fuzz.time=${seconds}s`,
      "model.type=onnx",
      "backend.type=onnxruntime",
      "mgen.max_nodes=10",
      "fuzz.seed=1",
      `fuzz.root=nnsmith${at}`,
    ];
    const run = onOneCore(join(environment, "bin/nnsmith.fuzz"), settings);
    const cases = /Total (\d+) testcases generated/.exec(run.stdout + run.stderr)?.[1];
    if (!cases) throw new Error(`NNSmith failed: ${(run.stdout + run.stderr).slice(-600)}`);
    return { cases: Number(cases), seconds: run.seconds };
  });
  return (long.cases - short.cases) / (long.seconds - short.seconds);
}

// Fills the support cache.
equifuzz(["generate", "--seed", 0, "--cases", 1, "--out", join(folder, "warm")]);
const { rate, steadyRate, wallRate } = ours();
if (wanted("bare")) {
  const limit = bare();
  row(
    "bare ONNX Runtime",
    `${limit.toFixed(1)} cases per CPU-second: equifuzz has ${((100 * rate) / limit).toFixed(0)}% of that, and ${((100 * steadyRate) / limit).toFixed(0)}% outside shrinking`,
  );
}
if (wanted("nnsmith")) {
  const peer = nnsmith();
  row("NNSmith", `${peer.toFixed(1)} cases per CPU-second: equifuzz has ${(rate / peer).toFixed(1)} times that`);
}
if (wanted("workers")) {
  const { cases, seconds } = equifuzz(campaign("two", "--cases", values.cases, "--workers", 2)).at(-1);
  row("two workers on two cores", `${(cases / seconds / wallRate).toFixed(2)} times the rate of one on one`);
}
for (const nodes of wanted("nodes") ? [10, 30, 100] : []) {
  const { cases, workerSeconds: time } = equifuzz(
    campaign(`n${nodes}`, "--cases", Math.round(15_000 / nodes), "--nodes", nodes, "--workers", 1, "--no-shrink"),
  ).at(-1);
  row(`outside the backend, ${nodes} nodes`, `${((1e3 * (time.cases - time.backend)) / cases).toFixed(2)} ms a case`);
}
