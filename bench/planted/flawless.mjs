// A backend with no faults but the planted ones: it answers with the middle of each envelope.
import { decodeModel } from "../../dist/onnx/decode.js";
import { analyze } from "../../dist/oracles/envelopes.js";
import { middleOf } from "../../dist/tensor/envelope.js";
import { withFaults } from "./sabotage.mjs";

function compile(bytes) {
  const graph = decodeModel(bytes);
  function run(inputs) {
    const { envelopes } = analyze(graph, new Map(Object.entries(inputs)));
    if (!graph.outputs.every(({ name }) => envelopes.has(name)))
      throw Object.assign(new Error("an output has no envelope"), { code: "UNSUPPORTED" });
    return Object.fromEntries(graph.outputs.map(({ name }) => [name, middleOf(envelopes.get(name))]));
  }
  return { run, dispose() {} };
}

export default { ...withFaults({ compile }), probe() {} };
