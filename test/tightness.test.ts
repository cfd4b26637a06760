// How much an envelope can tell, and what a verdict makes of that.
import { expect, test } from "vitest";
import type { Case } from "../src/graph/graph.js";
import { decide } from "../src/oracles/decide.js";
import { planOf } from "../src/oracles/plan.js";
import type { Outcome } from "../src/oracles/runner.js";
import type { DType } from "../src/tensor/dtype.js";
import { envelopeFrom } from "../src/tensor/envelope.js";
import { tightShare } from "../src/tensor/tightness.js";
import { caseOf, node, vector } from "./support/models.js";

const between = (dtype: DType, lo: number[], hi: number[]) =>
  envelopeFrom(dtype, [lo.length], Float64Array.from(lo), Float64Array.from(hi));

test.each<[DType, number, number]>([
  ["float32", 1000.9, 1001.1],
  ["float16", 1049, 1053],
  ["int32", 1000, 1001],
])("in %s, 1000 to %d is tight and 1000 to %d is not", (dtype, tight, loose) => {
  expect([tight, loose].map((hi) => tightShare(between(dtype, [1000], [hi])))).toEqual([1, 0]);
});

test("an element near zero is measured against its tensor, and one that may be NaN is loose", () => {
  const envelope = between("float32", [0, 10, 10, 10], [0.001, 10, 10, 10]);
  expect([tightShare(envelope), tightShare({ ...envelope, nan: Float64Array.of(0, 1, 0, 0) })]).toEqual([1, 0.75]);
});

const outputs = (value: number) => new Map([["y", vector("float32", value)]]);
const ran = (value: number, rerun?: number): Outcome => ({
  kind: "ran",
  outputs: outputs(value),
  rerun: rerun === undefined ? undefined : outputs(rerun),
});
const sumOf = (...terms: number[]) => caseOf([node("ReduceSum", ["x"], "y")], { x: vector("float32", ...terms) });
const [tight, loose] = [sumOf(1, 2), sumOf(1e8, 1, -1e8)];

test.each<[string, string, Case, Outcome[]]>([
  ["ok", "equal runs, judged tightly", tight, [ran(3), ran(3)]],
  ["inconclusive", "equal runs, judged loosely", loose, [ran(1), ran(1)]],
  ["precision", "legal runs that differ by 2%", loose, [ran(1), ran(1.02)]],
  ["nondeterministic", "a legal rerun that differs", loose, [ran(1), ran(1, 0)]],
  ["wrong-result", "a rerun that is outside", tight, [ran(3), ran(3, 4)]],
  ["wrong-result", "a NaN where none may be", loose, [ran(1), ran(NaN)]],
])("%s: %s", (verdict, _, subject, outcomes) => {
  expect(decide(planOf(subject, { configs: ["plain", "optimized"] }), outcomes).verdict).toBe(verdict);
});
