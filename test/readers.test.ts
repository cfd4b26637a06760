import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { loadCases } from "../src/cases/feed.js";
import { readFinding } from "../src/findings/finding.js";
import { generateCase } from "../src/generators/case.js";
import { EVERYTHING } from "../src/generators/space.js";
import { decodeTensor } from "../src/onnx/decode-tensor.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel, encodeTensor } from "../src/onnx/encode.js";
import { decodeNpy, decodeNpz } from "../src/onnx/numpy.js";
import { boundsOf } from "../src/oracles/judge.js";
import { InputError } from "../src/tensor/input-error.js";
import { elementsOf } from "../src/tensor/tensor.js";
import { fitsPort } from "../src/graph/graph.js";
import { equifuzz, foldersIn, scratch } from "./support/cli.js";
import { caseOf, node, saved, vector } from "./support/models.js";
import { add, external, file, floats, model, npy, port } from "./support/protos.js";

const checked = async (...args: unknown[]) => (await equifuzz(["check", ...args, "--json"])).last;

describe("models as exporters write them", () => {
  const symbolic = file(
    "m.onnx",
    model({
      input: [port("in put/0", "batch", 2)],
      output: [port("__proto__", "batch", 2)],
      node: [{ opType: "Tanh", input: ["in put/0"], output: ["__proto__"] }],
    }),
  );

  test("symbolic dimensions and odd names", () => {
    expect(loadCases(symbolic, { dims: { batch: 3 } })[0].subject.inputs.get("in put/0")!.shape).toEqual([3, 2]);
    expect(() => loadCases(symbolic, { dims: { bacth: 3 } })).toThrow(/no input has a dimension named bacth/);
  });

  test("inputs from .npy and .npz, in any byte and element order", () => {
    const plain = npy("<f4", "2, 2", floats(1, 2, 3, 4));
    const files = [
      file("a.npy", plain),
      file("a.npy", npy(">f4", "2, 2", floats(4, 2, 3, 1).reverse(), "True")),
      file("a.npz", zipSync({ "in put/0.npy": plain })),
      file("a.npz", zipSync({ "arr_0.npy": plain })),
    ];
    for (const path of files)
      expect(elementsOf(loadCases(symbolic, { inputs: [path] })[0].subject.inputs.get("in put/0")!)).toEqual([
        1, 2, 3, 4,
      ]);
  });

  test("a wrong key of an .npz gets the list of the model's inputs", () => {
    const inputs = [file("a.npz", zipSync({ "image.npy": npy("<f4", "2, 2", floats(1, 2, 3, 4)) }))];
    expect(() => loadCases(symbolic, { inputs })).toThrow(/no place for image. Its inputs are .*in put\/0.*float32/);
  });

  test("external data, typed fields, initializers listed as inputs, unsorted nodes and local functions", async () => {
    const folder = scratch();
    file("w.bin", floats(9, 1, 2), folder);
    const weights = { name: "w", dataType: 1, dims: [2n], floatData: [1, 2] };
    const scaled = {
      domain: "own",
      name: "Leaky",
      input: ["a"],
      output: ["b"],
      attribute: ["slope"],
      opsetImport: [{ version: 17n }],
      node: [
        {
          opType: "LeakyRelu",
          input: ["a"],
          output: ["b"],
          attribute: [{ name: "alpha", type: 1, refAttrName: "slope" }],
        },
      ],
    };
    const paths = [
      file("m.onnx", external("w.bin"), folder),
      file("m.onnx", model({ node: add, input: [port("x", 2), port("w", 2)], initializer: [weights] })),
      file(
        "m.onnx",
        model({
          node: [...add, { opType: "Constant", output: ["w"], attribute: [{ name: "value", type: 4, t: weights }] }],
        }),
      ),
      file(
        "m.onnx",
        model(
          {
            node: [
              {
                domain: "own",
                opType: "Leaky",
                input: ["x"],
                output: ["y"],
                attribute: [{ name: "slope", type: 1, f: 3 }],
              },
            ],
          },
          { functions: [scaled] },
        ),
      ),
      symbolic,
    ];
    const { lines, stderr } = await equifuzz(["check", ...paths, "--json"]);
    expect(stderr).not.toContain("equifuzz:");
    expect(lines.map(({ verdict, judgedBy, tight }) => [verdict, judgedBy, tight])).toEqual(
      paths.map(() => ["ok", "envelope", 1]),
    );
  });

  test("an operator without an envelope is named, and agreement between runs is no evidence", async () => {
    const subject = caseOf([node("ai.onnx.ml.Binarizer", ["x"], "y")], { x: vector("float32", 1, 2) });
    expect(await checked(saved(subject))).toMatchObject({
      verdict: "inconclusive",
      judgedBy: "tolerance",
      withoutEnvelope: ["ai.onnx.ml.Binarizer"],
      expected: null,
    });
  });

  test("a chain of 20,000 nodes doesn't overflow the stack", () => {
    const { model: long, inputs } = caseOf(
      Array.from({ length: 20_000 }, (_, at) => node("Neg", [`v${at}`], `v${at + 1}`)),
      { v0: vector("float32", 3) },
    );
    const backwards = decodeModel(encodeModel({ ...long, nodes: long.nodes.toReversed() }));
    expect(boundsOf(backwards, inputs).envelopes.get("v20000")!.lo[0]).toBe(3);
  });
});

