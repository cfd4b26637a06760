// Answers worked out from the spec's text, for the corners that no backend at hand can vouch for.
import { describe, expect, test } from "vitest";
import type { Attrs } from "../../src/graph/graph.js";
import { evaluateNode, storedEnvelope } from "../../src/oracles/envelopes.js";
import { type Envelope, holds } from "../../src/tensor/envelope.js";
import { range } from "../../src/tensor/shape.js";
import { type Scalar, type Tensor, tensorOf } from "../../src/tensor/tensor.js";
import { vector } from "../support/models.js";

function run(op: string, operands: (Tensor | Envelope)[], attrs: Attrs = {}, opset = 22, outputs = 1): Envelope[] {
  const envelopes = operands.map((operand) => ("data" in operand ? storedEnvelope(operand) : operand));
  const node = { op, inputs: Object.keys(operands), outputs: range(outputs).map((at) => `y${at}`), attrs };
  return evaluateNode(node, opset, (name) => envelopes[Number(name)]);
}

const floats = (...values: number[]) => vector("float32", ...values);
const shaped = (shape: number[], ...values: number[]) => tensorOf("float32", shape, values);
const scalar = (value: number) => shaped([], value);
const accepts = (result: Envelope, values: Scalar[]) =>
  result.lo.length === values.length && values.every((value, i) => holds(result, i, value));

/** The values are inside, and nothing a thousandth away from them is. */
function expectOnly(result: Envelope, ...values: number[]) {
  expect(accepts(result, values), `[${result.lo.join()}] to [${result.hi.join()}]`).toBe(true);
  values.forEach((value, i) => {
    const others = Number.isFinite(value) ? [value - 1e-3, value + 1e-3, NaN] : [0, 1];
    expect(others.filter((other) => holds(result, i, other))).toEqual([]);
  });
}

describe("what recent opsets changed", () => {
  test("BitShift takes signed integers and any shift from opset 28", () => {
    const operands = [vector("int8", -8, -8, 64, 5), vector("int8", 1, 9, 1, -1)];
    expectOnly(run("BitShift", operands, { direction: "RIGHT" }, 28)[0], -4, -1, 32, 0);
    expectOnly(run("BitShift", operands, { direction: "LEFT" }, 28)[0], -16, 0, -128, 0);
  });

  test("Mod floors floats from opset 28", () => {
    const operands = [floats(-5.5, 5.5, 6, 2, -2, 1, Infinity), floats(2, -2, 3, Infinity, Infinity, 0, 1)];
    expectOnly(run("Mod", operands, {}, 28)[0], 0.5, -0.5, 0, 2, Infinity, NaN, NaN);
    expectOnly(run("Mod", operands, { fmod: 1 }, 28)[0], -1.5, 1.5, 0, 2, -2, NaN, NaN);
    expect(() => run("Mod", operands, {}, 27)).toThrow("fmod=1");
  });

  test("Gemm takes any rank, and ignores C at beta 0, from opset 29", () => {
    const b = shaped([2, 1], 1, 10);
    expectOnly(run("Gemm", [floats(1, 2), b, scalar(NaN)], { transA: 1, beta: 0 }, 29)[0], 21);
    const [batched] = run("Gemm", [shaped([1, 2, 2], 1, 2, 3, 4), b], { transA: 1 }, 29);
    expectOnly(batched, 31, 42);
    expect(batched.shape).toEqual([1, 2, 1]);
    expect(() => run("Gemm", [floats(1, 2), b], {}, 28)).toThrow("matrices");
  });

  test("MeanVarianceNormalization has an epsilon from opset 29", () => {
    expectOnly(run("MeanVarianceNormalization", [floats(1, 5)], { axes: [], epsilon: 0.5 }, 29)[0], -0.8, 0.8);
  });

  test("the Scatters average from opset 29, and ScatterND may address the whole tensor", () => {
    const [indices, mean] = [vector("int64", 0, 1, 0), { reduction: "mean" }];
    expectOnly(run("ScatterElements", [floats(1, 2, 4), indices, floats(1, 3, 4)], mean, 29)[0], 2, 2.5, 4);
    const integers = [vector("int32", -1, 2), indices, vector("int32", -1, 3, -2)];
    expectOnly(run("ScatterElements", integers, mean, 29)[0], -2, 2);
    expect(() => run("ScatterElements", integers, mean, 28)).toThrow("mean");
    const whole = [floats(1, 2), tensorOf("int32", [2, 0], []), shaped([2, 2], 10, 20, 100, 200)];
    expectOnly(run("ScatterND", whole, { reduction: "add" }, 29)[0], 111, 222);
  });

  test("a float16 Range adds in float32 from opset 27", () => {
    const [steps] = run(
      "Range",
      [0.5, 1000, 1].map((value) => tensorOf("float16", [], [value])),
      {},
      27,
    );
    expect([999.5, 1001].map((value) => holds(steps, 999, value))).toEqual([true, false]);
  });

  test("SpaceToDepth has a mode from opset 28", () => {
    const x = shaped([1, 2, 2, 2], ...range(8));
    expectOnly(run("SpaceToDepth", [x], { blocksize: 2, mode: "CRD" }, 28)[0], ...range(8));
    expectOnly(run("SpaceToDepth", [x], { blocksize: 2 }, 28)[0], 0, 4, 1, 5, 2, 6, 3, 7);
  });
});

