// The limit: ONNX Runtime making a campaign's compilations and runs through the same binding, and nothing else.
// Prints the CPU time of every fourth block. Usage: bare.mjs CAMPAIGN_FOLDER FIRST_INDEX
import { Cases } from "../dist/campaign/cases.js";
import { optionsAt, runsAt } from "../dist/campaign/conditions.js";
import { readState } from "../dist/campaign/state.js";
import ort from "../dist/executor/backends/ort-module.js";
import { dataSetsOf, inputsOf } from "../dist/graph/graph.js";
import { encodeModel } from "../dist/onnx/encode.js";

const [BLOCK, STRIDE] = [100, 400];
const { plan, position } = readState(process.argv[2]);
const source = new Cases(plan);
const caseAt = (index) => source.at(index);

function prepared(index) {
  const { subject } = caseAt(index);
  const dataSets = subject.earlier ? dataSetsOf(subject) : [subject.inputs, subject.inputs];
  return runsAt(plan, index).map(({ side, config }) => ({
    bytes: encodeModel(subject[side]),
    config,
    options: { ...ort.configOptions[config], ...optionsAt(plan, index) },
    feeds: dataSets.map((inputs) => Object.fromEntries(inputsOf(subject[side], inputs))),
  }));
}

async function compileAndRun({ bytes, config, options, feeds }) {
  const compiled = await ort.compile(bytes, config, { options });
  try {
    for (const inputs of feeds) await compiled.run(inputs);
  } finally {
    await compiled.dispose();
  }
}

for (let first = Number(process.argv[3]); first < position; first += STRIDE) {
  const jobs = Array.from({ length: BLOCK }, (_, at) => prepared(first + at)).flat();
  console.log(JSON.stringify({ next: first + STRIDE }));
  const start = process.cpuUsage();
  for (const job of jobs) await compileAndRun(job).catch(() => {});
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify({ next: first + STRIDE, cases: BLOCK, seconds: (user + system) / 1e6 }));
}
