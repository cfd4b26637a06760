// The limit: ONNX Runtime compiling and running cases through the same binding, and nothing else. They are a campaign's
// own, or drawn ones in their place. Prints the CPU time of every fourth block.
// Usage: bare.mjs CAMPAIGN_FOLDER FIRST_INDEX own|drawn
import { Cases } from "../dist/campaign/cases.js";
import { Guide } from "../dist/campaign/guide.js";
import { readState } from "../dist/campaign/state.js";
import ort from "../dist/executor/backends/ort-module.js";
import { dataSetsOf, inputsOf } from "../dist/graph/graph.js";
import { encodeModel } from "../dist/onnx/encode.js";

const [BLOCK, STRIDE] = [25, 100];
const [folder, firstIndex, kind] = process.argv.slice(2);
const state = readState(folder);
const [source, guide] = [new Cases(state.plan), new Guide(folder, state)];

function prepared(index) {
  const choice = kind === "own" ? guide.schedule.from(index, state.position)[0].choice : undefined;
  const { subject, runs, options } = source.at(index, choice, guide.parentOf);
  const dataSets = subject.earlier ? dataSetsOf(subject) : [subject.inputs, subject.inputs];
  return runs
    .filter(({ side }) => subject[side])
    .map(({ side, config }) => ({
      bytes: encodeModel(subject[side]),
      config,
      options: { ...options, ...ort.configOptions[config] },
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

for (let first = Number(firstIndex); first + BLOCK <= state.position; first += STRIDE) {
  const jobs = Array.from({ length: BLOCK }, (_, at) => prepared(first + at)).flat();
  console.log(JSON.stringify({ next: first + STRIDE }));
  const start = process.cpuUsage();
  for (const job of jobs) await compileAndRun(job).catch(() => {});
  const { user, system } = process.cpuUsage(start);
  console.log(JSON.stringify({ next: first + STRIDE, cases: BLOCK, seconds: (user + system) / 1e6 }));
}
