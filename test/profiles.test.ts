import { expect, test } from "vitest";
import { type Case, portOf } from "../src/graph/graph.js";
import { type Profile, profileSchema } from "../src/ops/profile.js";
import { analyze } from "../src/oracles/envelopes.js";
import { type DType, TYPES } from "../src/tensor/dtype.js";
import { holds } from "../src/tensor/envelope.js";
import { range, type Shape, sizeOf } from "../src/tensor/shape.js";
import { filledTensor, numbersOf, type Scalar, tensorOf } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";
import { caseOf, node, vector } from "./support/models.js";

const under = ({ model, inputs }: Case, profile?: Profile) => analyze(model, inputs, { profile }).envelopes.get("y")!;
/** Whether each value is inside, without the profile and with it. */
const inside = (subject: Case, profile: Profile, ...values: Scalar[]) =>
  [undefined, profile].map((one) => values.map((value) => holds(under(subject, one), 0, value)));
const wavy = (dtype: DType, shape: Shape, step: number) =>
  tensorOf(
    dtype,
    shape,
    range(sizeOf(shape)).map((at) => Math.sin(at * at * step + 1)),
  );

test.each<DType>(["float16", "bfloat16"])("a float32 accumulator makes a long %s product tight", (dtype) => {
  const inputs = { a: wavy(dtype, [768], 1), b: wavy(dtype, [768], 2) };
  const [a, b] = [inputs.a, inputs.b].map(numbersOf);
  const exact = a.reduce((sum, value, at) => sum + value * b[at], 0);
  const subject = caseOf([node("MatMul", ["a", "b"], "y")], inputs);
  expect(inside(subject, { accumulator: "float32" }, TYPES[dtype].round!(exact), 0, exact * 1.02)).toEqual([
    [true, true, true],
    [true, false, false],
  ]);
  expect(tightShare(under(subject, { accumulator: "float32" }))).toBe(1);
  expect(tightShare(under(subject, { accumulator: "float32", accumulating: ["Conv"] }))).toBe(0);
});

test("an operator's parts use the accumulator, unless the profile excepts that operator", () => {
  const inputs = { x: filledTensor("float16", [72, 1], -8.9), t: filledTensor("int64", [72], 0) };
  const subject = caseOf([node("NegativeLogLikelihoodLoss", ["x", "t"], "y", { reduction: "sum" })], inputs);
  const admits = (...accumulating: string[]) => inside(subject, { accumulator: "float32", accumulating }, 639)[1][0];
  expect([admits("ReduceSum"), admits("ReduceSum", "!NegativeLogLikelihoodLoss")]).toEqual([false, true]);
});

test("a factor may still be folded into the float16 weights of an accumulated sum", () => {
  const inputs = { a: vector("float16", 1, -1), b: vector("float16", 1001, 1000), k: vector("float16", 3.3) };
  const subject = caseOf([node("MatMul", ["a", "b"], "t"), node("Mul", ["t", "k"], "y")], inputs);
  const folded = [1001, 1000].map((weight) => TYPES.float16.round!(weight * numbersOf(inputs.k)[0]));
  expect(inside(subject, { accumulator: "float32" }, folded[0] - folded[1], 20)[1]).toEqual([true, false]);
});

test("float64 that is computed as float32 has float32's errors and range, and keeps its type", () => {
  const profile: Profile = { narrowed: { float64: "float32" } };
  const exp = (x: number) => caseOf([node("Exp", ["x"], "y")], { x: vector("float64", x) });
  expect(inside(exp(0.1), profile, Math.fround(Math.exp(Math.fround(0.1))), Math.exp(0.1001))).toEqual([
    [false, false],
    [true, false],
  ]);
  expect(inside(exp(100), profile, Infinity)).toEqual([[false], [true]]);
  expect(under(exp(0.1), profile).dtype).toBe("float64");
  const moved = caseOf([node("Identity", ["x"], "y")], { x: vector("float64", 0.1) });
  expect(inside(moved, profile, Math.fround(0.1))).toEqual([[false], [true]]);
});

test("a narrowed value may be rounded even where no node computes it", () => {
  const profile: Profile = { narrowed: { float64: "float32" } };
  const y = vector("float64", 0.1);
  const { model, inputs } = caseOf([node("Neg", ["x"], "z")], { x: y }, { y });
  const stored = { model: { ...model, outputs: [...model.outputs, portOf("y", y)] }, inputs };
  const nodes = [node("SequenceConstruct", ["x"], "s"), node("SequenceAt", ["s", "at"], "y")];
  const item = caseOf(nodes, { x: y }, { at: tensorOf("int64", [], [0]) });
  for (const subject of [stored, item])
    expect(inside(subject, profile, Math.fround(0.1), 0.1001)).toEqual([
      [false, false],
      [true, false],
    ]);
});

test("int64 that is computed as int32 is exact while it fits, and a Slice may still end at the greatest int64", () => {
  const profile: Profile = { narrowed: { int64: "int32" } };
  const square = (x: number) => caseOf([node("Mul", ["x", "x"], "y")], { x: vector("int64", x) });
  expect(inside(square(9), profile, 81n, 80n)[1]).toEqual([true, false]);
  expect(inside(square(2 ** 16), profile, 0n)).toEqual([[false], [true]]);
  const bounds = { from: vector("int64", 1), to: vector("int64", 2n ** 63n - 1n) };
  const sliced = caseOf([node("Slice", ["x", "from", "to"], "y")], { x: vector("int64", 1, 2) }, bounds);
  expect(inside(sliced, profile, 2n, 1n)[1]).toEqual([true, false]);
});

