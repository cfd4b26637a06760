// How a model is written, and where its nodes stand, apart from what it computes.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FORMS, formsOf } from "../bench/forms/census.mjs";
import { packed, unpacked } from "../src/campaign/packing.js";
import { loadCases } from "../src/cases/feed.js";
import { candidateOf } from "../src/edits/candidate.js";
import { withExternalData } from "../src/edits/file-forms.js";
import { type Specimen, specimenOf } from "../src/edits/reducer.js";
import { shrink } from "../src/edits/shrink.js";
import { edited, isSetTo, movesOf } from "../src/edits/table.js";
import { withBackend } from "../src/executor/backend.js";
import { reportOf } from "../src/findings/check.js";
import { modelDefinitions } from "../src/findings/repro-model.js";
import { generateCase } from "../src/generators/case.js";
import { withDataSets } from "../src/generators/data-sets.js";
import { drawerOf } from "../src/generators/drawer.js";
import { type CaseSpace, EVERYTHING } from "../src/generators/space.js";
import { usesExternalData } from "../src/graph/form.js";
import { dataSetsOf, opsOf } from "../src/graph/graph.js";
import { caseFiles } from "../src/onnx/case-folder.js";
import { type Recipe, recipeOf } from "../src/oracles/recipe.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, saved } from "./support/models.js";

const SPACE: CaseSpace = { nodes: 10, support: EVERYTHING, size: "small" };

test("default cases have every form", () => {
  const found = range(1000).flatMap((index) =>
    formsOf(caseFiles(withDataSets(new Rng(`${index}`), generateCase("forms", index, SPACE), SPACE).subject)),
  );
  expect(Object.keys(FORMS).filter((form) => found.filter((own) => own === form).length < 5 / 3)).toEqual([]);
});

const counting = (rows: number, columns: number) => tensorOf("float32", [rows, columns], range(rows * columns));
const layer = caseOf(
  [node("MatMul", ["x", "w"], "t"), node("Relu", ["t"], "y")],
  { x: counting(2, 3) },
  { w: counting(3, 3) },
);
const plain = specimenOf(recipeOf(layer))!;

/** What each move of a row makes of it. */
const madeBy = (edit: string, from: Specimen, seed = ""): Specimen[] =>
  movesOf(from, edit).flatMap((move, at) =>
    [...move(drawerOf(new Rng(`${seed}${at}`), SPACE))].flatMap((own) => candidateOf(from, own) ?? []).slice(0, 1),
  );

const shrunk = (start: Recipe, fails: (candidate: Recipe) => boolean) =>
  shrink(start, { fails: (candidate) => Promise.resolve(fails(candidate)), goesOn: () => true });

test.each(["branches", "loops", "calls"])("every move of %s is valid, and the shrinker undoes it", async (edit) => {
  const placed = madeBy(edit, plain);
  expect(placed).toHaveLength(movesOf(plain, edit).length);
  for (const start of placed) {
    const { graph } = await shrunk(start, (candidate) => opsOf(candidate.graph).includes("MatMul"));
    expect(graph.nodes.map(({ op, within }) => [op, within])).toEqual([["MatMul", undefined]]);
  }
});

test.each([
  "innerInitializers",
  "handedOnInputs",
  "openPorts",
  "omittedResults",
  "vectorConditions",
  "capturedSequences",
  "externalData",
])("%s is put on a loop, and taken off again", (edit) => {
  const loop = madeBy("loops", plain)[2];
  expect(isSetTo(loop, { edit }, "gone")).toBe(true);
  const formed = madeBy(edit, loop).at(-1)!;
  expect(isSetTo(formed, { edit }, "there")).toBe(true);
  expect([...edited(formed, { edit }, "gone")]).toHaveLength(1);
});

test("a neighbour's history comes back to its sides, swapped and not", () => {
  const relu = specimenOf(recipeOf(caseOf([node("Relu", ["x"], "y")], { x: counting(2, 3) })))!;
  const histories = range(6)
    .flatMap((seed) => madeBy("symbolicSides", relu, `${seed}`))
    .map((own) => dataSetsOf(own).map((set) => set.get("x")!.shape.join("x")));
  expect(histories.some((runs) => /^2x3,3x2,.*2x3,3x2/.test(runs.join()))).toBe(true);
  expect(Math.max(...histories.map(({ length }) => length))).toBeLessThanOrEqual(8);
});

test("external data survives shrinking, packing and saving, and ONNX Runtime loads it", async () => {
  const start = { ...plain, graph: withExternalData(plain.graph) };
  expect(usesExternalData((await shrunk(start, ({ graph }) => opsOf(graph).includes("MatMul"))).graph)).toBe(false);
  expect(usesExternalData((await shrunk(start, ({ graph }) => usesExternalData(graph))).graph)).toBe(true);
  const folder = saved(unpacked(packed({ ...layer, model: start.graph })));
  expect(readdirSync(folder)).toContain("model.onnx.data");
  expect(statSync(join(folder, "model.onnx.data")).size).toBe(64);
  const sets = loadCases(folder);
  expect(usesExternalData(sets[0].subject.model)).toBe(true);
  expect(sets[0].subject.model.constants).toEqual(layer.model.constants);
  expect(modelDefinitions(sets[0].subject)).toContain("onnx.load(");
  expect((await withBackend({ backend: "ort" }, (backend) => reportOf(sets, backend))).verdict).toBe("ok");
});
