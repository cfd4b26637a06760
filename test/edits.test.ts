// The contract of the table of edits: every row makes valid cases, and a setting comes to have the value that it is given.
import { expect, test } from "vitest";
import { candidateOf } from "../src/edits/candidate.js";
import { FORM_EDITS } from "../src/edits/form-rows.js";
import { settled, type Specimen, specimenOf } from "../src/edits/reducer.js";
import { candidatesOf, fingerprintOf } from "../src/edits/shrink.js";
import { edited, EDITS, isSetTo, movesOf, SETTINGS } from "../src/edits/table.js";
import { generateCase } from "../src/generators/case.js";
import { withDataSets } from "../src/generators/data-sets.js";
import { drawerOf } from "../src/generators/drawer.js";
import { EVERYTHING } from "../src/generators/space.js";
import { hasSubgraphs } from "../src/graph/graph.js";
import { decodeModel } from "../src/onnx/decode.js";
import { encodeModel } from "../src/onnx/encode.js";
import { boundsOf } from "../src/oracles/judge.js";
import { recipeOf } from "../src/oracles/recipe.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";
import { rowsDefinedIn } from "./support/tables.js";

const space = { nodes: 10, support: EVERYTHING };
const branchOf = (name: string) => caseOf([node("Constant", [], name, { value: vector("float32", 1, 2) })], {}).model;
const branching = caseOf([node("If", ["flag"], "y", { then_branch: branchOf("a"), else_branch: branchOf("b") })], {
  flag: vector("bool", 1),
});

const pairs = [
  ...range(60).map((index) => withDataSets(new Rng(`${index}`), generateCase("sample", index, space), space)),
  ...range(340).map((index) => generateCase("sample", 60 + index, space)),
  // The few rows that need long sides or groups find them here.
  ...range(12).map((index) =>
    generateCase("sample", index, { ...space, size: "large", nodes: 1, ops: ["Conv", "Neg"] }),
  ),
  ...range(3).map((index) => generateCase("sample", index, { ...space, nodes: 1, ops: ["Unique"] })),
  { recipe: { steps: [] }, subject: { ...branching, equivalent: branching.model } },
];
const specimens = pairs.map(({ recipe, subject }) =>
  specimenOf({ ...subject, graph: subject.equivalent!, steps: recipe.steps })!,
);

/** Few drawn cases have any one form, so each is also put on a graph that takes it. */
function withEachForm(from: Specimen): Specimen[] {
  const drawer = drawerOf(new Rng("forms"), space);
  return Object.keys(FORM_EDITS).flatMap((edit) =>
    movesOf(from, edit)
      .slice(-2)
      .flatMap((move) => [...move(drawer)].flatMap((own) => candidateOf(from, own) ?? []).slice(0, 1)),
  );
}

const scaled = caseOf(
  [node("Mul", ["x", "c"], "y")],
  { x: vector("float32", 1, 2) },
  { c: tensorOf("float32", [1, 1], [3]) },
);
const open = { ...scaled.model, inputs: [{ ...scaled.model.inputs[0], shape: ["n"] }] };
const formed = withEachForm(specimenOf(recipeOf({ ...scaled, model: open }))!);
specimens.push(...formed, ...formed.filter(({ graph }) => graph.nodes.some(hasSubgraphs)).flatMap(withEachForm));

const lifting = { ...space, support: { ...EVERYTHING, isLifted: true, drawings: { updates: 1 } } };
for (const index of range(20)) {
  const { subject } = withDataSets(new Rng(`${index}`), generateCase("spelled", index, lifting), lifting);
  specimens.push(specimenOf(recipeOf(subject))!);
}

/** Settings are made in a finding's few nodes. */
const small = range(40).map((index) =>
  specimenOf(recipeOf(generateCase("small", index, { ...space, nodes: 2 }).subject))!,
);

function expectValidChange(old: Specimen, made: Specimen) {
  expect(boundsOf(decodeModel(encodeModel(made.graph)), made.inputs).gaps).toEqual([]);
  expect(fingerprintOf(made)).not.toBe(fingerprintOf(old));
}

test.each(Object.entries(EDITS).filter(([, row]) => row.simpler))(
  "%s makes a case simpler, and leaves it valid",
  (_, row) => {
    let proposals = 0;
    for (const specimen of specimens) {
      for (const made of candidatesOf(specimen, row.simpler![1])) {
        expectValidChange(specimen, made);
        if (++proposals % 5 === 0) break;
      }
      if (proposals >= 20) break;
    }
    expect(proposals).toBeGreaterThan(0);
  },
);

test.each([...SETTINGS])("%s can be stored, and set from that", (edit, setting) => {
  let edits = 0;
  for (const specimen of [...small, ...specimens]) {
    for (const spot of setting.spots(specimen).slice(0, 4)) {
      const knob = JSON.parse(JSON.stringify({ edit, ...spot }));
      for (const value of setting.valueAt(specimen, spot) === undefined
        ? []
        : setting.values(specimen, spot).slice(0, 3))
        for (const made of edited(specimen, knob, value)) {
          expectValidChange(specimen, made);
          expect([isSetTo(specimen, knob, value), isSetTo(made, knob, value)]).toEqual([false, true]);
          edits++;
        }
    }
    if (edits >= 5) break;
  }
  expect(edits).toBeGreaterThan(0);
});

test("every row has a job, and every setting that is defined has a row", async () => {
  expect(
    Object.keys(EDITS).filter((name) => !(EDITS[name].simpler ?? EDITS[name].setting ?? EDITS[name].varied)),
  ).toEqual([]);
  expect(await rowsDefinedIn("src/edits", (value) => "valueAt" in value)).toEqual([...SETTINGS.keys()].sort());
});

test("a graph with a branch settles though an input is read only past a gap in an earlier data set", () => {
  const dataOf = (n: number) => ({
    flag: vector("bool", 1),
    x: tensorOf("float32", [1, 1, n], range(n)),
    late: tensorOf("float32", [n], range(n)),
  });
  const norm = node("com.microsoft.SkipSimplifiedLayerNormalization", ["x", "x", "y"], "t");
  const { model, inputs } = caseOf([...branching.model.nodes, norm, node("Add", ["t", "late"], "z")], dataOf(2));
  const ports = model.inputs.map((port) =>
    port.name === "flag" ? port : { ...port, shape: port.shape!.with(-1, "n") },
  );
  const earlier = [new Map(Object.entries(dataOf(3)))];
  expect(settled({ graph: { ...model, inputs: ports }, inputs, earlier, steps: [] }, [])?.unbounded).toEqual([norm.op]);
});
