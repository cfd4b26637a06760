// What makes generated cases worth running, though they would be just as valid without it.
import { expect, test } from "vitest";
import { LargeSketch } from "../src/generators/large/sketch.js";
import { Builder } from "../src/generators/builder.js";
import { generateCase } from "../src/generators/case.js";
import { Drawing } from "../src/generators/graph.js";
import { MUTATIONS } from "../src/generators/patterns/mutate.js";
import { EVERYTHING } from "../src/generators/space.js";
import { analyze } from "../src/oracles/envelopes.js";
import { Rng } from "../src/tensor/rng.js";
import { inversePermutation, range } from "../src/tensor/shape.js";
import { filledTensor, elementsOf } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";

test("a node that would be loose is drawn again, except in a few cases", () => {
  // Left alone, chains of these are soon loose in float16.
  const space = { nodes: 8, ops: ["Exp", "Tan", "Mul", "Sub"], dtypes: ["float16" as const], support: EVERYTHING };
  const loose = range(100).filter((index) => {
    const { graph, inputs } = generateCase("loose", index, space).recipe;
    const { envelopes } = analyze(graph, inputs);
    return graph.outputs.some(({ name }) => tightShare(envelopes.get(name)!) < 0.6);
  });
  expect(loose.length).toBeGreaterThan(0);
  expect(loose.length).toBeLessThan(16);
});

test("generated cases hold near misses of every kind", () => {
  const mutations = MUTATIONS as Record<string, (typeof MUTATIONS)[string]>;
  const originals = { ...MUTATIONS };
  const made = new Map<string, number>();
  for (const [name, mutation] of Object.entries(originals)) {
    mutations[name] = (...args) => {
      const changed = mutation(...args);
      made.set(name, (made.get(name) ?? 0) + 1);
      return changed;
    };
  }
  try {
    for (const seed of range(900))
      new Drawing(new Rng(`near:${seed}`), { nodes: 10, support: EVERYTHING }).addAnyPattern();
    expect([...made.values()].reduce((a, b) => a + b, 0)).toBeGreaterThan(150);
    expect(Object.keys(originals).filter((name) => !made.has(name))).toEqual([]);
    made.clear();
    for (const index of range(40)) generateCase("near", index, { nodes: 10, support: EVERYTHING });
    expect(made.size).toBeGreaterThan(3);
  } finally {
    Object.assign(mutations, originals);
  }
});

test("a near miss may change a parameter in every node of an operator, or change two things", () => {
  const drawn = (pattern: string) =>
    range(1500).flatMap((seed) => {
      const drawing = new Drawing(new Rng(`${seed}`), { nodes: 12, support: EVERYTHING });
      return drawing.addPattern(pattern, true) ? [drawing.sketch.nodes] : [];
    });
  const dropsBoth = drawn("layerNorm").filter(
    (nodes) => nodes.filter(({ attrs }) => attrs.keepdims === 0).length === 2,
  );
  expect(dropsBoth.length).toBeGreaterThan(0);
  const twice = drawn("sigmoidGate").filter(
    (nodes) => nodes.filter(({ op }) => /Identity|Dropout|Reshape|Transpose/.test(op)).length === 2,
  );
  expect(twice.length).toBeGreaterThan(0);
});

test("a near miss reaches the graph", () => {
  const forms = (nearMiss: boolean) =>
    new Set(
      range(100).flatMap((seed) => {
        const drawing = new Drawing(new Rng(`${seed}`), { nodes: 10, support: EVERYTHING });
        return drawing.addPattern("sigmoidGate", nearMiss) ? [drawing.sketch.nodes.map(({ op }) => op).join()] : [];
      }),
    );
  const matching = forms(false);
  expect([...forms(true)].filter((form) => !matching.has(form)).length).toBeGreaterThan(3);
});

test("a type that the backend narrows gets values that fit", () => {
  const greatest = (narrowed: { int64?: "int32" }) => {
    const space = {
      nodes: 2,
      ops: ["Abs"],
      dtypes: ["int64" as const],
      support: { ...EVERYTHING, profile: { narrowed } },
    };
    const tensors = range(30).flatMap((index) => [...generateCase("narrow", index, space).recipe.inputs.values()]);
    return Math.max(...tensors.flatMap(elementsOf).map(Number));
  };
  expect(greatest({})).toBeGreaterThan(2 ** 31);
  expect(greatest({ int64: "int32" })).toBeLessThan(2 ** 31);
});

test("a large case gives up on an operand that it could never keep, before making it", () => {
  const setting = { opset: 20, support: EVERYTHING, dtypes: EVERYTHING.dtypes, features: new Set(["large"] as const) };
  const sketch = new LargeSketch(new Rng("huge"), setting, 2 ** 16);
  const sizeMade = (side: number) => sketch.attempt(() => filledTensor("int8", [side, side], 1).data.length);
  expect([sizeMade(2 ** 8), sizeMade(2 ** 13)]).toEqual([2 ** 16, undefined]);
});

test("a subgraph isn't given a value that its ports don't declare, even one that would broadcast", () => {
  const scanned = (stateShape: number[]) => {
    const b = new Builder(18, EVERYTHING);
    const ones = (shape: number[]) => b.input(filledTensor("float32", shape, 1));
    const body = b.subgraph([ones([3]), ones([3])], ([state, element]) => [b.op("Add", [state, element])]);
    return b.attempt(() => b.op("Scan", [ones(stateShape), ones([2, 3])], { body, num_scan_inputs: 1 }))?.shape;
  };
  expect([scanned([3]), scanned([2, 3])]).toEqual([[3], undefined]);
});

test("no pool is given both pads and auto_pad", () => {
  const b = new Builder(18, EVERYTHING);
  const x = b.input(filledTensor("float32", [1, 1, 2], 1));
  const pooled = (params: object) => b.attempt(() => b.op("MaxPool", [x], { kernel_shape: [2], ...params }))?.shape;
  const [pads, auto_pad] = [[0, 0], "SAME_UPPER"];
  expect([pooled({ pads }), pooled({ auto_pad }), pooled({ pads, auto_pad })]).toEqual([
    [1, 1, 1],
    [1, 1, 2],
    undefined,
  ]);
});

test("a sequence stays short, however long the side that it is split from", () => {
  const split = (length: number) => {
    const b = new Builder(18, EVERYTHING);
    return b.attempt(() => b.op("SplitToSequence", [b.input(filledTensor("float32", [length], 1))]));
  };
  expect([split(200)?.envelope.items?.length, split(30_000)]).toEqual([200, undefined]);
});

test("the order of a million rows is undone as soon as that of three", () => {
  const rotated = range(2 ** 20).map((at) => (at + 1) % 2 ** 20);
  expect(inversePermutation(rotated).slice(0, 3)).toEqual([2 ** 20 - 1, 0, 1]);
});
