// The limit: ONNX Runtime compiling and running a campaign's models, and nothing else. Prints the CPU time of every fourth block.
// Usage: bare.mjs CAMPAIGN_FOLDER FIRST_INDEX
import { createRequire } from "node:module";
import { readState } from "../dist/campaign/state.js";
import { generateCase } from "../dist/generators/case.js";
import { encodeModel } from "../dist/onnx/encode.js";

const [BLOCK, STRIDE] = [100, 400];
process.env.ORT_DISABLE_TELEMETRY = "1";
delete globalThis.Float16Array;
const ort = createRequire(import.meta.url)("../vendor/onnxruntime-node");
const { plan, position } = readState(process.argv[2]);

function prepared(index) {
  const { model, equivalent, inputs } = generateCase(plan.seed, index, plan).subject;
  const feed = ({ name }) => [
    name,
    new ort.Tensor(inputs.get(name).dtype, inputs.get(name).data, inputs.get(name).shape),
  ];
  return [model, equivalent].map((graph) => ({
    bytes: encodeModel(graph),
    feeds: Object.fromEntries(graph.inputs.map(feed)),
  }));
}

async function compileAndRun({ bytes, feeds }, graphOptimizationLevel) {
  const session = await ort.InferenceSession.create(bytes, {
    graphOptimizationLevel,
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    logSeverityLevel: 4,
  });
  await session.run(feeds).finally(() => session.release());
}

for (let first = Number(process.argv[3]); first < position; first += STRIDE) {
  const models = Array.from({ length: BLOCK }, (_, at) => prepared(first + at)).flat();
  console.log(JSON.stringify({ next: first + STRIDE }));
  const start = process.cpuUsage();
  for (const model of models)
    for (const level of ["disabled", "all"]) await compileAndRun(model, level).catch(() => {});
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify({ next: first + STRIDE, cases: BLOCK, seconds: (user + system) / 1e6 }));
}
