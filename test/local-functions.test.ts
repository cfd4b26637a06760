import { fromBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { expect, test } from "vitest";
import type { FunctionCall, Graph } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { inlineFunctions } from "../src/edits/functions.js";
import { specimenOf } from "../src/edits/reducer.js";
import { candidatesOf } from "../src/edits/shrink.js";
import { caseOf, node, resultOf, vector } from "./support/models.js";

const outer: FunctionCall = { name: "Outer" };
const layer = (input: string, output: string, alpha: number, within: FunctionCall[]) => [
  { ...node("Mul", [input, "w"], `${output}_`), within },
  { ...node("LeakyRelu", [`${output}_`], output, { alpha }), within },
];
const subject = caseOf(
  [
    ...layer("x", "a", 0.5, [{ name: "Layer", attributes: "passed" }]),
    ...layer("a", "b", 0.25, [outer, { name: "Layer", attributes: "passed" }]),
    { ...node("Elu", ["b"], "c", { alpha: 2 }), within: [outer, { name: "Last", attributes: "defaults" }] },
    node("Add", ["c", "b_"], "y"),
  ],
  { x: vector("float32", -1, 2) },
  { w: vector("float32", 3, 4) },
);
const written = (graph: Graph) => fromBinary(ModelProtoSchema, encodeModel(graph));

test("marked nodes are written as functions, and calls with equal bodies share one", () => {
  const { graph, functions, irVersion } = written(subject.model);
  expect(graph!.node.map(({ opType, output }) => [opType.split("_")[0], ...output])).toEqual([
    ["Layer", "a"],
    ["Outer", "b_", "c"],
    ["Add", "y"],
  ]);
  expect(functions.find(({ name }) => name.startsWith("Last"))).toMatchObject({ attributeProto: [{ f: 2 }] });
  expect(irVersion).toBe(9n);
  const twice = caseOf(
    [0.5, 0.25].flatMap((alpha, at) => layer(`v${at}`, `v${at + 1}`, alpha, [{ name: "L", attributes: "passed" }])),
    { v0: vector("float32", 1), w: vector("float32", 1) },
  );
  expect(written(twice.model).functions).toHaveLength(1);
});

test("a model that is read keeps its functions and its meaning", () => {
  const read = decodeModel(encodeModel(subject.model));
  expect(resultOf({ ...subject, model: read }).lo).toEqual(resultOf(subject).lo);
  expect(written({ ...read }).functions).toHaveLength(written(subject.model).functions.length);
});

test("the shrinker inlines them, all at once or one by one", () => {
  const specimen = specimenOf({ graph: subject.model, inputs: subject.inputs, steps: [] })!;
  const counts = [...candidatesOf(specimen, inlineFunctions)].map(({ graph }) => written(graph).functions.length);
  expect(counts.slice(0, 2)).toEqual([0, 3]);
});
