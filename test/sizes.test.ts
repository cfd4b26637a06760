import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { planSchema } from "../src/campaign/plan.js";
import { isOrdinary } from "../src/findings/ordinary.js";
import { definitions } from "../src/findings/repro-model.js";
import { generateCase } from "../src/generators/case.js";
import { Drawing } from "../src/generators/graph.js";
import { drawLargeTensor } from "../src/generators/large/values.js";
import { EVERYTHING, isLargeAt } from "../src/generators/space.js";
import type { Case } from "../src/graph/graph.js";
import { encodeModel } from "../src/onnx/encode.js";
import { analyze } from "../src/oracles/envelopes.js";
import { caseOf as caseOfRecipe, type Recipe, recipeOf } from "../src/oracles/recipe.js";
import { FORMULAS } from "../src/tensor/formulas.js";
import { leavesOf } from "../src/edits/reducer.js";
import { shrink } from "../src/edits/shrink.js";
import type { DType } from "../src/tensor/dtype.js";
import { isExact } from "../src/tensor/envelope.js";
import { Rng } from "../src/tensor/rng.js";
import { isLong, range, type Shape, sizeOf } from "../src/tensor/shape.js";
import { numbersOf, tensorOf } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";
import { equifuzz, PLANTED, readJson, scratch } from "./support/cli.js";
import { caseOf, node, resultOf, saved, vector } from "./support/models.js";

const space = { nodes: 10, support: EVERYTHING };
const data = (...shape: number[]) => drawLargeTensor(new Rng(shape.join()), "float32", shape, {});

test("a mix has the small cases of its other indices, and the large ones of its own", () => {
  const modelAt = (index: number, size: "small" | "large" | "mixed") =>
    Buffer.from(encodeModel(generateCase("mix", index, { ...space, size }).subject.equivalent!));
  const large = range(26).filter((index) => isLargeAt(index, { size: "mixed" }));
  expect(large.length).toBeGreaterThan(0);
  for (const index of [0, 1, large[0]])
    expect(modelAt(index, "mixed").equals(modelAt(index, large.includes(index) ? "large" : "small"))).toBe(true);
});

test("a plan that was stored without a size is small", () => {
  expect(planSchema.shape.size.parse(undefined)).toBe("small");
});

test.each(["float32", "float16"] as DType[])("large cases of %s have a long side, and are tight", (dtype) => {
  const shares = range(8).flatMap((index) => {
    const { model, inputs } = generateCase("tight", index, { ...space, size: "large", dtypes: [dtype] }).subject;
    const { envelopes } = analyze(model, inputs);
    expect([...envelopes.values()].some(({ shape }) => shape.some(isLong))).toBe(true);
    return model.outputs.map(({ name }) => tightShare(envelopes.get(name)!));
  });
  expect(shares.reduce((sum, share) => sum + share) / shares.length).toBeGreaterThan(0.9);
});

test("a long sum of float16 is exact, and has no zero in its tail", () => {
  const x = drawLargeTensor(new Rng("sum"), "float16", [3, 20_000], { mass: 2048 });
  const sums = resultOf(caseOf([node("ReduceSum", ["x"], "y", { axes: [1] })], { x }, {}, 11));
  expect(isExact(sums)).toBe(true);
  expect(numbersOf(x).subarray(19_996, 20_000)).not.toContain(0);
});

test("a node that would cost too much is refused before it is bounded", () => {
  const { sketch } = new Drawing(new Rng("cost"), space, 18, 2 ** 20);
  const product = (side: number) =>
    sketch.attempt(() => sketch.op("MatMul", [sketch.stored(data(side, side)), sketch.stored(data(side, side))]));
  expect([product(20)?.shape, product(600)?.shape]).toEqual([[20, 20], undefined]);
});

/** Shrinks under a fault that is stated in the shapes of the node's operands. */
async function shrunk(subject: Case, fails: (shapes: Shape[], recipe: Recipe) => boolean) {
  const [{ op }] = subject.model.nodes;
  const shapesOf = (recipe: Recipe) =>
    recipe.graph.nodes[0].inputs.map((name) => new Map(leavesOf(recipe)).get(name)!.shape);
  let calls = 0;
  const best = await shrink(recipeOf(subject), {
    fails: async (recipe) => (calls++, recipe.graph.nodes[0].op === op && fails(shapesOf(recipe), recipe)),
    goesOn: () => true,
  });
  return { best: caseOfRecipe(best), shapes: shapesOf(best), calls };
}

test.each([
  ["a threshold", (depth: number) => depth > 256, 257],
  ["one between two powers", (depth: number) => depth > 1000, 1001],
  ["a tail", (depth: number) => depth > 40 && depth % 8 !== 0, 41],
  ["whole blocks", (depth: number) => depth >= 64 && depth % 16 === 0, 64],
])("a long side is bisected for %s", async (_, fails, least) => {
  const depth = [3001, 3008].find(fails)!;
  const product = caseOf([node("MatMul", ["a", "b"], "y")], { a: data(3, depth), b: data(depth, 2) });
  const { shapes, calls } = await shrunk(product, ([a]) => fails(a.at(-1)!));
  expect(shapes).toEqual([[least], [least]]);
  expect(calls).toBeLessThan(100);
});

test("a fault that counts elements ends with one side, and a short repro", async () => {
  const { best, shapes } = await shrunk(
    caseOf([node("Neg", ["x"], "y")], { x: data(70, 3, 50) }),
    ([x]) => sizeOf(x) > 4096,
  );
  expect(shapes).toEqual([[4097]]);
  expect(definitions(best)).toContain(`lambda i: ${FORMULAS[0][0].text}, [4097]`);
});

test("a formula's text says what it computes", () => {
  for (const formula of FORMULAS.flat())
    for (const i of [0, 7, 65_537]) expect(runInNewContext(formula.text, { i })).toBe(formula.at(i));
});

test("an edge that the fault doesn't need is taken out, and one that it needs stays", async () => {
  const odd = caseOf([node("Neg", ["x"], "y")], { x: vector("float32", NaN, 1e30, 2) });
  const empty = caseOf([node("Neg", ["x"], "y")], { x: tensorOf("float32", [0, 3], []) });
  const hasNaN = (_: unknown, { inputs }: Recipe) => numbersOf(inputs.get("x")!).some(Number.isNaN);
  const cases = [
    odd,
    empty,
    ...[await shrunk(odd, () => true), await shrunk(empty, () => true), await shrunk(odd, hasNaN)].map(
      ({ best }) => best,
    ),
  ];
  expect(cases.map(isOrdinary)).toEqual([false, false, true, true, false]);
});

test("minimize names the threshold, and keeps the fault apart from a small one of its operator", async () => {
  const sum = (length: number) =>
    saved(caseOf([node("ReduceSum", ["x"], "y", { axes: [1] })], { x: data(2, length) }, {}, 11));
  const { last } = await equifuzz(["minimize", sum(1500), "--backend", PLANTED, "--out", scratch(), "--json"], {
    PLANTED: "long-sum-stops-short",
  });
  expect(last).toMatchObject({ id: expect.stringMatching(/^wrong-result-large-reducesum-/), ordinary: true });
  expect(last.blame.text).toMatch(/fails from size = 1025 on .*passes with 1024/);
  expect(readJson(last.path, "finding.json")).not.toHaveProperty("formerId");
  expect(readFileSync(join(last.path, "repro.py"), "utf8")).not.toContain("onnx.load(");
});
