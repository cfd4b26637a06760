import { expect, test } from "vitest";
import type { Backend } from "../src/executor/backend.js";
import { refusalsOf } from "../src/executor/probe/operator.js";
import { Prober } from "../src/executor/probe/prober.js";
import { plainProbe, probesFor, refusedOpsOf } from "../src/generators/probes.js";
import { EVERYTHING, type Support } from "../src/generators/space.js";
import type { Graph } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import type { Job, Outcome } from "../src/oracles/runner.js";

const SUPPORT: Support = { ...EVERYTHING, opsets: [13, 21], dtypes: ["float32", "float16", "int64"], innerDtypes: [] };

function proberOf(answer: (graph: Graph, job: Job) => Outcome["kind"]): Prober {
  const run = ([job]: Job[]) => Promise.resolve([{ kind: answer(decodeModel(job.model), job) }]);
  const backend = { greeting: { configs: ["O0"], refusesTraits: true }, timeoutSeconds: 5, run };
  return new Prober(backend as unknown as Backend, plainProbe(13));
}

const refusals = (op: string, refuses: (graph: Graph) => boolean): Promise<string[]> =>
  refusalsOf(
    proberOf((graph) => (refuses(graph) ? "unsupported" : "ran")),
    probesFor(op, SUPPORT),
  ).then(Object.keys);

test("an operator of which most draws are refused loses those traits, and none of its types", async () => {
  const refused = await refusals("Resize", ({ nodes, inputs }) => {
    const { mode } = nodes.find(({ op }) => op === "Resize")!.attrs;
    return mode === "linear" || inputs[0].shape.length === 2;
  });
  expect(refused.filter((key) => key.startsWith("Resize@19")).sort()).toEqual([
    "Resize@19/mode=linear",
    "Resize@19/rank 2",
  ]);
});

test("a type or a version is refused by itself", async () => {
  const ofType = await refusals("Add", ({ outputs }) => outputs[0].dtype === "float16");
  expect(ofType.sort()).toEqual(["Add@13:float16", "Add@14:float16"]);
  expect(await refusals("Relu", ({ opset }) => opset < 14)).toEqual([
    "Relu@13:float32",
    "Relu@13:float16",
    "Relu@13:float64",
  ]);
  expect(refusedOpsOf({ ...SUPPORT, refused: ofType })).not.toContain("Add");
  expect(refusedOpsOf({ ...SUPPORT, refused: await refusals("Add", () => true) })).toContain("Add");
});

test("a slow first compilation is no hang", async () => {
  let isWarm = false;
  const prober = proberOf(({ nodes }, { timeoutSeconds }) => {
    isWarm ||= timeoutSeconds! > 10;
    return !isWarm ? "hang" : nodes[0].op === "Abs" ? "unsupported" : "ran";
  });
  expect(Object.keys(await refusalsOf(prober, probesFor("Abs", SUPPORT)))).toContain("Abs@13:float32");
  expect(prober.deadly.size).toBe(0);
});

test("an operator that hangs is left in the table, and a backend that always hangs ends the probe", async () => {
  const prober = proberOf(({ nodes }) => (nodes[0].op === "Abs" ? "hang" : "ran"));
  expect(await refusalsOf(prober, probesFor("Abs", SUPPORT))).toEqual({});
  expect([[...prober.deadly], prober.hasGivenUp]).toEqual([["Abs"], false]);
  const stuck = proberOf(() => "hang");
  await stuck.warmUp();
  expect(stuck.hasGivenUp).toBe(true);
});
