import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import * as library from "../src/index.js";
import { decodeModel } from "../src/onnx/decode.js";
import { equifuzz } from "./support/cli.js";

const { check, equivalentPairs, graphs, minimize, openBackend } = library;

test("the exports are those that we promise", () => {
  expect(Object.keys(library).sort()).toEqual([
    "InputError",
    "check",
    "equivalentPairs",
    "graphs",
    "minimize",
    "openBackend",
  ]);
});

test.each([graphs, equivalentPairs])("fast-check shrinks with our reducers", (arbitrary) => {
  const hasNoTan = fc.property(arbitrary({ ops: ["Tan", "Add", "Relu"] }), ({ model }) =>
    decodeModel(model).nodes.every(({ op }) => op !== "Tan"),
  );
  const [smallest] = fc.check(hasNoTan, { seed: 5 }).counterexample!;
  expect(fc.stringify(smallest)).toMatch(/^\ninput \w+: float32\[\] = \[1\]\n\w+ = Tan\(\w+\)\noutput/);
});

test("minimize gives a case that check still faults", async () => {
  const backend = await openBackend();
  onTestFinished(() => backend.close());
  const smallest = await minimize("corpus/ort-bugs/relu-clip-fusion-float64", backend);
  expect(smallest).toMatchObject({ ops: ["Clip", "Relu"], blame: expect.stringContaining("FuseReluClip") });
  expect(await check(smallest!.case, backend)).toMatchObject({ verdict: "error", isFinding: true });
  expect(await minimize("corpus/founding/relu-int32", backend)).toBeUndefined();
});

test("the example JavaScript backend runs", async () => {
  const cases = ["corpus/founding/relu-int32", "corpus/ort-bugs/pad-maxpool-fusion-negative-values"];
  const { lines } = await equifuzz(["check", ...cases, "--backend", "examples/backend.mjs", "--json"]);
  expect(lines.map(({ verdict }) => verdict)).toEqual(["ok", "wrong-result"]);
});
