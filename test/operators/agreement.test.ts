// An operator's rule is also the emulator's, so it needs a second opinion: ONNX Runtime's kernel.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Backend } from "../../src/executor/backend.js";
import { supportOf } from "../../src/executor/support.js";
import type { FedGraph } from "../../src/generators/graph.js";
import { type Support } from "../../src/generators/space.js";
import { typeNameOf } from "../../src/graph/domain.js";
import { allNodes } from "../../src/graph/graph.js";
import { graphText } from "../../src/graph/text.js";
import { encodeModel } from "../../src/onnx/encode.js";
import { DRAWN_OPS, OPERATORS } from "../../src/ops/table.js";
import { witnessOf, witnessText } from "../../src/oracles/compare.js";
import { emulate } from "../../src/oracles/emulate.js";
import { analyze } from "../../src/oracles/envelopes.js";
import type { Outcome, Runner } from "../../src/oracles/runner.js";
import { middleOf } from "../../src/tensor/envelope.js";
import { sameType, typeText } from "../../src/tensor/tensor.js";
import { rowsDefinedIn } from "../support/tables.js";
import { nodeOf, operandsOf, plainNodes, variedNodes } from "./draws.js";
import { BUGS, NO_KERNEL } from "./ort-bugs.js";
import { writtenNodes } from "./undrawn.js";

let ort: Backend;
let support: Support;
beforeAll(async () => void (support = await supportOf((ort = await Backend.open({ backend: "ort" })))));
afterAll(() => ort.close());

function faultOf({ graph, inputs }: FedGraph, outcome: Outcome): string | undefined {
  if (outcome.kind !== "ran") return `${outcome.kind}: ${outcome.message}`;
  const { envelopes } = analyze(graph, inputs, { profile: (ort as Runner).profile });
  for (const { name } of graph.outputs) {
    const [actual, envelope] = [outcome.outputs.get(name)!, envelopes.get(name)!];
    if (!sameType(actual, envelope)) return `wrong-type: ${typeText(actual)} for ${typeText(envelope)}`;
    const witness = witnessOf(name, actual, envelope);
    if (witness) return `wrong-result: ${witnessText(witness)}`;
  }
  return undefined;
}

const isListed = (drawn: FedGraph, fault: string): boolean =>
  allNodes(drawn.graph).some((node) =>
    BUGS.some((bug) => bug.ops.test(node.op) && bug.when({ ...node, operands: operandsOf(drawn, node), fault })),
  );

const ROWS = [...OPERATORS.keys()];

test("every operator that is defined is tried here", async () =>
  expect(ROWS.map(typeNameOf).sort()).toEqual(
    await rowsDefinedIn("src/ops", (value) => "evaluate" in value || "body" in value),
  ));

describe.each(ROWS)("%s", (op) => {
  const isDrawn = DRAWN_OPS.includes(op);

  test("concrete results lie inside the envelope, rounded after every node or never", () => {
    const nodes = isDrawn ? plainNodes(op) : writtenNodes(op);
    expect(nodes.filter((drawn) => nodeOf(drawn, op)).length).toBeGreaterThan(2);
    for (const [at, { graph, inputs }] of nodes.entries()) {
      const [{ envelopes }, values] = [analyze(graph, inputs), emulate(graph, inputs, () => at % 2 === 0)];
      for (const { name } of graph.outputs)
        expect(witnessOf(name, middleOf(values.get(name)!), envelopes.get(name)!)).toBeUndefined();
    }
  });

  test("ONNX Runtime's kernel agrees, except in listed bugs", async () => {
    // It has Swish at opset 24 alone.
    const taken: Support = op === "Swish" ? { ...support, opsets: [24, 24], refused: [] } : support;
    const nodes = isDrawn ? variedNodes(op, taken) : writtenNodes(op);
    const outcomes = await ort.run(
      nodes.map(({ graph, inputs }) => ({ model: encodeModel(graph), inputs, config: "disabled", runs: 1 })),
    );
    const judged = nodes.flatMap((drawn, at) =>
      outcomes[at].kind === "unsupported" ? [] : [{ drawn, fault: faultOf(drawn, outcomes[at]) }],
    );
    const unlisted = judged.filter(({ drawn, fault }) => fault && !isListed(drawn, fault));
    expect(unlisted.map(({ drawn, fault }) => `${fault}\n${graphText(drawn.graph, drawn.inputs)}`)).toEqual([]);
    if (NO_KERNEL.includes(op)) expect(judged).toEqual([]);
    else expect(judged.filter(({ fault }) => !fault).length).toBeGreaterThan(2);
  });
});
