import { expect, test } from "vitest";
import { emulate } from "../src/oracles/emulate.js";
import { analyze } from "../src/oracles/envelopes.js";
import { holds, isExact } from "../src/tensor/envelope.js";
import { filledTensor, tensorOf } from "../src/tensor/tensor.js";
import { tightShare } from "../src/tensor/tightness.js";
import { caseOf, node, resultOf, vector } from "./support/models.js";

test("a float16 result may be rounded or kept wider, and no more", () => {
  const sum = resultOf(caseOf([node("Add", ["a", "b"], "y")], { a: vector("float16", 2048), b: vector("float16", 1) }));
  expect([2048, 2049, 2050, 2052, 2046].map((value) => holds(sum, 0, value))).toEqual([true, true, true, false, false]);
});

test("an integer that is out of range may be anything after a further Cast, and the others stay exact", () => {
  const nodes = [node("Cast", ["a"], "short", { to: 5 }), node("Cast", ["short"], "y", { to: 1 })];
  const y = resultOf(caseOf(nodes, { a: vector("float32", -Infinity, 3.5) }));
  expect([holds(y, 0, -(2 ** 31)), holds(y, 1, 3), holds(y, 1, 4)]).toEqual([true, true, false]);
});

test("Attention is invalid where only the past makes its keys and values equally long", () => {
  const [one, two] = [1, 2].map((length) => filledTensor("float32", [1, 1, length, 1], 1));
  const attention = node("Attention", ["one", "one", "two", "", "two", "one"], "y");
  expect(() => resultOf(caseOf([attention], { one, two }, {}, 24))).toThrow("as many new values as new keys");
});

test("a product that quantizes its operand may lose a NaN, in that row alone", () => {
  const inputs = {
    x: tensorOf("float32", [2, 1], [NaN, 1]),
    bytes: filledTensor("uint8", [1, 1, 8], 1),
    scales: vector("float32", 1),
  };
  const [exact, quantized] = [1, 4].map((accuracy_level) => {
    const attrs = { K: 1, N: 1, block_size: 16, accuracy_level };
    const y = resultOf(caseOf([node("com.microsoft.MatMulNBits", ["x", "bytes", "scales"], "y", attrs)], inputs));
    return [holds(y, 0, NaN), holds(y, 0, 0), holds(y, 1, -7), holds(y, 1, 0)];
  });
  expect(exact).toEqual([true, false, true, false]);
  expect(quantized).toEqual([true, true, true, false]);
});

test("chained sums may be added in any order", () => {
  const inputs = { a: vector("float32", 1e8), b: vector("float32", -1e8), c: vector("float32", 1) };
  const sum = resultOf(caseOf([node("Add", ["a", "b"], "t"), node("Add", ["t", "c"], "y")], inputs));
  expect([1, 0, 100].map((value) => holds(sum, 0, value))).toEqual([true, true, false]);
});

test("a long float16 sum of small integers needs no allowance", () => {
  const sum = resultOf(caseOf([node("ReduceSum", ["x"], "y")], { x: filledTensor("float16", [300], 3) }));
  expect([isExact(sum), sum.lo[0]]).toEqual([true, 900]);
});

test.each(["Exp", "Tanh", "Sigmoid", "Erf", "Sqrt", "Log", "Sin", "Softplus"])(
  "an error of 0.01%% in a float32 %s is outside",
  (op) => {
    const result = resultOf(caseOf([node(op, ["x"], "y")], { x: vector("float32", 0.7) }));
    expect(holds(result, 0, result.lo[0] * 1.0001)).toBe(false);
  },
);

test("int64 is exact beyond 2^53, and overflow is open", () => {
  const sum = resultOf(
    caseOf([node("Add", ["a", "b"], "y")], { a: vector("int64", 2n ** 60n, 2n ** 63n - 1n), b: vector("int64", 1, 1) }),
  );
  expect([holds(sum, 0, 2n ** 60n + 1n), holds(sum, 0, 2n ** 60n), holds(sum, 1, 7n), tightShare(sum)]).toEqual([
    true,
    false,
    true,
    0.5,
  ]);
});

test("a Cast to an integer always takes effect", () => {
  const chain = [node("Cast", ["x"], "t", { to: 6 }), node("Cast", ["t"], "y", { to: 9 })];
  expect([...resultOf(caseOf(chain, { x: vector("float32", 0.5, 1.5) })).hi]).toEqual([0, 1]);
});