describe("windows", () => {
  test.each([
    ["SAME_UPPER", [1, 10, 102, 20]],
    ["SAME_LOWER", [10, 102, 20, 200]],
  ])("ConvTranspose crops an odd pad as %s says", (auto_pad, expected) => {
    const operands = [shaped([1, 1, 2], 1, 2), shaped([1, 1, 3], 1, 10, 100)];
    expectOnly(run("ConvTranspose", operands, { auto_pad, strides: [2] })[0], ...expected);
  });

  test.each([
    ["SAME_UPPER", [21, 2]],
    ["SAME_LOWER", [10, 21]],
  ])("Conv pads as %s says", (auto_pad, expected) => {
    expectOnly(run("Conv", [shaped([1, 1, 2], 1, 2), shaped([1, 1, 2], 1, 10)], { auto_pad })[0], ...expected);
  });

  test("with ceil_mode, a pool's only window may be wider than its input", () => {
    const [x, window] = [shaped([1, 1, 2], 1, 4), { kernel_shape: [3], strides: [2], ceil_mode: 1 }];
    expectOnly(run("MaxPool", [x], window)[0], 4);
    expectOnly(run("AveragePool", [x], { ...window, count_include_pad: 1 })[0], 2.5);
    expect(() => run("MaxPool", [x], { ...window, kernel_shape: [4] })).toThrow("larger");
  });
});

