// What equifuzz is measured against: its own second release, and NNSmith.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMMITS } from "../dist/campaign/seeds.js";
import { cacheFolder } from "../dist/executor/install/cache.js";
import { here } from "./cli.mjs";
import { onOneCore } from "./one-core.mjs";

const run = (command, args, options) => execFileSync(command, args, { maxBuffer: 2 ** 28, ...options });

/** The path of its command. It is built from git's history, on today's dependencies. */
export function releaseTwo(scratch) {
  const folder = join(scratch, "release-2");
  if (!existsSync(folder)) {
    mkdirSync(folder);
    run("tar", ["-x", "-C", folder], { input: run("git", ["archive", COMMITS[2]], { cwd: here("..") }) });
    for (const name of ["node_modules", "vendor"]) symlinkSync(here(`../${name}`), join(folder, name));
    run("npm", ["run", "build"], { cwd: folder });
  }
  return join(folder, "dist/cli/main.js");
}

function nnsmithCommand() {
  const environment = join(cacheFolder(), "nnsmith");
  if (!existsSync(join(environment, "ready"))) {
    run("python3", ["-m", "venv", environment]);
    run(join(environment, "bin/pip"), ["install", "-q", "-r", here("nnsmith-requirements.txt")]);
    writeFileSync(join(environment, "ready"), "");
  }
  return join(environment, "bin/nnsmith.fuzz");
}

/** What kind of failure a report is: its symptom and the error's last line, without names and numbers. */
function kindOf(folder, name) {
  const [symptom] = /Symptom\.\w+/.exec(name);
  const words = readFileSync(join(folder, name, "err.log"), "utf8")
    .trim()
    .split("\n")
    .at(-1);
  return symptom.includes("INCONSISTENCY") ? symptom : `${symptom} ${words.replace(/\S*\d\S*/g, "")}`;
}

export function nnsmith(scratch, seconds) {
  const root = join(scratch, "nnsmith");
  rmSync(root, { recursive: true, force: true });
  const settings = ["model.type=onnx", "backend.type=onnxruntime", "mgen.max_nodes=10", "fuzz.seed=1"];
  const done = onOneCore(nnsmithCommand(), [...settings, `fuzz.time=${seconds}s`, `fuzz.root=${root}`], scratch);
  const cases = /Total (\d+) testcases generated/.exec(done.stdout + done.stderr)?.[1];
  if (!cases) throw new Error(`NNSmith failed: ${(done.stdout + done.stderr).slice(-600)}`);
  const reports = readdirSync(root).filter((name) => name.startsWith("bug-"));
  const kinds = new Set(reports.map((name) => kindOf(root, name)));
  return { cases: Number(cases), seconds: done.seconds, reports: reports.length, kinds: [...kinds] };
}
