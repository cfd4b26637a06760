// check and minimize on a real transformer, and how check grows with a model's length. It needs curl and GNU time.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../dist/executor/install/cache.js";
import { portOf } from "../dist/graph/graph.js";
import { caseFiles, readModel } from "../dist/onnx/case-folder.js";
import { writeFolder } from "../dist/onnx/files.js";
import { drawTensor } from "../dist/generators/inputs.js";
import { Rng } from "../dist/tensor/rng.js";
import { tensorOf } from "../dist/tensor/tensor.js";
import { here, MAIN, scratch } from "./cli.mjs";

const folder = scratch();
const rng = new Rng("deep");

/** Time's peak is that of the largest process, so ours and the backend's are each at most that. */
function measured(name, args, env = {}) {
  const run = spawnSync("time", ["-f", "%e %M", process.execPath, MAIN, ...args, "--json"], {
    encoding: "utf8",
    env: { ...process.env, ...env },
  });
  const [seconds, kilobytes] = run.stderr.trim().split("\n").at(-1).split(" ");
  if (!run.stdout) throw new Error(run.stderr);
  const { verdict, tightNodes, nodes, ops } = JSON.parse(run.stdout);
  const outcome = nodes
    ? `${nodes} nodes (${ops.join(", ")})`
    : tightNodes
      ? `${(100 * tightNodes).toFixed(1)}% of nodes judged tightly`
      : "judged whole";
  console.log(`${name.padEnd(28)} ${verdict}, ${outcome}, ${seconds} s, ${(kilobytes / 1024).toFixed(0)} MB`);
}

function saved(name, subject) {
  writeFolder(join(folder, name), caseFiles(subject), false);
  return join(folder, name);
}

function miniLm() {
  const path = join(cacheFolder(), "all-MiniLM-L6-v2.onnx");
  if (!existsSync(path)) {
    mkdirSync(cacheFolder(), { recursive: true });
    const url = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx";
    if (spawnSync("curl", ["-fsSL", "-o", `${path}.part`, url], { stdio: "inherit" }).status !== 0)
      throw new Error(`${url} can't be downloaded`);
    renameSync(`${path}.part`, path);
  }
  const row = (value) => tensorOf("int64", [1, 16], Array.from({ length: 16 }, value));
  const inputs = {
    input_ids: row(() => rng.between(1000, 20_000)),
    attention_mask: row(() => 1),
    token_type_ids: row(() => 0),
  };
  return saved("minilm", { model: readModel(path), inputs: new Map(Object.entries(inputs)) });
}

function chain(length) {
  const [x, w] = [
    [8, 16],
    [16, 16],
  ].map((shape) => drawTensor(rng, "float32", shape, undefined, [-1, 1]));
  const nodes = Array.from({ length }, (_, at) => ({
    op: at % 2 ? "Tanh" : "MatMul",
    inputs: at % 2 ? [`v${at}`] : [`v${at}`, "w"],
    outputs: [`v${at + 1}`],
    attrs: {},
  }));
  const model = {
    opset: 17,
    nodes,
    constants: new Map([["w", w]]),
    inputs: [portOf("v0", x)],
    outputs: [portOf(`v${length}`, x)],
  };
  return saved(`chain${length}`, { model, inputs: new Map([["v0", x]]) });
}

const model = miniLm();
measured("check MiniLM", ["check", model]);
measured("minimize MiniLM, planted", ["minimize", model, "--backend", here("planted/backend.mjs"), "--out", folder], {
  PLANTED: "erf-off-by-a-thousandth",
});
for (const length of [200, 2000, 20_000]) measured(`check a chain of ${length}`, ["check", chain(length)]);
