import { join } from "node:path";
import { expect, test } from "vitest";
import { readFinding } from "../src/findings/finding.js";
import { SHIPPED } from "../src/findings/known.js";
import { reportFiles } from "../src/findings/markdown.js";
import { soundFindingsIn, storedCase } from "../src/findings/store.js";
import { titleOf } from "../src/findings/title.js";
import { range } from "../src/tensor/shape.js";

function record(name: string) {
  const path = join(SHIPPED, name);
  return [readFinding(join(path, "finding.json")), storedCase(path)] as const;
}

const FUSION = "ort-wrong-result-matmultransposefusion-157a5c";
const sources = { script: "pass\n", native: { files: new Map() } };

test("a title names the operators, the symptom, the pass and what the antidotes take away", () =>
  expect(titleOf(...record(FUSION))).toMatch(
    /^Transpose then MatMul gives wrong values in MatmulTransposeFusion when the rank of MatMul's B is 1\b/,
  ));

test.each([
  ["ort-error-pad-fusion-15bd4f", /fails with "Invalid input shape/],
  ["onnxscript-wrong-result-add-0-rule-0ff39b", /^Add gives wrong values in add_0_rule when its /],
  ["ort-error-failed-find-kernel-for-fd0a39", /fails with "Failed to find kernel/],
  ["openvino-crash-slice-3962a1", /when its axes is fed/],
  ["onnxslim-error-shape-inference-e49416", /when its axes is /],
  ["onnxoptimizer-wrong-type-eliminate-consecutive-idempotent-ops-95ddf7", /zero in the second Reshape's shape/],
])("the title of %s has the cause, and no path or preamble", (name, form) =>
  expect(titleOf(...record(name))).toMatch(form),
);

test("no shipped record's title has a gap", () => {
  const titles = soundFindingsIn(SHIPPED).map(({ finding, path }) => titleOf(finding, storedCase(path)));
  expect([
    titles.length > 300,
    titles.filter((title) => /undefined\b(?!.*")|\{\}(?!.*")|when $|with ""/.test(title)),
  ]).toEqual([true, []]);
});

test("a backend's words are no markup in a title", () => {
  const [finding, subject] = record(FUSION);
  const message = "no way @team <img src=x> [a](b) `c` **d** #1 www.e.org";
  const report = reportFiles({ ...finding, verdict: "error", message }, subject, sources).get("report.md")!;
  expect(report.split("\n")[0].slice(1)).not.toMatch(/[@<>[\]`*#]|www\./);
});

test("long dumps stand whole beside the report, which names them", () => {
  const [finding, subject] = record(FUSION);
  const long = range(500).join("\n");
  const files = reportFiles({ ...finding, message: long, stack: long, ir: { before: long, after: long } }, subject, {
    ...sources,
    script: long,
  });
  expect(["message.txt", "stack.txt", "ir-before.txt", "ir-after.txt"].map((name) => files.get(name))).toEqual(
    Array(4).fill(`${long}\n`),
  );
  expect(files.get("report.md")).toContain("`repro.py`, `message.txt`, `stack.txt`, `ir-before.txt`, `ir-after.txt`");
  expect(files.get("report.md")!.split("\n").length).toBeLessThan(100);
});
