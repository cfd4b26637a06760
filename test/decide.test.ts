import { expect, test } from "vitest";
import type { Case } from "../src/graph/graph.js";
import { decide } from "../src/oracles/decide.js";
import { NotEquivalent, planOf } from "../src/oracles/plan.js";
import type { Outcome } from "../src/oracles/runner.js";
import { caseOf, node, vector } from "./support/models.js";

const BACKEND = { configs: ["plain", "optimized"] };
const x = vector("float32", 1, 2);
const scaled = (factor: number): Case =>
  caseOf([node("Mul", ["x", "c"], "y")], { x }, { c: vector("float32", factor) });
const pairOf = (a: Case, b: Case): Case => ({ ...a, equivalent: b.model });
const ran = (...values: number[]): Outcome => ({
  kind: "ran",
  outputs: new Map([["y", vector("float32", ...values)]]),
});
const failed = (kind: "error" | "unsupported" | "crash"): Outcome => ({ kind, message: kind, frames: ["top"] });

test("a pair is planned only if some result is legal for both graphs", () => {
  const doubled = caseOf([node("Add", ["x", "x"], "y")], { x });
  expect(planOf(pairOf(scaled(2), doubled), BACKEND).steps).toHaveLength(4);
  expect(() => planOf(pairOf(scaled(2.0001), doubled), BACKEND)).toThrow(NotEquivalent);
  const summed = caseOf([node("ReduceSum", ["x"], "y")], { x });
  expect(() => planOf(pairOf(summed, doubled), BACKEND)).toThrow(/not equivalent.*float32\[1\].*float32\[2\]/);
});

test("every job gets the options", () => {
  const options = { options: { threads: 2 }, disable: ["Fusion"] };
  expect(planOf(scaled(2), BACKEND, options).steps.map(({ job }) => job)).toMatchObject([options, options]);
});

test.each<[string, Outcome[]]>([
  ["ok", [ran(2, 4), ran(2, 4)]],
  ["wrong-result", [ran(2, 4), ran(2, 4.001)]],
  ["wrong-result", [ran(2, 5), ran(2, 5)]],
  ["wrong-type", [ran(2, 5), ran(2)]],
  ["crash", [ran(2), failed("crash")]],
  ["error", [ran(2, 4), failed("unsupported")]],
  ["unsupported", [failed("unsupported"), failed("error")]],
])("%s follows from the outcomes alone", (verdict, outcomes) => {
  expect(decide(planOf(scaled(2), BACKEND), outcomes).verdict).toBe(verdict);
});

test("a fault keeps the backend's frames", () => {
  expect(decide(planOf(scaled(2), BACKEND), [ran(2, 4), failed("crash")]).faults).toMatchObject([{ frames: ["top"] }]);
});
