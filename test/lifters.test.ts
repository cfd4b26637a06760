// What the lifters print. test/integration/programs.test.ts runs it.
import { expect, test } from "vitest";
import { withLastingError } from "../src/executor/lifting.js";
import { generateCase } from "../src/generators/case.js";
import { withDataSets } from "../src/generators/data-sets.js";
import { DRAWINGS } from "../src/generators/drawings/table.js";
import { EVERYTHING } from "../src/generators/space.js";
import { renamed } from "../src/graph/edit.js";
import { type Case, type Graph } from "../src/graph/graph.js";
import { ASPECTS, spelled, type Spelling, spellingsOf } from "../src/graph/spelling.js";
import { lifted, liftsOperator } from "../src/lifters/lift.js";
import { moduleText } from "../src/lifters/program.js";
import { LANGUAGES } from "../src/lifters/table.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { OPERATORS } from "../src/ops/table.js";
import { analyze } from "../src/oracles/envelopes.js";
import { boundsOf } from "../src/oracles/judge.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { filledTensor, type Tensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, spelledCase, vector } from "./support/models.js";

const { torch, jax } = LANGUAGES;
const [x, w] = [vector("float32", 1, 2, 3), vector("float32", 4, 5, 6)];
const two = tensorOf("float32", [], [2]);

function programOf(subject: Case, language = torch) {
  const program = lifted(subject, language);
  if (program.kind !== "lifted") throw new Error(program.message);
  return program;
}

const linesOf = (subject: Case, language = torch) =>
  programOf(subject, language).body.split("def program")[1].split("\n    ").slice(1);

test("a graph reads as a person would write it, in both languages", () => {
  const subject = caseOf([node("Mul", ["x", "c"], "t"), node("Softmax", ["t"], "y")], { x }, { c: two });
  expect(linesOf(subject)).toEqual(["t0 = x0 * 2.0", "y0 = F.softmax(t0, 0)", "return y0"]);
  expect(linesOf(subject, jax)).toEqual(["t0 = x0 * 2.0", "y0 = jax.nn.softmax(t0, 0)", "return y0"]);
});

test("at least 120 operators are lifted to PyTorch, and 100 to JAX", () => {
  const [toTorch, toJax] = [torch, jax].map((own) => [...OPERATORS.keys()].filter((op) => liftsOperator(own, op)));
  expect([toTorch.length >= 120, toJax.length >= 100]).toEqual([true, true]);
  expect([torch, jax].flatMap(({ rows }) => Object.keys(rows)).filter((op) => !OPERATORS.has(op))).toEqual([]);
});

test("sizes are Python integers, so that a compiler sees its own symbols", () => {
  const nodes = [
    node("Shape", ["x"], "s", { end: 1 }),
    node("Concat", ["s", "rest"], "shape", { axis: 0 }),
    node("Reshape", ["x", "shape"], "y"),
  ];
  const subject = caseOf(nodes, { x: filledTensor("float32", [2, 3, 4], 1) }, { rest: vector("int64", -1) });
  const earlier = [new Map([["x", filledTensor("float32", [5, 3, 4], 1)]])];
  expect(linesOf({ ...subject, earlier })).toEqual(["y0 = x0.reshape([x0.shape[0], -1])", "return y0"]);
});

const sum = caseOf([node("Add", ["x", "w"], "y")], { x, w });

test.each<[Spelling, string[]]>([
  [{ way: "second" }, ["y0 = torch.add(x0, x1)", "return y0"]],
  [{ memory: "operand" }, ["x0 += x1"]],
  [{ memory: "operand", way: "third" }, ["x0.add_(x1)"]],
  [{ memory: "argument", write: "out" }, ["torch.add(x0, x1, out=b0)"]],
  [{ memory: "input", write: "assignment" }, ["x0[...] = x0 + x1"]],
  [{ graphBreak: "before" }, ["torch._dynamo.graph_break()", "y0 = x0 + x1", "return y0"]],
])("the spelling %j", (y, lines) => expect(linesOf(spelledCase(sum, { y }))).toEqual(lines));

test("a cast may be left to promotion, but only beside a tensor that has the type", () => {
  const [nodes, way] = [[node("Cast", ["n"], "t", { to: 1 }), node("Mul", ["x", "t"], "y")], { way: "fifth" } as const];
  const promoted = (own: Tensor) =>
    linesOf(spelledCase(caseOf(nodes, { x: own, n: vector("int32", 1, 2, 3) }), { t: way }));
  expect([promoted(x)[0], promoted(two)[0]]).toEqual(["y0 = x0 * x1", "t0 = x1.to(torch.float32)"]);
});