test("each bad file gets one line that names it and the cause, and check goes on", async () => {
  const good = model({ node: [{ opType: "Neg", input: ["x"], output: ["y"] }] });
  const linked = scratch();
  symlinkSync(file("w.bin", floats(1, 2, 3)), join(linked, "w.bin"));
  const mismatched = saved(caseOf([node("Neg", ["x"], "y")], { x: vector("float32", 1) }));
  file("test_data_set_0/input_0.pb", encodeTensor("x", vector("int32", 1)), mismatched);
  const bad = [
    [file("m.onnx", ""), "empty"],
    [file("m.onnx", good.subarray(0, 30)), "cut short"],
    [file("m.onnx", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS"],
    [file("m.onnx", model({ node: [...add, { opType: "Neg", input: ["y"], output: ["w"] }] })), "cycle"],
    [file("m.onnx", model({ node: add })), "nothing defines"],
    [file("m.onnx", external("w.bin")), "is missing"],
    [file("m.onnx", external("../w.bin")), "outside the model's folder"],
    [file("m.onnx", external("w.bin"), linked), "outside the model's folder"],
    [file("m.onnx", model({ node: add, input: [port("x", 2), port("w", 3)] })), "don't broadcast"],
    [file("m.onnx", model({ node: add, input: [port("x", 2), port("w", 1e6, 1e6)] })), "past the budget"],
    [mismatched, "holds int32"],
    [join(scratch(), "absent"), "no such file"],
  ];
  const { code, stderr, lines } = await equifuzz([
    "check",
    ...bad.map(([path]) => path),
    file("m.onnx", good),
    "--json",
  ]);
  const complaints = stderr.split("\n").filter((line) => line.startsWith("equifuzz:"));
  expect(
    complaints.map((line, at) => (line.includes(bad[at][0]) && line.includes(bad[at][1]) ? "clear" : line)),
  ).toEqual(bad.map(() => "clear"));
  expect([code, lines.map(({ verdict }) => verdict)]).toEqual([2, ["ok"]]);
});

test("a pickled .npy is refused", () =>
  expect(() => decodeNpy(npy("|O", "1,", Uint8Array.of(0x80)))).toThrow(/pickled/));

describe("damaged files give a result or a clear refusal", () => {
  const damage = fc.record({
    edits: fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 }),
    cut: fc.option(fc.nat(), { freq: 2 }),
  });
  const cases = Array.from(
    { length: 40 },
    (_, index) => generateCase("damage", index, { nodes: 4, support: EVERYTHING }).subject,
  );
  const array = npy("<f4", "2, 1", floats(1, 2));
  const folder = scratch();

  function evaluated(bytes: Uint8Array, at: number) {
    const [graph, { inputs }] = [decodeModel(bytes), cases[at]];
    if (graph.inputs.every((input) => inputs.has(input.name) && fitsPort(input, inputs.get(input.name)!)))
      boundsOf(graph, inputs);
  }

  test.each<[string, Uint8Array[], (bytes: Uint8Array, at: number) => unknown]>([
    [".onnx", cases.map((subject) => encodeModel(subject.model)), evaluated],
    [".pb", [encodeTensor("x", vector("int64", 1, 2))], (bytes) => decodeTensor(bytes)],
    [".npy", [array], decodeNpy],
    [".npz", [zipSync({ "x.npy": array })], decodeNpz],
    [
      "finding.json",
      [readFileSync(join(foldersIn("corpus/formats/1")[0], "finding.json"))],
      (bytes) => readFinding(file("finding.json", bytes, folder)),
    ],
  ])("%s", (_, originals, read) => {
    const outcomes = new Set();
    const isClear = fc.property(fc.nat(originals.length - 1), damage, (at, { edits, cut }) => {
      const bytes = Uint8Array.from(originals[at]);
      for (const [position, byte] of edits) bytes[position % bytes.length] = byte;
      try {
        read(bytes.subarray(0, cut === null ? undefined : cut % bytes.length), at);
        outcomes.add("result");
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        outcomes.add("refusal");
      }
    });
    fc.assert(isClear, { seed: 4, numRuns: Number(process.env.DAMAGE_RUNS ?? 1500) });
    expect(outcomes.size).toBe(2);
  });
});