describe("standard algorithms are inside", () => {
  const f = Math.fround;
  const sum = (values: number[], start = 0) => values.reduce((a, b) => f(a + b), start);
  const exp = (value: number) => f(Math.exp(f(value)));
  const mean = (x: number[]) => f(sum(x) / x.length);
  const logSumExp = (x: number[], top = Math.max(...x)) => f(top + f(Math.log(sum(x.map((v) => exp(v - top))))));
  const normalized = (
    x: number[],
    center: number,
    variance: number,
    scale = f(1 / f(Math.sqrt(f(variance + f(1e-5))))),
  ) => x.map((v) => f(f(v * scale) - f(center * scale)));

  function onlineSoftmax(x: number[]) {
    let [top, total] = [-Infinity, 0];
    for (const v of x)
      [top, total] = [Math.max(top, v), f(f(total * exp(top - Math.max(top, v))) + exp(v - Math.max(top, v)))];
    return x.map((v) => f(exp(v - top) / total));
  }

  function baseTwoSoftmax(x: number[]) {
    const scaled = x.map((v) => f(v * f(Math.LOG2E)));
    const powers = scaled.map((v) => f(2 ** f(v - Math.max(...scaled))));
    return powers.map((power) => f(power * f(1 / sum(powers))));
  }

  function welford(x: number[]) {
    let [center, squares] = [0, 0];
    x.forEach((v, at) => {
      const step = f(v - center);
      center = f(center + f(step / (at + 1)));
      squares = f(squares + f(step * f(v - center)));
    });
    return normalized(x, center, f(squares / x.length));
  }

  const ALGORITHMS: [op: string, how: string, compute: (x: number[]) => number[]][] = [
    ["Softmax", "by logsumexp", (x) => x.map((v) => exp(v - logSumExp(x)))],
    ["Softmax", "online", onlineSoftmax],
    ["Softmax", "in base 2", baseTwoSoftmax],
    ["LogSoftmax", "by logsumexp", (x) => x.map((v) => f(v - logSumExp(x)))],
    ["LogSoftmax", "of a softmax", (x) => onlineSoftmax(x).map((v) => f(Math.log(v)))],
    ["ReduceLogSumExp", "in pairs", (x) => [x.reduce((a, b) => logSumExp([a, b]))]],
    ["ReduceMean", "term by term", (x) => [sum(x.map((v) => f(v * f(1 / x.length))))]],
    ["ReduceMean", "as a running mean", (x) => [x.reduce((m, v, at) => f(m + f(f(v - m) / (at + 1))))]],
    ["ReduceL2", "by hypot", (x) => [x.reduce((a, b) => f(Math.hypot(a, b)), 0)]],
    ["LayerNormalization", "by Welford", welford],
    [
      "LayerNormalization",
      "in one pass",
      (x) => normalized(x, mean(x), f(mean(x.map((v) => f(v * v))) - f(mean(x) ** 2))),
    ],
    ["Sigmoid", "by Tanh", (x) => x.map((v) => f(f(Math.tanh(v / 2)) / 2 + 0.5))],
    ["Tanh", "by Exp", (x) => x.map((v) => f(1 - f(2 / f(exp(2 * v) + 1))))],
    ["HardSwish", "by Relu6", (x) => x.map((v) => f(f(v * Math.min(Math.max(f(v + 3), 0), 6)) * f(1 / 6)))],
    ["Softplus", "with a threshold", (x) => x.map((v) => (v > 20 ? v : f(Math.log1p(exp(v)))))],
    [
      "Mish",
      "as one quotient",
      (x) => x.map((v, _, __, n = f(exp(v) * f(exp(v) + 2))) => (v > 20 ? v : f(v * f(n / f(n + 2))))),
    ],
    ["Swish", "as a quotient", (x) => x.map((v) => f(v / f(1 + exp(-v))))],
    ["Elu", "by expm1", (x) => x.map((v) => (v < 0 ? f(Math.expm1(v)) : v))],
  ];

  test.each(ALGORITHMS)("%s %s", (op, _, compute) => {
    for (const seed of range(120)) {
      const [length, offset] = [[2, 3, 7, 50][seed % 4], [0, 200, -30][seed % 3]];
      const drawn = range(length).map((at) => f(offset + 4 * Math.sin(seed + at * at)));
      const x = seed % 5 < 2 ? drawn.map(Math.round) : seed % 5 === 2 ? drawn.toSorted((a, b) => a - b) : drawn;
      const scale = op === "LayerNormalization" ? [floats(...x.map(() => 1))] : [];
      expect(accepts(run(op, [floats(...x), ...scale], {}, 24)[0], compute(x)), x.join()).toBe(true);
    }
  });
});