test("a result in an input's memory is read from there, and the other inputs must stay as they were", () =>
  expect(programOf(spelledCase(sum, { y: { memory: "operand" } })).caller).toContain("return [x0], [None, x1]"));

test.each<[string, Case]>([
  ["a value that is read later", caseOf([node("Neg", ["x"], "t"), node("Mul", ["t", "x"], "y")], { x })],
  [
    "a value whose view is read later",
    caseOf([node("Transpose", ["x"], "v"), node("Neg", ["x"], "t"), node("Mul", ["t", "v"], "y")], { x }),
  ],
  ["a constant", caseOf([node("Neg", ["c"], "t"), node("Mul", ["t", "x"], "y")], { x }, { c: w })],
  [
    "an expanded view",
    caseOf(
      [node("Expand", ["x", "s"], "v"), node("Neg", ["v"], "t"), node("Abs", ["t"], "y")],
      { x },
      { s: vector("int64", 2, 3) },
    ),
  ],
])("nothing overwrites %s", (_, subject) =>
  expect(linesOf(spelledCase(subject, { t: { memory: "operand" } }))).toEqual(linesOf(subject)),
);

test("an operand that overlaps the target is read before the write", () => {
  const square = filledTensor("float32", [2, 2], 1);
  const subject = caseOf([node("Transpose", ["x"], "v"), node("Add", ["x", "v"], "y")], { x: square });
  expect(linesOf(spelledCase(subject, { y: { memory: "operand" } })).at(-1)).toBe("x0.copy_(x0 + t0)");
});

test("or it is copied first, if the spelling asks for the operator's own method", () => {
  const square = filledTensor("float32", [2, 2], 1);
  const subject = caseOf([node("Transpose", ["x"], "v"), node("Add", ["x", "v"], "y")], { x: square });
  const lines = linesOf(spelledCase(subject, { y: { memory: "operand", write: "unshared" } }));
  expect(lines.slice(1)).toEqual(["t0 = t0.clone()", "x0 += t0"]);
});

test("one function does two nodes, unless an operand of the first has been overwritten since", () => {
  const nodes = [node("Mul", ["w", "c"], "t"), node("Neg", ["w"], "n"), node("Add", ["n", "t"], "y")];
  const [subject, y] = [caseOf(nodes, { w }, { c: two }), { way: "fifth" } as const];
  expect(linesOf(spelledCase(subject, { y })).at(-2)).toBe("y0 = torch.add(t1, x0, alpha=2.0)");
  expect(linesOf(spelledCase(subject, { y, n: { memory: "operand" } })).at(-2)).toBe("y0 = x0 + t0");
});

test("a tensor that is put together again with one part replaced is an assignment", () => {
  const bounds = { a: vector("int64", 0), b: vector("int64", 1), c: vector("int64", 2) };
  const nodes = [
    node("Slice", ["x", "a", "b"], "head"),
    node("Slice", ["x", "a", "c"], "moved"),
    node("Concat", ["head", "moved"], "y", { axis: 0 }),
  ];
  const subject = spelledCase(caseOf(nodes, { x }, bounds), { y: { memory: "operand" } });
  expect(linesOf(subject)).toEqual(["t1 = x0[0:2]", "x0[1:3] = t1.clone()"]);
});

test("a passing that the data doesn't allow is left out", () => {
  const subject = spelledCase(sum, { x: { passing: "expanded" }, w: { passing: "shared" } });
  expect(moduleText(programOf(subject))).toBe(moduleText(programOf(sum)));
});

test("JAX traces a Python float, so that can't give a range its length", () => {
  const [start, limit] = [0, 6].map((value) => tensorOf("float32", [], [value]));
  const subject = spelledCase(caseOf([node("Range", ["a", "b", "c"], "y")], { b: limit }, { a: start, c: two }), {
    b: { passing: "number" },
  });
  expect([linesOf(subject)[0], linesOf(subject, jax)[0]]).toEqual([
    "y0 = torch.arange(0.0, x0, 2.0, dtype=torch.float32)",
    "y0 = jnp.arange(0.0, 6.0, 2.0, dtype=jnp.float32)",
  ]);
});

