// An envelope that is too wide passes wrong results, and no other test would notice.
import { expect, test } from "vitest";
import { NEWEST_OPSET, signatureOf } from "../../src/graph/signature.js";
import { runsSubgraph } from "../../src/ops/kin.js";
import { DRAWN_OPS } from "../../src/ops/table.js";
import { analyze, evaluateNode, storedEnvelope } from "../../src/oracles/envelopes.js";
import type { DType } from "../../src/tensor/dtype.js";
import { type Envelope, holds, isExactAt, mayBeNaN } from "../../src/tensor/envelope.js";
import { range, sizeOf } from "../../src/tensor/shape.js";
import { tensorOf } from "../../src/tensor/tensor.js";
import { tightShare } from "../../src/tensor/tightness.js";
import { caseOf, node, resultOf, vector } from "../support/models.js";
import { plainNodes } from "./draws.js";
import { type Example, WIDTHS } from "./widths.js";

/** Half an ULP of 1. float64 gets four times that, as the bounds are computed in it too. */
const UNITS = { float16: 2 ** -11, bfloat16: 2 ** -8, float32: 2 ** -24, float64: 2 ** -51 } as Record<string, number>;

/** Spread evenly and in no order, by the golden ratio. */
const valueAt = (at: number) => 0.5 + 0.4 * ((at * 0.6180339887 + 0.3) % 1);

function resultsOf(op: string, dtype: DType, example: Example): Envelope[] {
  const { operands = [[2, 4]], attrs = {}, opset = NEWEST_OPSET, outputs = 1 } = example;
  let drawn = 0;
  const envelopes = operands.map((operand) => {
    if (!operand || "data" in operand) return operand && storedEnvelope(operand);
    return storedEnvelope(
      tensorOf(
        dtype,
        operand,
        range(sizeOf(operand)).map(() => valueAt(drawn++)),
      ),
    );
  });
  const inputs = envelopes.map((envelope, at) => (envelope ? `${at}` : ""));
  const only = { op, inputs, outputs: range(outputs).map((at) => `y${at}`), attrs };
  return evaluateNode(only, opset, (name) => envelopes[Number(name)]);
}

function widthOf(result: Envelope): number {
  const peak = Math.max(...result.lo.map((lo, i) => Math.abs(lo + result.hi[i]) / 2));
  const widest = Math.max(...result.lo.map((lo, i) => (mayBeNaN(result, i) ? Infinity : result.hi[i] - lo)));
  return widest === 0 ? 0 : widest / peak / (UNITS[result.dtype] ?? 0);
}

test.each(WIDTHS.map(([op, width, example = {}]) => [op, width, example] as const))(
  "%s is at most %d roundings wide",
  (op, width, example) => {
    const widthIn = (dtype: DType) => Math.max(...resultsOf(op, dtype, example).map(widthOf));
    const measured = widthIn("float32");
    expect(measured).toBeLessThanOrEqual(width);
    expect(measured, "the row is too slack to notice anything").toBeGreaterThanOrEqual(0.8 * width);
    const { dtypes } = signatureOf(op, example.opset ?? NEWEST_OPSET)!.inputs[0] ?? { dtypes: [] };
    const drawsAll = example.operands?.every((operand) => !operand || !("data" in operand)) ?? true;
    // float64 is left out, as it may take the spec's constants as float32 and so be far wider in its own roundings.
    for (const dtype of drawsAll ? dtypes.filter((other) => other.endsWith("float16")) : [])
      expect(widthIn(dtype), dtype).toBeLessThanOrEqual(2 * width);
  },
);

test.each(DRAWN_OPS)("%s is tight on ordinary data, and exact unless its width is listed", (op) => {
  const results = plainNodes(op).flatMap(({ graph, inputs }) => {
    const { envelopes } = analyze(graph, inputs);
    return graph.outputs.map(({ name }) => envelopes.get(name)!);
  });
  expect(results.length).toBeGreaterThan(2);
  expect(results.reduce((sum, result) => sum + tightShare(result), 0) / results.length).toBeGreaterThan(0.7);
  if (runsSubgraph(op) || WIDTHS.some(([listed]) => listed === op)) return;
  // An integer is open where it overflows, or where it is a rounded float that lies next to a tie.
  const exactShare = (result: Envelope) => result.lo.filter((_, i) => isExactAt(result, i)).length / result.lo.length;
  for (const result of results.filter(({ dtype, lo }) => dtype === "float32" && lo.length > 0))
    expect(exactShare(result)).toBe(1);
});

// The allowances of docs/tables.md, against JavaScript's own functions: relative, and absolute, in roundings.
const x = Math.fround(0.7);
const terms = range(9).map((at) => Math.fround(valueAt(at)));
const total = terms.reduce((a, b) => a + b);
test.each([
  ["Sqrt", [[x]], Math.sqrt(x), 4, 0],
  ["Reciprocal", [[x]], 1 / x, 3, 0],
  ["Mul", [[x], [3]], x * 3, 2, 0],
  ["Add", [[x], [3]], x + 3, 1, 0],
  ["Exp", [[x]], Math.exp(x), 8 + 2 * x, 0],
  ["Log", [[x]], Math.log(x), 8, 2],
  ["Sin", [[x]], Math.sin(x), 6, 4 + 2 * x * Math.cos(x)],
  ["Tan", [[x]], Math.tan(x), 10, (2 * x) / Math.cos(x) ** 2],
  ["Atan", [[x]], Math.atan(x), 10, 4],
  ["Sinh", [[x]], Math.sinh(x), 10, 6 + 2 * x * Math.cosh(x)],
  ["Tanh", [[x]], Math.tanh(x), 8, 6],
  ["Erf", [[0.5]], 0.5204998778130465, 8, 10],
  ["ReduceSum", [terms], total, 8, 0],
  ["ReduceSum", [[...terms, ...terms.map((term) => -term)]], 0, 0, 17 * total],
  ["MatMul", [terms, terms.map(() => 3)], 3 * total, 10, 0],
])(
  "an error in %s is inside up to its allowance, and outside a little past it",
  (op, operands, exact, relative, absolute) => {
    const inputs = Object.fromEntries(operands.map((values, at) => [`x${at}`, vector("float32", ...values)]));
    const result = resultOf(caseOf([node(op, Object.keys(inputs), "y")], inputs));
    const allowed = (relative * Math.abs(exact) + absolute) * UNITS.float32;
    expect([-1.05, -0.95, 0.95, 1.05].map((share) => holds(result, 0, exact + share * allowed))).toEqual([
      false,
      true,
      true,
      false,
    ]);
  },
);
