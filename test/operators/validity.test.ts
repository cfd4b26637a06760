// The shrinker cuts axes down and keeps what evaluates. A rule that broadcasts too freely would let it make invalid nodes.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Backend } from "../../src/executor/backend.js";
import type { FedGraph } from "../../src/generators/graph.js";
import { portOf } from "../../src/graph/graph.js";
import { runsSubgraph } from "../../src/ops/kin.js";
import { DRAWN_OPS } from "../../src/ops/table.js";
import { analyze } from "../../src/oracles/envelopes.js";
import { jobOf } from "../../src/oracles/runner.js";
import { InputError } from "../../src/tensor/input-error.js";
import { resized } from "../../src/tensor/resized.js";
import { plainNodes } from "./draws.js";

let ort: Backend;
beforeAll(async () => void (ort = await Backend.open({ backend: "ort" })));
afterAll(() => ort.close());

/** The node with one operand of another shape, wherever our rule still takes it. */
function* reshapings({ graph, inputs }: FedGraph) {
  for (const [name, tensor] of [...inputs, ...graph.constants]) {
    const cut = tensor.shape.flatMap((side, axis) => (side > 1 ? [tensor.shape.with(axis, 1)] : []));
    const grown =
      tensor.shape.length === 0
        ? [[7]]
        : tensor.shape.flatMap((side, axis) => (side === 1 ? [tensor.shape.with(axis, 7)] : []));
    for (const shape of [...cut, ...grown]) {
      const other = resized(tensor.shape.length === 0 ? { ...tensor, shape: [1] } : tensor, shape);
      const fed = inputs.has(name) ? new Map(inputs).set(name, other) : inputs;
      const model = {
        ...graph,
        inputs: [...fed].map(([own, value]) => portOf(own, value)),
        constants: inputs.has(name) ? graph.constants : new Map(graph.constants).set(name, other),
      };
      try {
        const { envelopes, gaps } = analyze(model, fed);
        const outputs = graph.outputs.flatMap((port) =>
          gaps.length === 0 ? portOf(port.name, envelopes.get(port.name)!) : [],
        );
        if (outputs.length > 0)
          yield {
            what: `operand ${graph.nodes.at(-1)!.inputs.indexOf(name)} [${tensor.shape.join()}] as [${shape.join()}]`,
            model: { ...model, outputs },
            inputs: fed,
          };
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
      }
    }
  }
}

/** Its own bug: a Pad that crops an axis to nothing has an empty result in any mode, which it gives in one only. */
const CROPPED_TO_NOTHING = /Pad: invalid mode: \d with zero effective input extent/;

// The shrinker declares a subgraph's ports anew, and this test doesn't.
test.each(DRAWN_OPS.filter((op) => !runsSubgraph(op)))(
  "%s takes no operand's shape that ONNX Runtime rejects",
  async (op) => {
    const outcomesOf = (cases) => ort.run(cases.map((each) => ({ ...jobOf(each), config: "disabled", runs: 1 })));
    const rejected = [];
    for (const drawn of plainNodes(op).filter(({ graph }) => graph.nodes.length === 1)) {
      const cases = [...reshapings(drawn)];
      if (cases.length === 0 || (await outcomesOf([{ model: drawn.graph, inputs: drawn.inputs }]))[0].kind !== "ran")
        continue;
      for (const [at, outcome] of (await outcomesOf(cases)).entries())
        if ((outcome.kind === "error" && !CROPPED_TO_NOTHING.test(outcome.message)) || outcome.kind === "crash")
          rejected.push(`${cases[at].what}: ${outcome.message}`);
    }
    expect(rejected).toEqual([]);
  },
);