test("NaN has no rank", () => {
  const winner = resultOf(caseOf([node("ArgMax", ["x"], "y")], { x: vector("float32", 1, NaN, 3) }));
  expect([winner.lo[0], winner.hi[0]]).toEqual([0, 2]);
});

test.each([
  ["division by zero", node("Div", ["a", "b"], "y"), vector("int32", 1), vector("int32", 0)],
  ["INT_MIN / -1", node("Div", ["a", "b"], "y"), vector("int32", -(2 ** 31)), vector("int32", -1)],
  ["an index out of range", node("Gather", ["a", "b"], "y"), vector("float32", 1), vector("int64", 1)],
  [
    "a shift out of range",
    node("BitShift", ["a", "b"], "y", { direction: "LEFT" }),
    vector("uint8", 1),
    vector("uint8", 8),
  ],
  [
    "duplicate Scatter indices",
    node("ScatterElements", ["a", "b", "a"], "y"),
    vector("float32", 1, 2),
    vector("int64", 0, 0),
  ],
  [
    "the mean of no losses",
    node("NegativeLogLikelihoodLoss", ["a", "b"], "y"),
    tensorOf("float32", [0, 1], []),
    vector("int64"),
  ],
  [
    "a window that has only padding to read",
    node("Conv", ["a", "b"], "y", { pads: [1, 1] }),
    tensorOf("float32", [1, 1, 0], []),
    tensorOf("float32", [1, 1, 1], [2]),
  ],
])("%s is undefined", (_, only, a, b) => {
  const { model, inputs } = caseOf([only], { a, b });
  expect(analyze(model, inputs).gaps.map(({ kind }) => kind)).toEqual(["undefined"]);
});

test.each([
  [
    "pads beside auto_pad",
    node("Conv", ["x", "x"], "y", { auto_pad: "SAME_UPPER", pads: [0, 0] }),
    "exclude each other",
  ],
  ["indices of another shape", node("MaxUnpool", ["x", "i"], "y", { kernel_shape: [2] }), "shapes don't match"],
])("%s are invalid", (_, only, complaint) => {
  expect(() => caseOf([only], { x: tensorOf("float32", [1, 1, 1], [1]), i: vector("int64", 0) })).toThrow(complaint);
});

test("the emulator rounds only at the chosen nodes", () => {
  const { model, inputs } = caseOf([node("Add", ["a", "b"], "t"), node("Sub", ["t", "a"], "y")], {
    a: vector("float16", 2048),
    b: vector("float16", 1),
  });
  expect([true, false].map((rounds) => Math.round(emulate(model, inputs, () => rounds).get("y")!.lo[0]))).toEqual([
    0, 1,
  ]);
});

test("an operator differs by opset", () => {
  const x = tensorOf("float32", [1, 2, 2], [0, 0, 0, 0]);
  expect(
    [11, 13].map((opset) =>
      resultOf(caseOf([node("Softmax", ["x"], "y", { axis: 1 })], { x }, {}, opset)).lo[0].toFixed(2),
    ),
  ).toEqual(["0.25", "0.50"]);
});

test("ConvTranspose's output_shape has the spatial axes, or all axes", () => {
  const operands = { x: filledTensor("float32", [1, 1, 1], 1), w: filledTensor("float32", [1, 1, 2], 1) };
  const shapeWith = (output_shape: number[]) =>
    resultOf(caseOf([node("ConvTranspose", ["x", "w"], "y", { output_shape })], operands)).shape;
  expect([shapeWith([1]), shapeWith([1, 1, 1])]).toEqual([
    [1, 1, 1],
    [1, 1, 1],
  ]);
  expect(() => shapeWith([0, 1])).toThrow("length is wrong");
});

test("dequantizing int32 is defined only for a zero point of 0", () => {
  const gapsWith = (zero: number) => {
    const grid = { scale: vector("float32", 1), zero: vector("int32", zero) };
    const { model, inputs } = caseOf(
      [node("DequantizeLinear", ["x", "scale", "zero"], "y")],
      { x: vector("int32", 5) },
      grid,
    );
    return analyze(model, inputs).gaps.map(({ kind }) => kind);
  };
  expect([gapsWith(0), gapsWith(1)]).toEqual([[], ["undefined"]]);
});