test("an approximate function gets its declared error, and no other does", () => {
  const profile: Profile = { approximate: { Exp: { relative: 1e-3, absolute: 1e-3 } } };
  const of = (op: string) => caseOf([node(op, ["x"], "y")], { x: vector("float32", 0) });
  expect(inside(of("Exp"), profile, 1.0019, 1.0021)).toEqual([
    [false, false],
    [true, false],
  ]);
  expect(inside(of("Cos"), profile, 1.0019)[1]).toEqual([false]);
});

test("a Winograd convolution is inside once it is declared", () => {
  // F(2x2, 3x3), in float32. The large pixels have a weight of zero in the first output, but share its tile.
  const pixels = range(16).map((at) => Math.fround(Math.sin(at + 1) * (at % 4 === 3 || at === 0 ? 1000 : 1)));
  const weights = range(9).map((at) => (at === 0 ? 0 : Math.fround(Math.cos(at))));
  pixels[5] *= 1024;
  weights[4] = 0;
  const transformed = (matrix: number[][], tile: number[]) => {
    const side = matrix[0].length;
    const dot = (row: number[], at: (k: number) => number) =>
      row.reduce((sum, value, k) => Math.fround(sum + value * at(k)), 0);
    return matrix.flatMap((left) => matrix.map((right) => dot(right, (j) => dot(left, (i) => tile[i * side + j]))));
  };
  // prettier-ignore
  const [input, filter, output] = [
    [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
    [[1, 1, 1, 0], [0, 1, -1, -1]],
  ];
  const spectrum = transformed(filter, weights);
  const [first] = transformed(
    output,
    transformed(input, pixels).map((value, at) => Math.fround(value * spectrum[at])),
  );
  const operands = { x: tensorOf("float32", [1, 1, 4, 4], pixels), w: tensorOf("float32", [1, 1, 3, 3], weights) };
  const conv = (strides: number[]) => caseOf([node("Conv", ["x", "w"], "y", { strides })], operands);
  expect(inside(conv([1, 1]), { winograd: 2 }, first, first + 1)).toEqual([
    [false, false],
    [true, false],
  ]);
  expect(inside(conv([2, 2]), { winograd: 2 }, first)[1]).toEqual([false]);
});

test.each([
  { accumulator: "int32" },
  { narrowed: { float32: "float64" } },
  { narrowed: { int64: "float32" } },
  { approximate: { Exp: { relative: -1 } } },
  { winograd: 3 },
  { acumulator: "float32" },
])("%j is no profile", (profile) => expect(profileSchema.safeParse(profile).success).toBe(false));

test("a product that is distributed over a cancelling sum is legal only where products are regrouped", () => {
  const inputs = { x: vector("float32", 0.1), a: vector("float32", 1001), b: vector("float32", -1000) };
  const subject = caseOf([node("Add", ["a", "b"], "t"), node("MatMul", ["x", "t"], "y")], inputs);
  const [first, second] = [1001, -1000].map((term) => Math.fround(Math.fround(0.1) * term));
  expect(inside(subject, { regroupsProducts: true }, first + second, 0.101)).toEqual([
    [false, false],
    [true, false],
  ]);
});

test("the partial products of a distributed one are rounded as they are stored, whatever the accumulator", () => {
  const inputs = {
    x: vector("float32", -2.2289603),
    a: vector("float32", 0.73331255),
    b: vector("float32", -0.7779543),
  };
  const subject = caseOf([node("Add", ["a", "b"], "t"), node("MatMul", ["x", "t"], "y")], inputs);
  const half = TYPES.float16.round!;
  const [x, a, b] = Object.values(inputs).map((tensor) => half(numbersOf(tensor)[0]));
  const mixed: Profile = { narrowed: { float32: "float16" }, accumulator: "float32" };
  const values = [half(x * a) + half(x * b), 0.11];
  expect(inside(subject, mixed, ...values)[1]).toEqual([false, false]);
  expect(inside(subject, { ...mixed, regroupsProducts: true }, ...values)[1]).toEqual([true, false]);
});

test.each([
  ["GroupNormalization", { num_groups: 1 }],
  ["LayerNormalization", {}],
])("a float16 %s may round before it shifts, as the spec does, whatever the accumulator", (op, attrs) => {
  const [x, one] = [tensorOf("float16", [1, 1, 3], [1, 2, 3]), vector("float16", 1)];
  const subject = caseOf([node(op, ["x", "one", "one"], "y", attrs)], { x, one }, {}, 22);
  const staged = TYPES.float16.round!(-1 / Math.sqrt(2 / 3 + 1e-5)) + 1;
  expect(inside(subject, { accumulator: "float32" }, staged, -0.228)[1]).toEqual([true, false]);
});

test("a dequantized value keeps its type where its scale is computed as a narrower one", () => {
  const subject = caseOf([node("DequantizeLinear", ["x", "s"], "y")], {
    x: vector("int8", 3),
    s: tensorOf("float32", [], [0.1]),
  });
  const envelope = under(subject, { narrowed: { float32: "float16" } });
  expect([envelope.dtype, holds(envelope, 0, 0.2998046875), holds(envelope, 0, 0.31)]).toEqual([
    "float32",
    true,
    false,
  ]);
});
