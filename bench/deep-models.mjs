// Verdicts on real models, and faulty fusions spliced into one. Exits with 1 if a verdict is wrong or a MiniLM costs too much.
// Usage: deep-models.mjs [table | splices] [PATTERN], where the regular expression picks rows by name.
// It needs curl and GNU time, and for the table a $PYTHON with onnxruntime, onnx and onnx_ir.
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { caseFiles, readModel } from "../dist/onnx/case-folder.js";
import { writeFolder } from "../dist/onnx/files.js";
import { Rng } from "../dist/tensor/rng.js";
import { tensorOf } from "../dist/tensor/tensor.js";
import { MAIN, scratch } from "./cli.mjs";
import { model } from "./deep/models.mjs";
import { spliced, SPLICES } from "./deep/splices.mjs";

const MINILM_LIMITS = { seconds: 20, megabytes: 1500 };
const HIDDEN = [1, 16, 384];

const [part, pattern = ""] = process.argv.slice(2);
const isPicked = (name) => new RegExp(pattern).test(name);
const folder = scratch();

/** The time is ours and the backend's together. The peak is that of the larger of the two processes. */
function measured(args) {
  const command = ["-f", "%U %S %M", process.execPath, MAIN, ...args, "--json"];
  const { status, stdout, stderr } = spawnSync("time", command, { encoding: "utf8", maxBuffer: 2 ** 28 });
  const [user, system, kilobytes] = stderr.trim().split("\n").at(-1).split(" ").map(Number);
  const complaint = /^equifuzz: .*/m.exec(stderr)?.[0];
  return { status, complaint, ...JSON.parse(stdout || "{}"), seconds: user + system, megabytes: kilobytes / 1024 };
}

function row(name, isRight, outcome, { seconds, megabytes }) {
  if (!isRight) process.exitCode = 1;
  console.log(
    `${isRight ? "right" : "WRONG"} ${name.padEnd(36)} ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB: ${outcome}`,
  );
}

const miniLm = readModel(model("minilm"));
/** The results of the 13 layer normalizations. */
const hiddenStates = miniLm.nodes
  .filter(({ inputs }) => inputs[1]?.endsWith("LayerNorm.bias"))
  .map(({ outputs }) => outputs[0]);

function saved(graphs) {
  const rng = new Rng("deep");
  const tokens = (value) => tensorOf("int64", HIDDEN.slice(0, 2), Array.from({ length: HIDDEN[1] }, value));
  const inputs = new Map([
    ["input_ids", tokens(() => rng.between(1000, 20_000))],
    ["attention_mask", tokens(() => 1)],
    ["token_type_ids", tokens(() => 0)],
  ]);
  rmSync(join(folder, "case"), { recursive: true, force: true });
  writeFolder(join(folder, "case"), caseFiles({ ...graphs, inputs }), false);
  return join(folder, "case");
}

const withSplice = (pass, depth) => saved({ model: spliced(miniLm, hiddenStates[depth], HIDDEN, SPLICES[pass]) });

const product = miniLm.nodes.find(({ op, outputs }) => op === "MatMul" && /layer\.3.*output\/dense/.test(outputs[0]));

function withTransposedWeight() {
  const { shape, data } = miniLm.constants.get(product.inputs[1]);
  const [side] = shape;
  const transposed = tensorOf(
    "float32",
    shape,
    data.map((_, at) => data[(at % side) * side + Math.floor(at / side)]),
  );
  return saved({
    model: miniLm,
    equivalent: { ...miniLm, constants: new Map(miniLm.constants).set(product.inputs[1], transposed) },
  });
}

const isJudged = ({ status, verdict }) => status === 0 && ["ok", "precision"].includes(verdict);
const isProved = ({ verdict, judgedBy }) => verdict === "wrong-result" && judgedBy === "envelope";

const TABLE = [
  ["MiniLM", () => [model("minilm")], isJudged],
  ["MiniLM with a faulty fusion", () => [withSplice("SkipLayerNormFusion", 6)], isProved],
  [
    "MiniLM against a transposed weight",
    () => [withTransposedWeight()],
    ({ status, complaint }) => status === 2 && complaint.includes(`first part at MatMul (${product.outputs[0]})`),
  ],
  ["MiniLM with 4-bit weights", () => [model("minilm-4-bit")], isJudged],
  // Where its products saturate, that must be named.
  ["MiniLM int8", () => [model("minilm-int8")], (result) => isJudged(result) || result.byDesign !== undefined],
  ["MiniLM with fused operators", () => [model("minilm-fused")], isJudged],
  [
    "MiniLM against its float16 form",
    () => [saved({ model: miniLm }), "--equivalent", model("minilm-float16")],
    (result) => isJudged(result) && result.agreement.within === "rounding",
  ],
  ["Piper", () => [model("piper")], ({ status }) => status === 0],
  ["Kokoro", () => [model("kokoro")], ({ status }) => status === 0],
];

for (const [name, argsOf, isRight] of part === "splices" ? [] : TABLE.filter(([each]) => isPicked(each))) {
  const result = measured(["check", ...argsOf()]);
  const { verdict, tightNodes = 0, complaint, message = "", seconds, megabytes } = result;
  // The float16 row judges two different models, and has no limit.
  const isCheap =
    !name.startsWith("MiniLM") ||
    name.includes("float16") ||
    (seconds < MINILM_LIMITS.seconds && megabytes < MINILM_LIMITS.megabytes);
  row(
    name,
    isRight(result) && isCheap,
    complaint ?? `${verdict}, ${(100 * tightNodes).toFixed(1)}% of nodes tight. ${message}`,
    result,
  );
}

for (const pass of part === "table" ? [] : Object.keys(SPLICES)) {
  for (const depth of [0, 1, 2, 4, 5, 6, 7, 9, 10, 11].filter((each) => isPicked(`${pass} at ${each}`))) {
    const out = join(folder, "findings");
    const result = measured(["minimize", withSplice(pass, depth), "--out", out]);
    const finding = result.path && JSON.parse(readFileSync(join(result.path, "finding.json"), "utf8"));
    const isRight =
      finding && isProved(finding) && finding.nodes <= SPLICES[pass].nodes && finding.blame.passes[0]?.startsWith(pass);
    const outcome = finding
      ? `${finding.verdict} by ${finding.judgedBy}, ${finding.nodes} nodes, ${finding.blame.passes.join()}`
      : "no finding";
    row(`${pass} at ${depth}`, isRight, result.complaint ?? outcome, result);
    rmSync(out, { recursive: true, force: true });
  }
}
