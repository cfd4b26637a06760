// The judge of a backend that gives a model, on results that are written by the test.
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Backend, withBackend } from "../src/executor/backend.js";
import { type Case, type Graph, inputsOf, type Port } from "../src/graph/graph.js";
import { encodeModel } from "../src/onnx/encode.js";
import { examine } from "../src/oracles/examine.js";
import { judge } from "../src/oracles/judge.js";
import { outcomeAfter } from "../src/oracles/optimized/outcome.js";
import { type Runner, UNOPTIMIZED } from "../src/oracles/runner.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { scratch } from "./support/cli.js";
import { caseOf, node, vector } from "./support/models.js";
import { model as proto, port } from "./support/protos.js";

let ort: Backend;
let executions = 0;
beforeAll(async () => void (ort = await Backend.open({ backend: "ort" })));
afterAll(() => ort.close());

const giving = (result: Graph | Uint8Array): Runner => ({
  configs: [UNOPTIMIZED, "default"],
  optimizes: true,
  run: (jobs) =>
    Promise.all(
      jobs.map(({ subject, config, needsValues }) =>
        outcomeAfter(subject!, config === UNOPTIMIZED ? undefined : "nodes" in result ? encodeModel(result) : result, {
          needsValues,
          async execute(graph, inputs) {
            executions++;
            const job = { model: encodeModel(graph), inputs: inputsOf(graph, inputs), config: "disabled", runs: 1 };
            return (await ort.run([job]))[0];
          },
        }),
      ),
    ),
});

async function said(subject: Case, result: Graph | Uint8Array) {
  const { verdict, faults } = await judge(subject, giving(result));
  return [verdict, ...faults.map(({ message }) => message)].join(": ");
}

const x = vector("float32", -1.5, 0.3, 7);
const scaled = (factor: number) => caseOf([node("Mul", ["x", "c"], "y")], { x }, { c: vector("float32", factor) });
const twice = caseOf(
  [node("Mul", ["x", "a"], "t"), node("Mul", ["t", "b"], "y")],
  { x },
  { a: vector("float32", 0.1), b: vector("float32", 0.7) },
);

describe("values", () => {
  test("are judged without a runtime", async () => {
    executions = 0;
    expect(await said(twice, scaled(0.07).model)).toBe("ok");
    expect(await said(twice, scaled(0.07001).model)).toMatch(/^wrong-result: y\[2\] is 0.4900\d*, but must be from/);
    expect(executions).toBe(0);
  });

  test("a folded constant may be rounded, and one that was given may not", async () => {
    const near = 1 + 2 ** -23;
    const original = (constants = {}) =>
      caseOf([node("Identity", ["a"], "y")], {}, { a: vector("float32", 1), ...constants });
    const folded = caseOf([node("Constant", [], "y", { value: vector("float32", near) })], {}).model;
    expect(await said(original(), folded)).toBe("ok");
    expect(await said(original({ b: vector("float32", near) }), folded)).toMatch(/^wrong-result/);
  });

  test("every data set counts", async () => {
    const positive = new Map([["x", vector("float32", 1, 2, 3)]]);
    const { model, inputs } = caseOf([node("Relu", ["x"], "y")], { x });
    const dropped = caseOf([node("Identity", ["x"], "y")], { x }).model;
    expect(await said({ model, inputs: positive }, dropped)).toBe("ok");
    expect(await said({ model, inputs: positive, earlier: [inputs] }, dropped)).toMatch(/^wrong-result/);
  });

  test("a result whose envelopes are blind is not ok", async () => {
    const huge = { h: vector("float32", 1e30) };
    const blind = caseOf([node("Add", ["x", "h"], "t"), node("Sub", ["t", "h"], "y")], { x }, huge);
    expect(await said(scaled(1), blind.model)).toBe("inconclusive");
  });

  test("an output of another type is a wrong type", async () => {
    const subject = caseOf([node("IsNaN", ["x"], "y")], { x });
    expect(await said(subject, caseOf([node("Abs", ["x"], "y")], { x }).model)).toMatch(/^wrong-type/);
  });

  test("an operator without an envelope is run", async () => {
    const scaler = (scale: number): Graph => ({
      ...twice.model,
      nodes: [
        {
          ...node("ai.onnx.ml.Scaler", ["x"], "y", { scale: [scale], offset: [0] }),
          attributeTypes: new Map([
            ["scale", "floats"],
            ["offset", "floats"],
          ]),
        },
      ],
    });
    expect(await said(scaled(2), scaler(2))).toBe("ok");
    expect(await said(scaled(2), scaler(3))).toMatch(/^wrong-result/);
    const { verdict, judgedBy } = await judge({ ...twice, model: scaler(2) }, giving(scaled(3).model));
    expect([verdict, judgedBy]).toEqual(["wrong-result", "tolerance"]);
  });

  test("a pool that only the runtime refuses is valid, and one that means nothing is not", async () => {
    const given = { x: tensorOf("float32", [1, 1, 1], [1]) };
    const fused = (op: string, attrs = {}) => {
      const pad = node("Pad", ["x", "p"], "t");
      const subject = caseOf([pad, node(op, ["t"], "y", { kernel_shape: [1] })], given, {
        p: vector("int64", 0n, 0n, 0n, 0n, 0n, 1n),
      });
      return said(subject, {
        ...subject.model,
        nodes: [node(op, ["x"], "y", { kernel_shape: [1], pads: [0, 1], ...attrs })],
      });
    };
    expect(await fused("AveragePool", { count_include_pad: 1 })).toBe("inconclusive");
    expect(await fused("MaxPool")).toBe(
      "error: the optimized model is invalid: MaxPool (y): a window holds only padding",
    );
  });

  test("a fault of the runtime is not the optimizer's", async () => {
    const runner = giving(twice.model);
    const wrong = new Map([
      ["y", x],
      ["t", x],
    ]);
    const run: Runner["run"] = async (jobs) =>
      jobs[0].needsValues ? [{ kind: "ran", outputs: wrong }] : runner.run(jobs);
    const { verdict, faults } = await examine({ ...twice, equivalent: scaled(0.07).model }, { ...runner, run });
    expect([verdict, faults]).toEqual(["ok", []]);
  });
});

