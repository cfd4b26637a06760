import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Backend } from "../../src/executor/backend.js";
import type { Case } from "../../src/graph/graph.js";
import { judge } from "../../src/oracles/judge.js";
import { range, sizeOf } from "../../src/tensor/shape.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { equifuzz, launch, pythonOf, readJson, scratch } from "../support/cli.js";
import { caseOf, node, saved, vector } from "../support/models.js";

const TVM = "tvm@0.27.0.post1";

const data = (...shape: number[]) =>
  tensorOf(
    "float32",
    shape,
    range(sizeOf(shape)).map((at) => 1 + ((at * 7) % 5) / 4),
  );
const product = (a: string, b: string, y = "y") => node("MatMul", [a, b], y);
const swapped = (x: string, y: string, perm = [1, 0]) => node("Transpose", [x], y, { perm });
const [x, a, b] = [data(2, 3), data(3, 4), data(3, 4)];

const SUM = caseOf([node("Add", ["a", "b"], "t"), node("Relu", ["t"], "u"), product("x", "u")], { x, a, b });
const TWICE = caseOf([product("x", "a", "t"), product("x", "a", "u"), node("Add", ["t", "u"], "y")], { x, a });
const CONV = caseOf(
  [node("Conv", ["x", "w"], "t"), node("BatchNormalization", ["t", "c", "c", "c", "c"], "y")],
  { x: data(1, 2, 3, 4) },
  { w: data(3, 2, 2, 2), c: data(3) },
);
const shapes = { s: vector("int64", 6), r: vector("int64", 3, 2) };

/** For each pass, a graph that it changes. */
const CHANGED: Record<string, Case> = {
  AdjustMatmulOrder: caseOf([product("x", "a", "t"), product("t", "c")], { x: data(9, 3), a, c: data(4, 1) }),
  CombineParallelMatmul: caseOf([product("x", "a", "t"), product("x", "b", "u"), node("Mul", ["t", "u"], "y")], {
    x,
    a,
    b,
  }),
  ConvertLayout: CONV,
  DataflowUseInplaceCalls: caseOf([node("Neg", ["a"], "t"), node("Add", ["t", "b"], "u"), node("Neg", ["u"], "y")], {
    a,
    b,
  }),
  EliminateCommonSubexpr: TWICE,
  ExpandMatmulOfSum: caseOf([node("Add", ["a", "b"], "t"), product("x", "t")], { x, a, b }),
  ExpandTupleArguments: SUM,
  FoldBatchnormToConv2D: CONV,
  FuseTransposeMatmul: caseOf([swapped("w", "t"), product("x", "t")], { x, w: data(4, 3) }),
  InlinePrivateFunctions: SUM,
  LiftTransformParams: SUM,
  OptimizeLayoutTransform: caseOf([swapped("x", "t"), swapped("t", "u"), node("Neg", ["u"], "y")], { x }),
  RemoveRedundantReshape: caseOf([node("Reshape", ["x", "s"], "t"), node("Reshape", ["t", "r"], "y")], { x }, shapes),
  RemoveUnusedOutputs: SUM,
  RemoveUnusedParameters: SUM,
  ReorderPermuteDimsAfterConcat: caseOf(
    [swapped("a", "t"), swapped("b", "u"), node("Concat", ["t", "u"], "y", { axis: 1 })],
    { a, b },
  ),
  ReorderTakeAfterMatmul: caseOf(
    [node("Gather", ["a", "i"], "t", { axis: 1 }), product("x", "t")],
    { x, a },
    { i: vector("int64", 2, 0) },
  ),
  ToMixedPrecision: SUM,
};

let backend: Backend;
beforeAll(async () => void (backend = await Backend.open({ backend: TVM })));
afterAll(() => backend.close());

const judged = (subject: Case, options: object) =>
  judge(subject, backend, { configs: ["fused"], options: { llvm_level: 0, ...options }, logPasses: true });

test.each(Object.keys(CHANGED))("%s changes a plain graph, and keeps its values", async (passes) =>
  expect(await judged(CHANGED[passes], { passes })).toMatchObject({
    verdict: "ok",
    faults: [],
    passes: expect.arrayContaining([passes]),
  }),
);

test.each([
  ["MetaSchedule", SUM],
  ["dlight", caseOf([node("Softmax", ["x"], "y")], { x: data(4, 64) })],
])("%s schedules a kernel, and keeps its values", async (schedule, subject) =>
  expect(await judged(subject, { schedule })).toMatchObject({
    verdict: "ok",
    passes: expect.arrayContaining([schedule]),
  }),
);

test("a pass is skipped on a module that lacks what it needs", async () => {
  const doubles = caseOf([product("x", "x")], { x: vector("float64", 1, 2) });
  expect((await judged(doubles, { passes: "ToMixedPrecision" })).passes).not.toContain("ToMixedPrecision");
});

test("a crash in a pass costs only a fork, and is placed there", async () => {
  const scalar = caseOf([node("Max", ["x", "x"], "y")], { x: data() });
  const { faults } = await judged(scalar, { passes: "ConvertLayout" });
  expect(faults).toMatchObject([{ verdict: "crash", place: { stage: "optimize", pass: "ConvertLayout" } }]);
  expect((await judged(scalar, {})).verdict).toBe("ok");
});

test("a pass's wrong result is blamed on it, with its IR and a repro that needs no ONNX", async () => {
  const subject = caseOf([swapped("x", "t", [1, 0, 2]), swapped("t", "y", [0, 2, 1])], { x: data(2, 2, 2) });
  const passes = "passes=CanonicalizeBindings,OptimizeLayoutTransform";
  const flags = ["--backend", TVM, "--set", passes, "--out", scratch(), "--json"];
  const { path } = (await equifuzz(["minimize", saved(subject), ...flags])).last;
  expect(readJson(path, "finding.json")).toMatchObject({
    set: { passes: "OptimizeLayoutTransform" },
    blame: { stage: "optimize", passes: ["OptimizeLayoutTransform"] },
    ir: {
      before: expect.stringContaining("R.layout_transform"),
      after: expect.not.stringContaining("R.layout_transform"),
    },
  });
  expect(readFileSync(join(path, "native.py"), "utf8")).not.toMatch(/onnx/i);
  for (const script of ["native.py", "repro.py"])
    expect(await launch(pythonOf(TVM), [join(path, script)]).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("wrong result"),
    });
});