describe("garbage is outside", () => {
  const [lowest, unsure] = [
    -3.4028234663852886e38,
    (lo: number[], hi: number[]): Envelope => ({ ...storedEnvelope(floats(...lo)), hi: Float64Array.from(hi) }),
  ];

  test("an unsorted TopK still gives the top elements", () => {
    const [values, indices] = run("TopK", [floats(1, 5, 3, 2), vector("int64", 2)], { sorted: 0 }, 22, 2);
    expect(
      [
        [5, 3],
        [3, 5],
        [5, 2],
        [77, 3],
      ].map((row) => accepts(values, row)),
    ).toEqual([true, true, false, false]);
    expect(
      [
        [1, 2],
        [2, 1],
        [1, 3],
      ].map((row) => accepts(indices, row)),
    ).toEqual([true, true, false]);
  });

  test("a TopK's unsure place is one of the contenders'", () => {
    const [, indices] = run("TopK", [unsure([0, 4, 4.5, 0], [0, 5, 5.5, 0]), vector("int64", 1)], {}, 22, 2);
    expect([indices.lo[0], indices.hi[0]]).toEqual([1, 2]);
  });

  test("the spec's answers for all zeros", () => {
    expectOnly(run("LpNormalization", [shaped([2, 2], 0, 0, 3, 4)])[0], 0, 0, 0.6, 0.8);
    const [y, scale, zero] = run("DynamicQuantizeLinear", [floats(0, 0)], {}, 22, 3);
    expectOnly(y, 0, 0);
    expectOnly(scale, 1);
    expectOnly(zero, 0);
  });

  test.each<[string, Tensor[], legal: number[], garbage: number, Attrs?]>([
    ["Sub", [floats(Infinity), floats(Infinity)], [NaN], 0],
    ["Div", [floats(0), floats(0)], [NaN], 1],
    ["Mul", [floats(0), floats(Infinity)], [NaN, 0], 1],
    ["Pow", [floats(NaN), floats(3)], [NaN], 1],
    ["Pow", [floats(Infinity), floats(3)], [Infinity], 1],
    ["Pow", [vector("int32", -1), vector("int32", 101)], [-1], 1],
    ["Sin", [floats(Infinity)], [NaN, 1], 2],
    ["ReduceLogSumExp", [floats(Infinity, NaN)], [NaN, Infinity], 1],
    ["ReduceLogSumExp", [floats(1, NaN)], [NaN], 1],
    ["Sign", [floats(NaN)], [NaN, 0], 2],
    ["Softsign", [floats(Infinity)], [NaN, 1], 0],
    ["Softmax", [floats(1, NaN)], [NaN, 1], 2],
    ["LogSoftmax", [floats(1, Infinity)], [NaN, -Infinity], 1],
    ["MatMul", [floats(1, NaN), floats(1, 2)], [NaN], 1],
    ["MatMul", [floats(1, Infinity), floats(1, -2)], [-Infinity, NaN], 1],
    ["MaxPool", [shaped([1, 1, 2], 3, NaN)], [NaN, 3, lowest], 4, { kernel_shape: [2] }],
    ["ReduceProd", [floats(1e-30, 1e-30, 2)], [0], 1e-30],
    ["ReduceMean", [vector("int32", 1, 2, 3)], [2], 3],
    [
      "GridSample",
      [shaped([1, 1, 1, 1], 1), shaped([1, 1, 1, 2], 9, 9)],
      [1],
      9,
      { mode: "cubic", padding_mode: "border" },
    ],
  ])("%s, row %#", (op, operands, legal, garbage, attrs) => {
    const [result] = run(op, operands, attrs);
    expect([...legal, garbage].map((value) => holds(result, 0, value))).toEqual([...legal.map(() => true), false]);
  });

  test("a product with a zero may skip the NaN that it meets", () => {
    expect(holds(run("MatMul", [floats(1, NaN), floats(1, 0)])[0], 0, 1)).toBe(true);
  });

  test("an unsure index picks something from the data", () => {
    const [index] = run("Cast", [unsure([0.9], [1.1])], { to: 7 });
    const [picked] = run("Gather", [floats(3, 4), index]);
    expect([3, 4, 5].map((value) => holds(picked, 0, value))).toEqual([true, true, false]);
  });

  test("a Resize by scales is undefined with a policy for the aspect ratio", () =>
    expect(() => run("Resize", [floats(1), floats(), floats(2)], { keep_aspect_ratio_policy: "not_smaller" })).toThrow(
      "its checker refuses it",
    ));

  test("an infinity in a Resize opens only its neighbours", () => {
    const operands = [floats(Infinity, 1, 1, 1, 1, 1), floats(), floats(2)];
    const [resized] = run("Resize", operands, { mode: "linear" });
    expect([1, 11].map((at) => holds(resized, at, NaN))).toEqual([true, false]);
  });
});

