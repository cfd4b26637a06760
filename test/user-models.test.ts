import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary, toJsonString } from "@bufbuild/protobuf";
import { toText } from "@bufbuild/protobuf/txtpb";
import { ModelProtoSchema } from "onnx-buf";
import { describe, expect, test } from "vitest";
import { type FeedOptions, loadCases } from "../src/cases/feed.js";
import { generateCase } from "../src/generators/case.js";
import { EVERYTHING } from "../src/generators/space.js";
import { elementTypesOf } from "../src/graph/element-types.js";
import type { Graph, Node, Port } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel, withMoreOutputs } from "../src/onnx/encode.js";
import { analyze } from "../src/oracles/envelopes.js";
import { judge } from "../src/oracles/judge.js";
import { shapeRuleOf } from "../src/oracles/outline-rules.js";
import { hasInvalidBranch, outline } from "../src/oracles/outline.js";
import { signatureOf } from "../src/graph/signature.js";
import { Call } from "../src/ops/operator.js";
import { middleOf } from "../src/tensor/envelope.js";
import { elementsOf, filledTensor, type Tensor } from "../src/tensor/tensor.js";
import { launch, scratch } from "./support/cli.js";
import { caseOf, node, vector } from "./support/models.js";
import { add, external, file, floats, model, npy, port } from "./support/protos.js";

function load(content: string | Uint8Array, options: FeedOptions = {}) {
  const notes: string[] = [];
  const cases = loadCases(file("m.onnx", content), { ...options, note: (line) => notes.push(line) });
  return { ...cases[0].subject, sets: cases.map(({ subject }) => subject.inputs), notes: notes.join("\n") };
}

/** What a backend gets of a graph that was edited. */
const reencoded = (bytes: Uint8Array) =>
  fromBinary(ModelProtoSchema, Uint8Array.from(encodeModel({ ...decodeModel(bytes) })));
const op = (opType: string, input: string[], output: string, more: object = {}) => ({
  opType,
  input,
  output: [output],
  ...more,
});
const neg = [op("Neg", ["x"], "y")];
const typed = (name: string, elemType: number) => ({
  name,
  type: { value: { case: "tensorType", value: { elemType } } },
});
const weights = { name: "w", dataType: 1, dims: [2n], floatData: [1, 2] };
const branch = (name: string, nodes: object[], output: object[] = [{ name: "b" }]) => ({
  name,
  type: 5,
  g: { name, node: nodes, output },
});
const withElse = (...args: [object[], object[]?]) =>
  model({
    initializer: [{ name: "c", dataType: 9, int32Data: [1] }],
    node: [
      op("If", ["c"], "y", {
        attribute: [branch("then_branch", [op("Neg", ["x"], "b")]), branch("else_branch", ...args)],
      }),
    ],
  });
const alpha = { name: "alpha", type: 1, f: 1 };
const body = {
  domain: "own",
  name: "F",
  input: ["a"],
  output: ["b"],
  node: [op("Neg", ["a"], "b")],
  opsetImport: [{ version: 17n }],
};