describe("validity", () => {
  const { model } = twice;
  const [input, output] = [model.inputs[0], model.outputs[0]];

  test.each<[string, Partial<Graph>]>([
    ["its nodes are out of order", { nodes: model.nodes.toReversed() }],
    ["reads x, which nothing defines", { inputs: [] }],
    ["it has lost the output y", { outputs: [{ ...output, name: "t" }] }],
    ["its output y has no shape", { outputs: [{ ...output, shape: undefined }] }],
    ["it declares y: float32[4]", { outputs: [{ ...output, shape: [4] }] }],
    ["it needs a new input, z", { inputs: [input, { ...input, name: "z" }] }],
    ["it declares the input x: float32[1]", { inputs: [{ ...input, shape: [1] }] }],
    ["has no such operator", { nodes: [node("Gelu", ["x"], "y")] }],
  ])("%s", async (words, change) => {
    const text = await said(twice, { ...model, ...change });
    expect(text).toMatch(/^error: the optimized model is invalid: /);
    expect(text).toContain(words);
  });

  test("outputs keep their places, and may be joined by more at the end", async () => {
    const [inner, third] = [
      { ...output, name: "t" },
      { ...output, name: "u" },
    ];
    const nodes = [...model.nodes, node("Neg", ["t"], "u")];
    const saidOf = (...outputs: Port[]) =>
      said({ ...twice, model: { ...model, outputs: [output, inner] } }, { ...model, nodes, outputs });
    expect(await saidOf(output, inner, third)).toBe("ok");
    expect(await saidOf(inner, output)).toBe(
      "error: the optimized model is invalid: its output y has moved from place 0 to 1",
    );
    expect(await saidOf(third, output, inner)).toMatch(/^error.*has moved/);
  });

  describe("types that only ONNX knows", () => {
    const subject = caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 1, 2) }, {}, 17);
    const op = (opType: string, reads: string[], result: string) => ({ opType, input: reads, output: [result] });
    const words = { name: "w", dataType: 8, dims: [2n], stringData: ["1", "2"].map((word) => Buffer.from(word)) };
    const complex = { name: "w", dataType: 14, dims: [1n], floatData: [1, 2] };
    const parsed = { ...op("Cast", ["w"], "t"), attribute: [{ name: "to", type: 2, i: 1n }] };
    const sequence = { name: "all", type: { value: { case: "sequenceType", value: { elemType: port("", 2).type } } } };

    test.each([words, complex])("an initializer of type $dataType is valid", async (initializer) =>
      expect(await said(subject, proto({ node: [op("Neg", ["x"], "y")], initializer: [initializer] }))).toBe("ok"),
    );

    test.each([
      ["Neg", /^ok/],
      ["Abs", /^wrong-result/],
    ])("%s of strings is judged by a run, which leaves an added sequence out", async (last, verdict) => {
      const nodes = [parsed, op(last, ["t"], "y"), op("SequenceConstruct", ["x"], "all")];
      const result = proto({ node: nodes, initializer: [words], output: [port("y", 2), sequence] });
      expect(await said(subject, result)).toMatch(verdict);
    });

    test("an output that was a tensor must stay one", async () => {
      const result = proto({ node: [op("SequenceConstruct", ["x"], "y")], output: [{ ...sequence, name: "y" }] });
      expect(await said(subject, result)).toMatch(/^error.*its output y has another type/);
    });
  });

  test("bytes that are no model are invalid", async () =>
    expect(await said(twice, Uint8Array.of(1, 2, 3))).toMatch(/^error: the optimized model is invalid/));

  test("a result is invalid even if nothing can run the original", async () =>
    expect(
      await said({ ...twice, model: { ...model, nodes: [node("nobody.Has", ["x"], "y")] } }, new Uint8Array()),
    ).toMatch(/^error/));

  test("an unused input may go", async () => {
    const inputs = new Map([...twice.inputs, ["unused", x]]);
    expect(await said({ model: { ...model, inputs: [input, { ...input, name: "unused" }] }, inputs }, model)).toBe(
      "ok",
    );
  });
});

test("a JavaScript function is an optimizer, which may decline or fail", async () => {
  const path = join(scratch(), "optimizer.mjs");
  writeFileSync(
    path,
    `import { decodeModel } from ${JSON.stringify(resolve("dist/onnx/decode.js"))};
     export default function (bytes) {
       const [{ op }] = decodeModel(bytes).nodes;
       if (op === "Neg") throw Object.assign(new Error("no"), { code: "UNSUPPORTED" });
       return op === "Abs" ? undefined : bytes;
     }`,
  );
  const verdicts = await withBackend({ backend: path }, (backend) =>
    Promise.all(["Relu", "Neg", "Abs"].map((op) => judge(caseOf([node(op, ["x"], "y")], { x }), backend))),
  );
  expect(verdicts.map(({ verdict, models }) => `${verdict} ${models}`)).toEqual(["ok 1", "unsupported 1", "error 1"]);
});
