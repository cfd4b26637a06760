// The verdict of each backend on six real models, as a table. Exits with 1 if a cell is a wrong result, or has no verdict.
// Usage: deep-backends.mjs [PATTERN], where the regular expression picks cells by "MODEL on BACKEND".
// It needs curl, the backends below, and once a $PYTHON with torch, transformers, onnx and onnxscript.
import { spawnSync } from "node:child_process";
import { MAIN } from "./cli.mjs";
import { model } from "./deep/models.mjs";

const BACKENDS = [
  "ort",
  "openvino@2026.5.1",
  "onnxslim@0.1.99",
  "onnxscript@0.7.2",
  "onnxsim@0.8.1",
  "onnxoptimizer@0.4.2",
  "tvm@0.27.0.post1",
  "iree@3.14.0",
];
/** With the sizes of their symbolic dimensions. */
const MODELS = {
  whisper: [],
  resnet: [],
  minilm: ["batch_size=1", "sequence_length=8"],
  vit: [],
  piper: ["batch_size=1", "phonemes=4"],
  gpt2: [],
};
const CELL_SECONDS = Number(process.env.CELL_SECONDS ?? 900);
const FLAGS = ["--timeout", `${CELL_SECONDS}s`, "--memory", "12000", "--json"];

function cellOf(name, backend) {
  const dims = MODELS[name].flatMap((dim) => ["--dim", dim]);
  const args = [MAIN, "check", model(name), "--backend", backend, ...dims, ...FLAGS];
  const start = Date.now();
  const run = spawnSync(process.execPath, args, { encoding: "utf8", maxBuffer: 2 ** 28, timeout: 1000 * CELL_SECONDS });
  const { verdict, tightNodes, message } = JSON.parse(run.stdout || "{}");
  const share = tightNodes === undefined ? "" : ` ${(100 * tightNodes).toFixed(0)}%`;
  const cell = verdict ? `\`${verdict}\`${share}` : run.error ? "out of time" : "no verdict";
  const said = (verdict ? (message ?? "") : run.stderr.trim().split("\n").at(-1)).slice(0, 300);
  console.error(`${name} on ${backend}: ${cell}, ${((Date.now() - start) / 1000).toFixed(0)} s. ${said}`);
  if (!verdict || verdict.startsWith("wrong")) process.exitCode = 1;
  return cell;
}

const pattern = new RegExp(process.argv[2] ?? "");
const names = Object.keys(MODELS);
const columns = names.map((name) =>
  BACKENDS.map((backend) => (pattern.test(`${name} on ${backend}`) ? cellOf(name, backend) : "")),
);
const rows = BACKENDS.map((backend, at) => [backend, ...columns.map((cells) => cells[at])]);
for (const row of [["", ...names], ["", ...names].fill("---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