test("a model's names never reach the program, and its equation stays a string", () => {
  const name = 'y"\nimport os';
  const text = moduleText(programOf(caseOf([node("Einsum", [name], "z", { equation: "i->i" })], { [name]: x })));
  expect([text.includes("import os"), text.includes('torch.einsum("i->i", x0)')]).toEqual([false, true]);
});

test("a node without a row is refused by name", () =>
  expect(lifted(caseOf([node("Neg", ["x"], "t"), node("NonZero", ["t"], "y")], { x }), jax)).toMatchObject({
    kind: "unsupported",
    message: "equifuzz can't lift NonZero to JAX",
    node: "y",
  }));

test("spellings are stored in the model, and follow a value that is renamed", () => {
  const { model } = spelledCase(sum, { y: { memory: "input" }, x: { passing: "strided" }, gone: { way: "third" } });
  const stored = decodeModel(encodeModel(renamed(model, (name) => `${name}1`)));
  expect(Object.fromEntries(spellingsOf(stored))).toEqual({ x1: { passing: "strided" }, y1: { memory: "input" } });
});

test("spellings that equifuzz doesn't know are refused, as the case would be another without them", () => {
  const model = spelled(sum.model, "y", { memory: "elsewhere" as never });
  expect(() => decodeModel(encodeModel(model))).toThrow(/equifuzz.spellings is damaged, or was written by a newer/);
});

const space = { nodes: 10, support: { ...EVERYTHING, isLifted: true, drawings: { updates: 0.5 } } };

test("drawn cases have every spelling, and are valid", () => {
  const used = new Set<string>();
  for (const index of range(160)) {
    const { subject } = withDataSets(new Rng(`${index}`), generateCase("spelled", index, space), space);
    const model = decodeModel(encodeModel(subject.model));
    for (const set of [subject.inputs, ...(subject.earlier ?? [])]) expect(boundsOf(model, set).gaps).toEqual([]);
    for (const spelling of spellingsOf(model).values())
      for (const entry of Object.entries(spelling)) used.add(entry.join());
  }
  const all = Object.entries(ASPECTS).flatMap(([aspect, values]) => values.map((value) => [aspect, value].join()));
  expect(all.filter((entry) => !used.has(entry))).toEqual([]);
});

test("a program that has raised an error has failed for its later calls too", () => {
  const [ran, error] = [
    { kind: "ran", outputs: new Map() },
    { kind: "error", message: "once" },
  ] as const;
  expect(withLastingError({ ...ran, earlier: [ran, error, ran] })).toEqual({ ...error, earlier: [ran, error, error] });
});

test("a backend without a language gets no spellings", () => {
  const plain = { nodes: 10, support: EVERYTHING };
  const cases = range(20).map((at) => withDataSets(new Rng(`${at}`), generateCase("plain", at, plain), plain).subject);
  expect(cases.filter(({ model }) => model.spellings)).toEqual([]);
});

const HAS: Record<keyof typeof DRAWINGS, (graph: Graph, subject: Case) => boolean> = {
  updates: (_, subject) => /^ {4}x\d(\.\w+_\(|\[.*\] = | [-+*]= )/m.test(moduleText(programOf(subject))),
  tallRows: ({ inputs }) => Number(inputs[0].shape![0]) > 16_384,
  highRanks: ({ inputs }) => inputs[0].shape!.length > 6,
  vectorRows: ({ inputs }) => inputs[0].shape!.some((side) => Number(side) >= 16),
  computedSlices: (_, subject) => moduleText(programOf(subject, jax)).includes("dynamic_slice"),
};

test.each(Object.entries(DRAWINGS))("the drawing %s mostly has what it is for", (name, draw) => {
  const narrow = { nodes: 10, support: { ...EVERYTHING, opsets: [13, 21] as const, innerDtypes: [] } };
  const hits = range(12).filter((seed) => {
    const drawn = draw(new Rng(`${seed}`), narrow);
    const subject = drawn && { model: drawn.graph, inputs: drawn.inputs };
    expect(subject ? analyze(subject.model, subject.inputs).gaps : []).toEqual([]);
    return (
      subject &&
      lifted(subject, name === "updates" ? torch : jax).kind === "lifted" &&
      HAS[name as keyof typeof HAS](subject.model, subject)
    );
  });
  expect(hits.length).toBeGreaterThan(5);
});