describe("what the spec leaves open is inside, and what it settles is not", () => {
  test("a subnormal may be flushed, when it is read and when it is made", () => {
    const results = [run("Identity", [floats(1e-40)]), run("Mul", [floats(1e-20), floats(1e-20)])];
    expect(results.map(([result]) => [0, 1e-37].map((value) => holds(result, 0, value)))).toEqual([
      [true, false],
      [true, false],
    ]);
  });

  test("beside a NaN, Max may give either operand", () => {
    const [result] = run("Max", [floats(NaN, 2), floats(2, NaN)]);
    expect(
      [
        [NaN, NaN],
        [2, 2],
        [1, 2],
        [2, 3],
      ].map((row) => accepts(result, row)),
    ).toEqual([true, true, false, false]);
  });

  test("an integer sum is open if any order of it overflows", () => {
    const sumOf = (...terms: number[]) => run("ReduceSum", [vector("int32", ...terms)])[0];
    expect(
      [sumOf(2 ** 31 - 1, -1, 1), sumOf(-(2 ** 31), 1, -1), sumOf(2 ** 31 - 2, -1, 1)].map((sum) => holds(sum, 0, 0)),
    ).toEqual([true, true, false]);
  });

  test("ties go to the even number, and to the index that is asked for", () => {
    expectOnly(run("Round", [floats(0.5, 1.5, 2.5, -1.5)])[0], 0, 2, 2, -2);
    expectOnly(run("ArgMax", [floats(3, 1, 3)])[0], 0);
    expectOnly(run("ArgMax", [floats(3, 1, 3)], { select_last_index: 1 })[0], 2);
  });

  test("a fraction may be added to whole numbers first, and then rounds at every step", () => {
    const ones = tensorOf(
      "float16",
      [64],
      range(64).map((at) => (at % 2 ? -30 : 30)),
    );
    const [whole] = run("ReduceSum", [ones]);
    const [sum] = run("Add", [whole, vector("float16", 2 ** -10)]);
    expect([0, 20, 40].map((value) => holds(sum, 0, value))).toEqual([true, true, false]);
  });
});

test("a region with millions of samples gets no envelope, rather than minutes of work", () => {
  const operands = [
    shaped([1, 600, 1, 1], ...range(600)),
    shaped([1, 4], 0.25, 0.25, 128.25, 128.25),
    vector("int64", 0n),
  ];
  expect(() => run("RoiAlign", operands)).toThrow("at this size");
});

test("Einsum broadcasts an ellipsis, and no letter", () => {
  const operands = [shaped([1, 1], 3), shaped([2, 1], 1, 2)];
  expectOnly(run("Einsum", operands, { equation: "...j,...j->..." })[0], 3, 6);
  expect(() => run("Einsum", operands, { equation: "ij,jk->ik" })).toThrow("a letter with two sizes");
});

test("a matrix's zero points are a vector only if it has no batch", () => {
  const bytes = (...shape: number[]) => tensorOf("uint8", shape, range(shape.reduce((a, b) => a * b, 1)));
  const product = (weights: Tensor, zeros: Tensor) => run("MatMulInteger", [bytes(3, 1), weights, bytes(), zeros]);
  for (const [weights, zeros] of [
    [bytes(1, 2), bytes(2)],
    [bytes(2, 1, 2), bytes(2, 1, 2)],
  ])
    expect([...product(weights, zeros)[0].hi].filter(Boolean)).toEqual([]);
  expect(() => product(bytes(2, 1, 2), bytes(2))).toThrow("one element a row or column");
});
