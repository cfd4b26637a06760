import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Backend } from "../src/executor/backend.js";
import { supportOf } from "../src/executor/support.js";
import { generateCase } from "../src/generators/case.js";
import { EVERYTHING, type Support } from "../src/generators/space.js";
import { DRAWN_OPS } from "../src/ops/table.js";
import { witnessOf } from "../src/oracles/compare.js";
import { emulate } from "../src/oracles/emulate.js";
import { analyze } from "../src/oracles/envelopes.js";
import { judge } from "../src/oracles/judge.js";
import { middleOf } from "../src/tensor/envelope.js";

let ort: Backend;
let support: Support;
beforeAll(async () => void (support = await supportOf((ort = await Backend.open({ backend: "ort" })))));
afterAll(() => ort.close());

test("at least 130 operators are generated", () => expect(DRAWN_OPS.length).toBeGreaterThanOrEqual(130));

describe.each(DRAWN_OPS)("%s", (op) => {
  test("concrete results lie inside the envelope, rounded after every node or never", () => {
    const inside = fc.property(fc.nat(), fc.boolean(), (index, rounds) => {
      const { graph, inputs } = generateCase(op, index, { nodes: 2, ops: [op], support: EVERYTHING }).recipe;
      const [{ envelopes }, values] = [analyze(graph, inputs), emulate(graph, inputs, () => rounds)];
      for (const { name } of graph.outputs)
        expect(witnessOf(name, middleOf(values.get(name)!), envelopes.get(name)!)).toBeUndefined();
    });
    fc.assert(inside, { seed: 1, numRuns: 12 });
  });

  // The emulator shares the operator's rule, so that rule needs a second opinion. ONNX Runtime errs on a few edges.
  test("ONNX Runtime's kernel agrees with tight envelopes", async () => {
    // It has Swish at opset 24 alone.
    const taken: Support = op === "Swish" ? { ...support, opsets: [24, 24], refused: [] } : support;
    const verdicts = [];
    for (let index = 0; index < 10; index++) {
      const { graph, inputs } = generateCase(op, index, { nodes: 1, ops: [op], support: taken }).recipe;
      const { verdict, tight } = await judge({ model: graph, inputs }, ort, { configs: ["disabled"] });
      if (verdict !== "unsupported") verdicts.push(verdict === "ok" && tight > 0.5);
    }
    expect(verdicts.length).toBeGreaterThan(2);
    expect(verdicts.filter(Boolean).length).toBeGreaterThanOrEqual(0.6 * verdicts.length);
  });
});
