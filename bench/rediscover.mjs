// Runs a campaign from nothing on several releases of ONNX Runtime, and counts which known bugs it finds again.
// Usage: rediscover.mjs [--time 5m | --cases N] [--only RELEASE,...] [--workers N] [--seed S] [--out DIR]
// The releases must be installed.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readStoredCase } from "../dist/onnx/case-folder.js";
import { readFinding } from "../dist/findings/finding.js";
import { OTHER_FACES } from "../dist/findings/store.js";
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
  "div-mul-fusion-after-identity": [
    has("Div", "Mul", "Identity"),
    (finding) => finding.nodes < 6,
    optimized,
    says(/is not a graph input/),
  ],
  "gemm-identity-transpose-square": [
    has("Transpose"),
    optimized,
    (finding) => has("Gemm")(finding) || has("MatMul", "Add")(finding),
    node(({ attrs }) => attrs.perm?.join() === "0,1"),
  ],
  // It may shrink to the RMS norm inside it, whose fusion has the same fault and the same upstream fix.
  "layernorm-fusion-keepdims-zero": [
    has("ReduceMean", "Sqrt", "Div"),
    optimized,
    attribute("keepdims", 0),
    says(/^wrong-/),
  ],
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
  // Sign, Max, Min and Clip share the faulty comparison, and so one id. This is the one that the bug's own case shrinks to.
  "sign-int64-above-int32": [({ id }) => id === "wrong-result-max-2a46da"],
};

const on = (release) => (finding) => finding.backend === `ort@${release}`;
const producer = (model, name) => model.nodes.find(({ outputs }) => outputs.includes(name));
const scalar = (model, name) => model.constants.get(name)?.data[0];

/** Bugs that users reported, in operators and patterns of today's models. Each counts on a release that has it. */
const USER_BUGS = {
  "attention-causal-single-query": [
    on("1.26.0"),
    says(/^wrong-result/),
    node(({ op, attrs, inputs }, model) => {
      const query = model.inputs.find(({ name }) => name === inputs[0]) ?? model.constants.get(inputs[0]);
      return op === "Attention" && attrs.is_causal === 1 && query?.shape.at(-2) === 1 && !inputs[4] && !inputs[6];
    }),
  ],
  "gqa-window-one-too-wide": [
    on("1.23.2"),
    says(/^wrong-result/),
    node(({ op, attrs }) => op === "com.microsoft.GroupQueryAttention" && attrs.local_window_size > 0),
  ],
  "matmulnbits-block-512-zeros": [
    on("1.26.0"),
    says(/^wrong-result/),
    has("com.microsoft.MatMulNBits"),
    attribute("block_size", 512),
  ],
  "qdq-conv-bias-scale": [
    on("1.26.0"),
    optimized,
    says(/^wrong-result/),
    node(({ op, inputs }, model) => {
      if (op !== "Conv" || producer(model, inputs[2])?.op !== "DequantizeLinear") return false;
      const [x, weights, bias] = inputs.map((name) => scalar(model, producer(model, name)?.inputs[1]));
      return Math.abs((x * weights) / bias - 1) > 1e-3;
    }),
  ],
  "qdq-softmax-int8-wraps": [
    on("1.26.0"),
    (finding) => finding.ops.some((op) => op.endsWith("Softmax")),
    dtype("int8"),
    // A row of one element overflows in every release, which is another bug.
    ({ witness }) => witness?.size > witness?.count && Number(witness.actual) < 0 && witness.lo === "127",
  ],
  "two-float16-layernorms-fail-to-load": [
    on("1.26.0"),
    optimized,
    // It shrinks to one norm, and any other reader of its exponent.
    says(/^error .*GetIndexFromName.*InsertedPrecisionFreeCast.*LayerNormFusion/),
    has("Pow"),
  ],
};

/** The other graphs in which a finding's bug has shown. */
function facesOf(path) {
  const folder = join(path, OTHER_FACES);
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

const text = { type: "string" };
const { values } = parseArgs({
  options: {
    time: { ...text, default: "5m" },
    cases: text,
    only: { ...text, default: "1.31.1,1.26.0,1.23.2,1.20.1" },
    workers: text,
    seed: { ...text, default: "rediscover" },
    out: text,
  },
});
const folder = values.out ?? scratch();
const findings = values.only.split(",").flatMap((release) => {
  const backend = `ort@${release}`;
  const summary = equifuzz([
    "fuzz",
    "--backend",
    backend,
    ...(values.cases ? ["--cases", values.cases] : ["--time", values.time]),
    ...(values.workers ? ["--workers", values.workers] : []),
    "--seed",
    values.seed,
    "--out",
    join(folder, backend),
    ...(existsSync(join(folder, backend)) ? ["--resume"] : []),
  ]).at(-1);
  console.log(
    `${backend}: ${summary.cases} cases, ${summary.findings.length} findings, ${Object.keys(summary.coverage.passes.exercised).length} transformers fired`,
  );
  // A graph that wasn't shrunk has many operators besides the guilty one, and would match by chance.
  return summary.findings
    .flatMap(({ path }) => [path, ...facesOf(path)])
    .map((path) => [readFinding(join(path, "finding.json")), readStoredCase(path).model])
    .filter(([finding]) => finding.shrunk);
});

for (const [title, bugs] of Object.entries({ "corpus/ort-bugs": BUGS, "users' reports": USER_BUGS })) {
  const found = Object.entries(bugs).filter(([name, tests]) => {
    const [match] = findings.find(([finding, model]) => tests.every((test) => test(finding, model))) ?? [];
    console.log(`${name.padEnd(40)} ${match ? `${match.backend} ${match.id}, ${match.count} times` : "MISSED"}`);
    return match;
  });
  console.log(`${title}: ${found.length} of ${Object.keys(bugs).length} rediscovered`);
}
