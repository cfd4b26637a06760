import { expect, test } from "vitest";
import { Cases } from "../src/campaign/cases.js";
import type { Plan } from "../src/campaign/plan.js";
import type { Lure } from "../src/generators/focus.js";
import { Drawing } from "../src/generators/graph.js";
import type { Pair } from "../src/generators/rewrites/draw.js";
import { patternsByOperator } from "../src/generators/scouts.js";
import { EVERYTHING, GENERATOR_VERSION } from "../src/generators/space.js";
import { allNodes } from "../src/graph/graph.js";
import { Rng } from "../src/tensor/rng.js";
import { range } from "../src/tensor/shape.js";

const PLAN: Plan = {
  generator: GENERATOR_VERSION,
  seed: "focus",
  nodes: 10,
  size: "small",
  support: EVERYTHING,
  draws: [],
  strict: false,
  shard: { number: 1, of: 1 },
};

const casesOf = (changes: Partial<Plan>, count: number) =>
  range(count).map((index) => new Cases({ ...PLAN, ...changes }).at(index));
const opsIn = ({ subject }: Pair) => [subject.model, subject.equivalent!].flatMap(allNodes).map(({ op }) => op);
const stepsIn = ({ recipe }: Pair) => recipe.steps.map(({ rewrite }) => rewrite);

test.each([
  ["operator", "OneHot", (pair: Pair) => opsIn(pair).includes("OneHot")],
  ["operator", "SequenceInsert", (pair: Pair) => opsIn(pair).includes("SequenceInsert")],
  ["pattern", "matMulBatchNorm", (pair: Pair) => opsIn(pair).includes("BatchNormalization")],
  ["rewrite", "padIntoWindow", (pair: Pair) => stepsIn(pair).includes("padIntoWindow")],
  ["rewrite", "fuse", (pair: Pair) => stepsIn(pair).includes("fuse")],
] as const)("most cases hold the %s in focus: %s", (kind: Lure["kind"], name, holds) => {
  const cases = casesOf({ focus: [name], aims: [{ name, lures: [{ kind, name }], repeats: 0 }] }, 10);
  expect(cases.filter(holds).length).toBeGreaterThanOrEqual(7);
});

test("what is excluded is in neither graph, whether a pattern, a rewrite or a data set would bring it", () => {
  const excluded = [
    "Add",
    "Cast",
    "Identity",
    "Reshape",
    "Shape",
    "Concat",
    "Gather",
    "exposeIntermediate",
    "spellOut",
  ];
  const seenIn = (cases: Pair[]) =>
    excluded.filter((name) => cases.some((pair) => [...opsIn(pair), ...stepsIn(pair)].includes(name)));
  expect(seenIn(casesOf({}, 120))).toEqual(excluded);
  expect(seenIn(casesOf({ support: { ...EVERYTHING, excluded } }, 120))).toEqual([]);
});

test("a graph is quantized only if the types that were asked for have one of 8 bits", () => {
  const isQuantized = (dtypes: Plan["dtypes"]) =>
    casesOf({ ops: ["Add", "Transpose"], nodes: 3, dtypes }, 120).some((pair) =>
      opsIn(pair).includes("QuantizeLinear"),
    );
  expect([isQuantized(["float32"]), isQuantized(["float32", "int8"])]).toEqual([false, true]);
});

test("an excluded pattern is never added", () => {
  const isAdded = (excluded: string[]) =>
    range(10).some((seed) =>
      new Drawing(new Rng(`${seed}`), { ...PLAN, support: { ...EVERYTHING, excluded } }).addPattern(
        "matMulBias",
        false,
      ),
    );
  expect([isAdded([]), isAdded(["matMulBias"])]).toEqual([true, false]);
});

test("an operator's patterns are those that mostly have it", () => {
  const names = patternsByOperator({ nodes: 10, support: EVERYTHING })("Conv").map(({ name }) => name);
  expect(names).toContain("convBatchNorm");
  expect(names).not.toContain("matMulBias");
});
