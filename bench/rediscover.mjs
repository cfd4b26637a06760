// Runs a campaign from nothing on three releases of ONNX Runtime, and counts which of the known bugs it finds again.
// Usage: rediscover.mjs [--time 5m] [--workers N] [--seed S] [--out DIR]. The releases must be installed.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readStoredCase } from "../dist/onnx/case-folder.js";
import { readFinding } from "../dist/findings/finding.js";
import { equifuzz, scratch } from "./cli.mjs";

const has =
  (...ops) =>
  (finding) =>
    ops.every((op) => finding.ops.includes(op));
const optimized = (finding) => finding.config === "all";
const dtype = (name) => (_, model) =>
  [...model.inputs, ...model.constants.values()].some((value) => value.dtype === name);
const attribute = (name, value) => (_, model) => model.nodes.some(({ attrs }) => attrs[name] === value);
const says = (pattern) => (finding) =>
  pattern.test(`${finding.verdict} ${finding.message} ${finding.blame.passes.join()}`);
const reduction = (finding) => finding.ops.some((op) => op.startsWith("Reduce"));
const node = (test) => (_, model) => model.nodes.some((each) => test(each, model));
const isOne = (model, name) =>
  model.constants.get(name)?.data.length === 1 && model.constants.get(name).shape.length > 0;

/** By the folders of corpus/ort-bugs: what a shrunk finding of that cause has. */
const BUGS = {
  "averagepool-ceil-include-pad-divisor": [
    has("AveragePool"),
    attribute("ceil_mode", 1),
    attribute("count_include_pad", 1),
    says(/^wrong-result/),
  ],
  "cast-float-int-bool-chain": [
    (finding) => finding.nodes > 1 && finding.ops.every((op) => op.startsWith("Cast")),
    attribute("to", 9),
    says(/^wrong-result/),
  ],
  "dequantize-int8-reshape-no-zero-point": [
    optimized,
    // The bug's own case shrinks to int32 too.
    says(/is 0, but must be -/),
    node(({ op, inputs }) => op === "DequantizeLinear" && inputs.length === 2),
    (finding) => finding.nodes === 2,
    says(/^wrong-result/),
  ],
  "div-mul-fusion-after-identity": [has("Div", "Mul"), optimized, says(/is not a graph input/)],
  "gemm-identity-transpose-square": [
    has("Transpose"),
    optimized,
    (finding) => has("Gemm")(finding) || has("MatMul", "Add")(finding),
    node(({ attrs }) => attrs.perm?.join() === "0,1"),
  ],
  "layernorm-fusion-keepdims-zero": [has("ReduceMean", "Sub", "Sqrt", "Div"), optimized, attribute("keepdims", 0)],
  "matmul-same-transpose-on-both-inputs": [
    has("Transpose"),
    optimized,
    node(({ op, inputs }) => op === "MatMul" && inputs[0] === inputs[1]),
  ],
  "matmul-scale-fusion-drops-rank": [
    has("MatMul"),
    optimized,
    node(({ op, inputs }, model) => /^(Mul|Div)$/.test(op) && inputs.some((name) => isOne(model, name))),
    says(/^wrong-type/),
  ],
  "pad-maxpool-fusion-negative-values": [has("Pad", "MaxPool"), optimized, says(/^wrong-result/)],
  "prelu-infinite-input": [has("PRelu"), says(/is NaN/)],
  "quickgelu-fusion-float64": [has("Sigmoid", "Mul"), optimized, dtype("float64"), says(/QuickGelu/)],
  "reduce-noop-axes-omitted": [
    reduction,
    attribute("noop_with_empty_axes", 1),
    node(({ inputs }) => inputs.length === 1),
  ],
  "reduce-sum-over-empty-negative-axis": [reduction, says(/^wrong-type .*\[(\d+,)*0[,\]]/)],
  "relu-clip-fusion-float64": [has("Relu", "Clip"), says(/Unexpected data type for Clip/)],
  "reshape-fusion-through-shape-input": [has("Reshape"), says(/_new_reshape/)],
  "sign-int64-above-int32": [has("Sign"), dtype("int64"), says(/^wrong-result/)],
};

const text = { type: "string" };
const { values } = parseArgs({
  options: { time: { ...text, default: "5m" }, workers: text, seed: { ...text, default: "rediscover" }, out: text },
});
const folder = values.out ?? scratch();
const findings = ["ort", "ort@1.23.2", "ort@1.20.1"].flatMap((backend) => {
  const workers = values.workers ? ["--workers", values.workers] : [];
  const resume = existsSync(join(folder, backend)) ? ["--resume"] : [];
  const summary = equifuzz([
    "fuzz",
    "--backend",
    backend,
    "--time",
    values.time,
    ...workers,
    "--seed",
    values.seed,
    "--out",
    join(folder, backend),
    ...resume,
  ]).at(-1);
  console.log(
    `${backend}: ${summary.cases} cases, ${summary.findings.length} findings, ${Object.keys(summary.coverage.passes.exercised).length} transformers fired`,
  );
  return summary.findings.map(({ path }) => [readFinding(join(path, "finding.json")), readStoredCase(path).model]);
});

const found = Object.entries(BUGS).filter(([name, tests]) => {
  const [match] = findings.find(([finding, model]) => tests.every((test) => test(finding, model))) ?? [];
  console.log(`${name.padEnd(40)} ${match ? `${match.backend} ${match.id}` : "MISSED"}`);
  return match;
});
console.log(`${found.length} of ${Object.keys(BUGS).length} rediscovered`);
