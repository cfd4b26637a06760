// Answers worked out from the spec's text, for the corners that no backend at hand can vouch for.
import { describe, expect, test } from "vitest";
import type { Attrs } from "../../src/graph/graph.js";
import { evaluateNode, storedEnvelope } from "../../src/oracles/envelopes.js";
import { type DType, TYPES } from "../../src/tensor/dtype.js";
import { type Envelope, holds } from "../../src/tensor/envelope.js";
import { range } from "../../src/tensor/shape.js";
import { type Scalar, type Tensor, tensorOf } from "../../src/tensor/tensor.js";
import { metered } from "../../src/tensor/work.js";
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

  test("TopK takes no scalar K", () =>
    expect(() => run("TopK", [floats(1, 5), tensorOf("int64", [], [1])], {}, 22, 2)).toThrow("K must have rank 1"));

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

  test("a TopK of a long unsure row is charged for each place that is in doubt", () => {
    const lows = Array.from({ length: 3000 }, (_, at) => at);
    const rowOf = (width: number) =>
      unsure(
        lows,
        lows.map((lo) => lo + width),
      );
    const top =
      (k: number, width = 1.5) =>
      () =>
        metered({ left: 1e6 }, () => run("TopK", [rowOf(width), vector("int64", k)], {}, 22, 2));
    expect(top(3000, 0.5)).not.toThrow();
    expect(top(2)).not.toThrow();
    expect(top(3000)).toThrow("would take too long");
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

  test("a product holds every order of its factors, though most steps of one order are exact", () => {
    const factors = [-3, -7, 1, -6, Math.fround(-1.177357), -3, -7, 1, 1, 1];
    const [result] = run("ReduceProd", [floats(...factors)]);
    const products = range(factors.length).map((first) =>
      [...factors.slice(first), ...factors.slice(0, first)].reduce((all, factor) => Math.fround(all * factor)),
    );
    expect([products.filter((product) => !holds(result, 0, product)), holds(result, 0, 3115.29)]).toEqual([[], false]);
  });

  test.each(["border", "reflection"])("GridSample with %s padding may read its border's neighbour", (padding_mode) => {
    const sampled = (...row: number[]) =>
      run("GridSample", [shaped([1, 1, 1, 3], ...row), shaped([1, 1, 1, 2], -1, 0)], { padding_mode })[0];
    const rows = [sampled(1, -Infinity, 3), sampled(1, 2, -Infinity)];
    expect([...rows.map((result) => holds(result, 0, NaN)), holds(rows[1], 0, 1.001)]).toEqual([true, false, false]);
  });

  test("GridSample may round a position that has more digits than its grid's type", () => {
    const admits = (dtype: DType) => {
      const rows = tensorOf(
        dtype,
        [1, 1, 687, 1],
        range(687).map((at) => at % 2),
      );
      return holds(run("GridSample", [rows, tensorOf(dtype, [1, 1, 1, 2], [0, -0.625])])[0], 0, 0.25);
    };
    expect([admits("float16"), admits("float32")]).toEqual([true, false]);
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

describe("nothing is left open that the text decides", () => {
  const halves = (...values: number[]) => vector("float16", ...values);
  const isOpenAt = (result: Envelope) => range(result.lo.length).map((at) => holds(result, at, 1000));

  test("DequantizeLinear subtracts the zero point before anything is rounded", () => {
    const operands = [vector("uint16", 32769, 32761), halves(0.5), vector("uint16", 32768)];
    const [result] = run("DequantizeLinear", operands, {}, 21);
    expect([accepts(result, [0.5, -3.5]), holds(result, 0, 0.49), holds(result, 1, -4)]).toEqual([true, false, false]);
    const coarse = [vector("uint8", 201), vector("bfloat16", 1), vector("uint8", 200)];
    expect([1, 0.9].map((value) => holds(run("DequantizeLinear", coarse, {}, 21)[0], 0, value))).toEqual([true, false]);
  });

  test.each<[DType, Scalar, Scalar, Scalar]>([
    ["float16", 40000, 40000, Infinity],
    ["bfloat16", 2 ** 127, 2 ** 127, Infinity],
    ["float32", 2 ** 127, 2 ** 127, Infinity],
    ["float64", 2 ** 1023, 2 ** 1023, Infinity],
    ["int8", 100, 100, -28],
    ["uint64", 2n ** 64n - 3n, 2n ** 64n - 3n, 2n ** 64n - 4n],
  ])("a Scatter's mean of %s doesn't overflow on the way", (dtype, value, mean, wrong) => {
    const operands = [vector(dtype, value), vector("int64", 0), vector(dtype, value)];
    const [result] = run("ScatterElements", operands, { reduction: "mean" }, 29);
    expect([holds(result, 0, mean), holds(result, 0, wrong)]).toEqual([true, false]);
  });

  test("the zeros of a long dot product don't count as roundings", () => {
    const errorWith = (zeros: number) => {
      const padded = (value: number) => floats(...range(100 + zeros).map((at) => (at < 100 ? 0.3 : value)));
      const [{ lo, hi }] = run("MatMul", [padded(0), padded(0.7)]);
      return hi[0] - lo[0];
    };
    expect(errorWith(2000) / errorWith(0)).toBeCloseTo(1);
  });

  test("LogCumSumExp follows the rules for each prefix", () => {
    const x = shaped([4, 2], 1, -Infinity, Infinity, -Infinity, Infinity, 2, 2, NaN);
    const [result] = run("LogCumSumExp", [x], {}, 29);
    expectOnly(result, 1, -Infinity, Infinity, -Infinity, Infinity, 2, Infinity, NaN);
    expect(range(8).filter((at) => holds(result, at, NaN))).toEqual([7]);
    expectOnly(run("LogCumSumExp", [floats(Infinity, NaN, 1)], {}, 29)[0], Infinity, NaN, NaN);
  });

  test("GeGLU of float16 is computed in float32", () => {
    const [result] = run("GeGLU", [halves(-3), halves(100)], {}, 29);
    expect([-0.405, -0.44].map((value) => holds(result, 0, value))).toEqual([true, false]);
  });

  test("a hidden key opens only its own head, and a hidden NaN value is passed on or skipped", () => {
    const heads = (...values: number[]) => shaped([1, 2, values.length / 2, 1], ...values);
    const attended = (keys: Tensor, values: Tensor) =>
      run("Attention", [heads(1, 1), keys, values, tensorOf("bool", [1, 2], [1, 0])], {}, 23)[0];
    expect(isOpenAt(attended(heads(1, 2, 1, NaN), heads(3, 4, 5, 6)))).toEqual([false, true]);
    expect(isOpenAt(attended(heads(1, 2, 1, 2), heads(3, 4, 5, Infinity)))).toEqual([false, true]);
    const result = attended(heads(1, 2, 1, 2), heads(3, 4, 5, NaN));
    expect(
      [
        [3, 5],
        [3, NaN],
        [NaN, 5],
        [3, 6],
      ].map((values) => accepts(result, values)),
    ).toEqual([true, true, false, false]);
  });

  test("a NaN in a Fourier transform is passed on or skipped", () => {
    const [result] = run("DFT", [shaped([1, 2, 1], 1, NaN)], {}, 20);
    expect([accepts(result, [NaN, 0, NaN, NaN]), isOpenAt(result).includes(true)]).toEqual([true, false]);
  });

  test("a sample on the image's border opens only its own bin", () => {
    const operands = [shaped([1, 1, 2, 2], 1, 2, 3, 4), shaped([1, 4], 0.5, 0.5, 4.5 - 4 / 3, 1.5), vector("int64", 0)];
    expect(isOpenAt(run("RoiAlign", operands, { output_width: 2, sampling_ratio: 1 })[0])).toEqual([false, true]);
  });

  test("a mel band whose corner depends on a rounding stays within 0 and 1", () => {
    const sizes = [1, 15, 8000].map((size) => tensorOf("int64", [], [size]));
    const [result] = run("MelWeightMatrix", [...sizes, scalar(500), scalar(3500)]);
    expect([Math.min(...result.lo), Math.max(...result.hi) < 1.001]).toEqual([0, true]);
    expect(result.hi.some((hi, at) => hi - result.lo[at] > 0.1)).toBe(true);
  });

  test("the bits of a zero, or of a rounded float, lie between those of its ends", () => {
    const bits = (x: Tensor | Envelope) => run("BitCast", [x], { to: TYPES.int32.code }, 26)[0];
    expect([0, -(2 ** 31), 1].map((value) => holds(bits(floats(0)), 0, value))).toEqual([true, true, false]);
    const root = bits(run("Sqrt", [floats(2)])[0]);
    expect([0x3fb504f3, 0x3fb50500].map((value) => holds(root, 0, value))).toEqual([true, false]);
  });
});

describe("Resize of integers", () => {
  const shrunk = (attrs: Attrs, ...values: number[]) => {
    const operands = [tensorOf("uint8", [2, 2], values), floats(), floats(), vector("int64", 1, 1)];
    return run("Resize", operands, { mode: "linear", ...attrs }, 18)[0];
  };
  const legal = (result: Envelope) => range(256).filter((value) => holds(result, 0, value));

  test("may round after each axis when it antialiases, and by no more", () => {
    // Exactly it is 10.25. Rows that are rounded to 11 and 10 give 11.
    expect(legal(shrunk({ antialias: 1 }, 10, 11, 10, 10))).toEqual([9, 10, 11]);
    expect(legal(shrunk({}, 10, 11, 10, 10))).toEqual([10]);
  });

  test("of 8 bits may keep its coordinates in fixed point", () => {
    const stretched = (dtype: DType) =>
      run("Resize", [vector(dtype, 0, 243), floats(), floats(), vector("int64", 7)], { mode: "linear" }, 18)[0];
    // Exactly it is 52.07, and 51.9 with a coordinate of 219 / 1024.
    expect([holds(stretched("uint8"), 2, 51), holds(stretched("int32"), 2, 51)]).toEqual([true, false]);
  });
});