test.each<[Uint8Array, RegExp]>([
  [
    model({ node: [op("Neg", ["x"], "t", { name: "n" }), op("Neg", ["t"], "y", { name: "n" })] }),
    /two nodes have the name n/,
  ],
  [model({ node: [op("Elu", ["x"], "y", { attribute: [alpha, alpha] })] }), /two attributes of Elu/],
  [model({ node: [op("Elu", ["x"], "y", { attribute: [{ ...alpha, i: 1n }] })] }), /holds a value of another type/],
  // The element type, a number, is tagged as a string.
  [
    Buffer.from(
      Buffer.from(model({ node: neg }))
        .toString("latin1")
        .replace("\x08\x01\x12", "\x0a\x01\x12"),
      "latin1",
    ),
    /damaged/,
  ],
  [model({ node: neg, output: [typed("y", 0)] }), /y has no element type/],
  [model({ node: neg, output: [typed("y", 10)] }), /declares y as float16, but computes float32/],
  [
    model({ node: add, input: [port("x", 2), port("w", 3)], initializer: [weights] }),
    /its initializer is float32\[2\]/,
  ],
  [model({ node: [op("Upsample", ["x", "w"], "y")], initializer: [weights] }), /opset 10 removed it/],
  [withElse([op("Not", ["c"], "b")]), /float32 in one branch and bool in the other/],
  [withElse([op("Add", ["x", "c"], "b")]), /B can't be bool/],
  [withElse([op("Neg", ["x"], "b")], [{ name: "x" }]), /not a value of its own/],
  [withElse([op("Not", ["c"], "x")], [{ name: "x" }]), /defined in a subgraph and around it/],
  [model({ node: [op("F", ["x", "x"], "y", { domain: "own" })] }, { functions: [body] }), /too many inputs/],
  [model({ node: [op("F", ["x"], "y", { domain: "own" })] }, { functions: [body, body] }), /two functions/],
  [model({ node: add, initializer: [{ name: "w", dataType: 10, int32Data: [70_000] }] }), /out of its type's range/],
])("an invalid model is refused: %#", (bytes, complaint) => expect(() => load(bytes)).toThrow(complaint));

describe("re-encoding keeps", () => {
  const most = 2n ** 63n - 1n;

  test("an int64 Constant that a double can't hold", () => {
    const attribute = [{ name: "value_ints", type: 7, ints: [most, most - 2n] }];
    const graph = decodeModel(model({ node: [op("Constant", [], "y", { attribute })], output: [typed("y", 7)] }));
    const again = decodeModel(encodeModel({ ...graph }));
    expect(elementsOf(middleOf(analyze(again, new Map()).envelopes.get("y")!))).toEqual([most, most - 2n]);
  });

  test("a domain's version, and attributes of every kind", () => {
    const attribute = [
      { name: "big", type: 7, ints: [most - 2n] },
      { name: "blob", type: 3, s: Uint8Array.of(0xff, 0xfe, 0) },
      { name: "none", type: 8 },
      { name: "whole", type: 1, f: 2 },
      { name: "words", type: 4, t: { dataType: 8, stringData: [Uint8Array.of(65)] } },
    ];
    const opsetImport = [{ version: 17n }, { domain: "a.b", version: 4n }];
    const bytes = model({ node: [op("C.d", ["x"], "y", { domain: "a.b", attribute })] }, { opsetImport });
    const [before, after] = [fromBinary(ModelProtoSchema, bytes), reencoded(bytes)];
    after.graph!.node[0].attribute.sort((a, b) => a.name.localeCompare(b.name));
    expect(after.graph!.node).toEqual(before.graph!.node);
    expect(after.opsetImport).toMatchObject(opsetImport);
  });

  test("a subgraph's port without a type", () =>
    expect(reencoded(withElse([op("Abs", ["x"], "b")])).graph!.node[0].attribute[1].g!.output[0].type).toBeUndefined());

  test("the whole file, when only outputs are added", () => {
    const graph = decodeModel(model({ node: [op("Neg", ["x"], "t", { name: "first" }), op("Neg", ["t"], "y")] }));
    const wider = fromBinary(
      ModelProtoSchema,
      encodeModel(withMoreOutputs(graph, [{ name: "t", dtype: "float32" }])),
    ).graph!;
    expect([wider.node[0].name, ...wider.output.map(({ name }) => name)]).toEqual(["first", "y", "t"]);
  });
});

describe("an ordinary model is taken", () => {
  const chain = [op("Neg", ["x"], "t"), op("Neg", ["t"], "y")];

  test.each<[object, RegExp]>([
    [{ output: [{ name: "y" }] }, /no type for the output y/],
    [{ output: [port("y", 5)] }, /declares y: float32\[5\], but computes float32\[2\]/],
    [{ valueInfo: [port("t", 2, 1)] }, /declares t: float32\[2,1\]/],
    [{ valueInfo: [typed("t", 0)] }, /a value_info has no element type/],
    [{ node: chain.toReversed() }, /out of order/],
  ])("with a note, and the backend gets it mended: %#", (change, note) => {
    const { model: graph, notes } = load(model({ node: chain, ...change }));
    expect(notes).toMatch(note);
    const sent = fromBinary(ModelProtoSchema, encodeModel(graph)).graph;
    expect(sent).toMatchObject({ node: chain, output: [port("y", 2)], valueInfo: [] });
  });

  test("with sparse tensors, by flat indices or by coordinates", () => {
    const values = { ...weights, floatData: [5, 7] };
    for (const [dims, int64Data] of [
      [[2n], [1n, 4n]],
      [
        [2n, 2n],
        [0n, 1n, 2n, 0n],
      ],
    ]) {
      const sparse = { values, indices: { dataType: 7, dims, int64Data }, dims: [3n, 2n] };
      const constant = op("Constant", [], "w", {
        attribute: [{ name: "sparse_value", type: 11, sparseTensor: sparse }],
      });
      for (const graph of [{ node: add, sparseInitializer: [sparse] }, { node: [constant, ...add] }]) {
        const { model: own, inputs } = load(model({ ...graph, output: [port("y", 3, 2)] }));
        expect([...analyze(own, inputs).envelopes.get("w")!.lo]).toEqual([0, 5, 0, 0, 7, 0]);
      }
    }
  });

  test("from the Hugging Face cache, whose links lead no further than its blobs", () => {
    const cached = (data: string) => {
      const root = scratch();
      const folder = join(root, "snapshots/main/onnx");
      for (const path of [folder, join(root, "blobs"), join(root, "other/blobs")]) mkdirSync(path, { recursive: true });
      symlinkSync(file("blobs/1", external("w.bin"), root), join(folder, "model.onnx"));
      symlinkSync(file(data, floats(9, 1, 2), root), join(folder, "w.bin"));
      return loadCases(join(folder, "model.onnx"))[0].subject.model.constants.get("w")!;
    };
    expect(elementsOf(cached("blobs/2"))).toEqual([1, 2]);
    for (const data of ["secret", "other/blobs/2"]) expect(() => cached(data)).toThrow(/links outside/);
  });

  test("as JSON or as text, and other forms are named", () => {
    const bytes = model({ node: add, initializer: [weights] });
    const proto = fromBinary(ModelProtoSchema, bytes);
    const texts = [
      toJsonString(ModelProtoSchema, proto, { useProtoFieldName: true }),
      `# note\n${toText(ModelProtoSchema, proto)}`,
    ];
    for (const content of texts.flatMap((text) => [
      text,
      Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le"),
    ]))
      expect([...encodeModel(load(content).model)]).toEqual([...bytes]);
    expect(() => load("<\n ir_version: 8\n>\ng (float x) => (float y) {}")).toThrow(/textual syntax/);
    expect(() => load("\x14\0\0\0ORTM\0\0")).toThrow(/\.ort format/);
    expect(() => load('{"hidden_size": 3}')).toThrow(/JSON form.*hidden_size/);
  });
});

test("a shape that is declared behind an operator without an envelope binds a backend only if it holds as written", async () => {
  const subject = load(model({ node: [op("Unknown", ["x"], "y", { domain: "own" })] }));
  const verdictOn = async (...sizes: number[]) => {
    const outcomes = sizes.map(
      (size) => ({ kind: "ran", outputs: new Map([["y", filledTensor("float32", [size], 1)]]) }) as const,
    );
    return (await judge(subject, { configs: ["plain", "optimized"], run: () => Promise.resolve(outcomes) })).verdict;
  };
  expect([await verdictOn(3, 3), await verdictOn(2, 3)]).toEqual(["inconclusive", "wrong-type"]);
});

test("a flag that is neither 0 nor 1 is undefined", () => {
  const { model: graph, inputs } = load(
    model({ node: [op("ReduceSum", ["x"], "y", { attribute: [{ name: "keepdims", type: 2, i: 2n }] })] }),
  );
  expect(analyze(graph, inputs).gaps).toMatchObject([{ kind: "undefined" }]);
});

test("a .npy file of another type is cast where that changes no value, and float64 is rounded", () => {
  const fed = (elemType: number, descr: string, data: ArrayBufferView) => {
    const bytes = model({
      node: [op("Identity", ["x"], "y")],
      input: [typed("x", elemType)],
      output: [typed("y", elemType)],
    });
    const { inputs, notes } = load(bytes, { inputs: [file("x.npy", npy(descr, "2,", new Uint8Array(data.buffer)))] });
    return [...elementsOf(inputs.get("x")!), notes];
  };
  expect(fed(7, "<i4", Int32Array.of(-1, 2))).toEqual([-1n, 2n, expect.stringMatching(/changes no value/)]);
  expect(fed(1, "<f8", Float64Array.of(0.1, NaN))).toEqual([Math.fround(0.1), NaN, expect.stringMatching(/rounded/)]);
  expect(() => fed(1, "<f8", Float64Array.of(0, 1e300))).toThrow(/holds the float64 1e\+300/);
  expect(() => fed(6, "<i8", BigInt64Array.of(0n, 2n ** 31n))).toThrow(/2147483648/);
  expect(() => fed(7, "<f4", Float32Array.of(0, 0.5))).toThrow(/0\.5/);
  expect(() => fed(11, "<i8", BigInt64Array.of(0n, 2n ** 53n + 1n))).toThrow(/9007199254740993/);
});

describe("drawn inputs", () => {
  function drawnFor(inputs: Port[], nodes: Node[], constants: Record<string, Tensor> = {}, dims = {}) {
    const outputs = [{ name: "y", dtype: "float32" } as const];
    const graph: Graph = { opset: 17, inputs, outputs, nodes, constants: new Map(Object.entries(constants)) };
    const { sets } = load(encodeModel(graph), { dims });
    for (const set of sets) expect(analyze(graph, set).gaps).toEqual([]);
    return { sets, shapes: sets.map((set) => [...set.values()].map(({ shape }) => shape.join("x")).join(" ")) };
  }
  const real = (name: string, ...shape: (string | number)[]): Port => ({ name, dtype: "float32", shape });

  test("index whole tables, and mask only the ends of sequences", () => {
    const ports = ["ids", "kinds", "attention_mask"].map((name): Port => ({
      name,
      dtype: "int64",
      shape: ["batch", "tokens"],
    }));
    const nodes = [
      node("Gather", ["words", "ids"], "a"),
      node("Gather", ["pair", "kinds"], "b"),
      node("Add", ["a", "b"], "y"),
    ];
    const { sets, shapes } = drawnFor(ports, nodes, {
      words: filledTensor("float32", [9000], 1),
      pair: vector("float32", 1, 2),
    });
    expect(shapes).toEqual(["2x11 2x11 2x11", "1x1 1x1 1x1"]);
    expect(elementsOf(sets[0].get("ids")!).some((id) => id > 8000)).toBe(true);
    expect(elementsOf(sets[0].get("attention_mask")!).join("")).toMatch(/^1{12,}0+$/);
  });

  test.each([
    ["past + 1", ["1x1 1x5 1x6", "1x1 1x1 1x2"]],
    ["past + new", ["1x11 1x5 1x16", "1x1 1x1 1x2"]],
    ["all", ["1x11 1x5 1x16", "1x1 1x1 1x2"]],
  ])("keep a cache's total, named %s, the sum of its parts", (total, shapes) => {
    const ports = [real("x", "batch", "new"), real("cache", "batch", "past"), real("bias", "batch", total)];
    const nodes = [node("Concat", ["cache", "x"], "t", { axis: 1 }), node("Concat", ["t", "bias"], "y", { axis: 0 })];
    expect(drawnFor(ports, nodes).shapes).toEqual(shapes);
  });

  test("leave out the least sizes where the model doesn't take them, and say so where it takes none", () => {
    const [image, conv] = [[real("x", "n", "c", "h", "w")], [node("Conv", ["x", "k"], "y")]];
    const k = filledTensor("float32", [1, 3, 3, 3], 1);
    expect(drawnFor(image, conv, { k }, { n: 1 }).shapes).toEqual(["1x3x64x96"]);
    expect(() => drawnFor(image, conv, { k }, { c: 2 })).toThrow(/channels don't match.*--dim/);
  });
});

describe("without bounding a graph", () => {
  test("its element types and shape rules agree with its envelopes", () => {
    let ruled = 0;
    for (let index = 0; index < 80; index++) {
      const ops = index % 8 === 0 ? ["LSTM", "GRU", "com.microsoft.MatMulNBits", "Conv", "MaxPool"] : undefined;
      const support = { ...EVERYTHING, domains: ["com.microsoft"] };
      const { graph, inputs } = generateCase("outline", index, { nodes: ops ? 3 : 8, ops, support }).recipe;
      const [{ envelopes }, dtypes] = [analyze(graph, inputs), elementTypesOf(graph)];
      for (const each of graph.nodes) {
        const [result, rule] = [envelopes.get(each.outputs[0]), shapeRuleOf(each)];
        if (result && dtypes.get(each.outputs[0])) expect(dtypes.get(each.outputs[0])).toBe(result.dtype);
        if (!rule) continue;
        const call = new Call(
          each,
          signatureOf(each.op, graph.opset)!,
          each.inputs.map((name) => envelopes.get(name)!),
          () => [],
        );
        for (const [at, name] of each.outputs.entries())
          if (name) expect([each.op, rule(call, at)]).toEqual([each.op, envelopes.get(name)!.shape]);
        ruled++;
      }
    }
    expect(ruled).toBeGreaterThan(250);
  });

  test("a large tensor keeps its shape through a sequence", () => {
    const nodes = [node("SplitToSequence", ["x"], "s"), node("SequenceAt", ["s", "i"], "y")];
    const constants = new Map([
      ["x", filledTensor("float32", [2, 5000], 1)],
      ["i", filledTensor("int64", [], 1)],
    ]);
    const { types } = outline({ opset: 17, inputs: [], outputs: [], nodes, constants }, new Map());
    expect([types.get("s"), types.get("y")?.shape]).toEqual([undefined, [1, 5000]]);
  });

  test("a branch that isn't taken is seen not to fit its operands", () => {
    const isInvalid = (attribute: object[]) => {
      const { model: graph, inputs } = load(withElse([op("Concat", ["x"], "b", { attribute })]));
      return hasInvalidBranch(graph, inputs);
    };
    expect([0n, 3n].map((i) => isInvalid([{ name: "axis", type: 2, i }]))).toEqual([false, true]);
  });

  test("the shapes of tensors at the limit are known", () => {
    const nodes = [
      node("ConstantOfShape", ["s"], "a"),
      node("MatMul", ["a", "a"], "b"),
      node("Shape", ["b"], "c"),
      node("Reshape", ["b", "c"], "y"),
    ];
    const graph: Graph = {
      opset: 17,
      inputs: [],
      outputs: [],
      nodes,
      constants: new Map([["s", vector("int64", 2, 8192, 8192)]]),
    };
    expect(outline(graph, new Map()).types.get("y")).toEqual({ dtype: "float32", shape: [2, 8192, 8192] });
  });
});

test("a small file of many huge tensors is refused within 2 GB of address space", async () => {
  const copies = Array.from({ length: 40 }, (_, at) => node("Expand", ["x", "size"], `t${at}`));
  const { model } = caseOf([copies[0]], { x: vector("float32", 1) }, { size: vector("int64", 1) });
  const sum = node(
    "Sum",
    copies.map(({ outputs }) => outputs[0]),
    "y",
  );
  const path = join(scratch(), "many.onnx");
  const constants = new Map([["size", vector("int64", 2 ** 25)]]);
  writeFileSync(
    path,
    encodeModel({ ...model, nodes: [...copies, sum], constants, outputs: [{ name: "y", dtype: "float32" }] }),
  );
  const command = ["--data=2147483648", process.execPath, "dist/cli/main.js", "check", path];
  expect(await launch("prlimit", command).done).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("past the budget"),
  });
});
