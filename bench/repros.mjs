// Does pytest fail a finding's repro.py where the bug is, and pass it where `replay` says that the bug is gone?
// Usage: repros.mjs [--against BACKEND@VERSION] [FINDING...]
// `minimize` writes each repro afresh. It runs on the finding's own release, and on another of that compiler.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { pythonIn } from "../dist/executor/install/pypi.js";
import { findInstall } from "../dist/executor/install/store.js";
import { equifuzz, here, scratch } from "./cli.mjs";

/** The next release where there is one, and else one from before some of the bugs. */
const OTHER_RELEASES = { ort: "1.32.0", onnxslim: "0.1.99", onnxscript: "0.5.6", openvino: "2024.2.0", tvm: "0.25.0" };
const SAMPLE = `
  ort-wrong-result-pad-fusion-0d8147 ort-wrong-result-matmulscalefusion-48bf9b ort-wrong-type-reducesum-3026f3
  ort-crash-matmultransposefusion-6cc4d5 ort-crash-quantizelinear-ec0b61 ort-error-matmuladdfusion-0a2b0d
  ort-wrong-result-matmultransposefusion-157a5c
  onnxslim-error-constant-folding-d5aeff onnxslim-wrong-type-dropout-8de4c9
  onnxscript-error-flatten-to-reshape-rule-e1aebb onnxscript-wrong-result-successive-clip-rule-ecc268
  onnxsim-wrong-type-fuse-consecutive-reduce-f03e6d onnxoptimizer-wrong-result-fuse-pad-into-pool-59d516
  onnxoptimizer-crash-eliminate-if-with-const-cond-0da76f
  openvino-error-could-not-create-primitive-7ab27a openvino-wrong-result-cast-9381d2 openvino-wrong-result-unique-fcf782
  tvm-error-flatten-object-not-iterable-471033 tvm-wrong-result-transpose-029065 iree-wrong-result-add-a02a9b
`
  .trim()
  .split(/\s+/);

const { values, positionals } = parseArgs({ allowPositionals: true, options: { against: { type: "string" } } });
const findings = positionals.length > 0 ? positionals : SAMPLE.map((name) => here(`../findings/confirmed/${name}`));
const tools = scratch();
const pip = (python, ...args) => execFileSync(python, ["-m", "pip", "install", "--quiet", ...args]);
pip("python3", "--target", join(tools, "pytest"), "pytest");

/** A release from npm has no Python, so it gets what the repro's first line asks for. */
function pythonFor(backend, script) {
  const python = pythonIn(join(tools, backend));
  const found = [pythonIn(findInstall(backend) ?? tools), python].find(existsSync);
  if (found) return found;
  execFileSync("python3", ["-m", "venv", join(tools, backend, "venv")]);
  const asked = /pip install (.*)/.exec(readFileSync(script, "utf8"))[1];
  pip(python, ...asked.replace(/==\S+/, `==${backend.split("@")[1]}`).split(" "));
  return python;
}

const installed = new Set();

function install(backend) {
  if (!installed.has(backend)) equifuzz(["backends", "install", backend]);
  installed.add(backend);
}

function trial(path, backend) {
  install(backend);
  const [script, [{ status }]] = [join(path, "repro.py"), equifuzz(["replay", path, "--backend", backend])];
  const run = spawnSync(pythonFor(backend, script), ["-m", "pytest", "-p", "no:cacheprovider", script], {
    env: { ...process.env, PYTHONPATH: join(tools, "pytest") },
  });
  const pytest = ["passes", "fails"][run.status] ?? "breaks";
  // Where the case now fails in another way, either answer may be right.
  const due = { failing: "fails", fixed: "passes" }[status];
  return { backend, status, pytest, isRight: due && pytest === due };
}

const trials = findings.flatMap((folder) => {
  const { backend } = JSON.parse(readFileSync(join(folder, "finding.json"), "utf8"));
  const family = backend.split("@")[0];
  const other = values.against ?? (OTHER_RELEASES[family] && `${family}@${OTHER_RELEASES[family]}`);
  install(backend);
  const [{ path }] = equifuzz(["minimize", folder, "--out", mkdtempSync(join(tools, "out-"))]);
  const { nodes } = JSON.parse(readFileSync(join(path, "finding.json"), "utf8"));
  const lines = readFileSync(join(path, "repro.py"), "utf8").trim().split("\n");
  const own = [backend, other].filter(Boolean).map((release) => trial(path, release));
  const cells = own.map((each) => `${each.backend}: ${each.status}, pytest ${each.pytest}`);
  console.log(`${basename(folder)}: ${nodes} nodes, ${lines.length} lines; ${cells.join("; ")}`);
  return own;
});

for (const status of ["failing", "fixed"]) {
  const own = trials.filter((each) => each.status === status);
  console.log(`${status}: pytest agrees in ${own.filter(({ isRight }) => isRight).length} of ${own.length}`);
}
process.exitCode = Number(trials.some(({ isRight }) => isRight === false));
