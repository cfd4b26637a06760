// Products and windows are computed in panels. These sizes cross the panels' edges, against plain loops.
import { expect, test } from "vitest";
import { matMul } from "../src/ops/linear.js";
import { storedEnvelope } from "../src/oracles/envelopes.js";
import type { DType } from "../src/tensor/dtype.js";
import { holds, integerAt, isExact, isExactAt } from "../src/tensor/envelope.js";
import { range, type Shape, sizeOf } from "../src/tensor/shape.js";
import { type Scalar, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, resultOf, vector } from "./support/models.js";

const valueAt = (at: number) => ((at * at + 3 * at) % 23) - 11;
const filled = (dtype: DType, shape: Shape) => tensorOf(dtype, shape, range(sizeOf(shape)).map(valueAt));
const sum = (count: number, term: (at: number) => number) => range(count).reduce((total, at) => total + term(at), 0);
const product = (dtype: DType, a: Scalar[], b: Scalar[]) =>
  matMul(storedEnvelope(vector(dtype, ...a)), storedEnvelope(vector(dtype, ...b)));

test.each<DType>(["float32", "int32"])("a %s product is right in every panel", (dtype) => {
  const [m, k, n] = [260, 2, 263];
  const result = matMul(storedEnvelope(filled(dtype, [2, m, k])), storedEnvelope(filled(dtype, [k, n])));
  const expected = (at: number) => sum(k, (j) => valueAt(Math.floor(at / n) * k + j) * valueAt(j * n + (at % n)));
  expect([isExact(result), result.lo.findIndex((value, at) => value !== expected(at))]).toEqual([true, -1]);
});

test.each<DType>(["float32", "int32"])("a product of %s intervals holds its corners, and little more", (dtype) => {
  const between = (lo: number[], hi: number[]) => ({
    ...storedEnvelope(vector(dtype, ...lo)),
    hi: Float64Array.from(hi),
  });
  const result = matMul(between([100, -50], [101, -50]), between([100, 10], [102, 11]));
  expect([9450, 9802, 9440, 9803].map((value) => holds(result, 0, value))).toEqual([true, true, false, false]);
});

test("an integer product is exact past 2^53, and open where a partial sum may overflow", () => {
  const big = 2n ** 30n + 1n;
  expect(integerAt(product("int64", [big, 3], [big, 1]), 0)).toBe(big * big + 3n);
  const exact = (...terms: number[]) =>
    isExactAt(
      product(
        "int32",
        terms,
        terms.map(() => 2 ** 15),
      ),
      0,
    );
  expect([exact(2 ** 15, -(2 ** 15)), exact(2 ** 15, 2 ** 15, -1), exact(-(2 ** 16), -1, 5)]).toEqual([
    true,
    false,
    false,
  ]);
});

test.each<DType>(["int64", "uint64"])("large %s products are those of BigInt", (dtype) => {
  for (const seed of range(200)) {
    const [length, bits] = [[1, 3, 40, 600][seed % 4], BigInt(20 + (seed % 41))];
    const drawn = (width: bigint, salt: number) =>
      range(length).map((at) =>
        BigInt[dtype === "int64" ? "asIntN" : "asUintN"](Number(width), BigInt(seed + at + salt) ** 23n),
      );
    const [a, b] = [drawn(bits, 7), drawn(62n - bits, 1001)];
    const terms = a.map((x, at) => x * b[at]);
    const [up, down] = [1n, -1n].map((sign) => terms.filter((term) => term * sign > 0).reduce((x, y) => x + y, 0n));
    const fits = dtype === "int64" ? up < 2n ** 63n && down >= -(2n ** 63n) : up < 2n ** 64n;
    const result = product(dtype, a, b);
    expect(isExactAt(result, 0) && integerAt(result, 0)).toBe(fits && up + down);
  }
});

test.each([
  ["Conv", (taps: number[]) => sum(9, (tap) => taps[tap] * valueAt(tap))],
  ["LpPool", (taps: number[]) => sum(9, (tap) => Math.abs(taps[tap]))],
])("%s is right in every window of a large image", (op, rule) => {
  const side = 100;
  const inputs = { x: filled("float32", [1, 1, side, side]), w: filled("float32", [1, 1, 3, 3]) };
  const attrs = { kernel_shape: [3, 3], pads: [1, 1, 1, 1], ...(op === "LpPool" && { p: 1 }) };
  const result = resultOf(caseOf([node(op, op === "Conv" ? ["x", "w"] : ["x"], "y", attrs)], inputs));
  const pixel = (row: number, column: number) =>
    Math.min(row, column) < 0 || Math.max(row, column) >= side ? 0 : valueAt(row * side + column);
  const window = (at: number) =>
    range(9).map((tap) => pixel(Math.floor(at / side) + Math.floor(tap / 3) - 1, (at % side) + (tap % 3) - 1));
  expect([result.shape, result.lo.findIndex((value, at) => value !== rule(window(at)))]).toEqual([
    [1, 1, side, side],
    -1,
  ]);
});

test("a lookup in a large table bounds only the rows that it reads", () => {
  const data = new Float32Array(2 ** 22);
  data.set([7, NaN, 1e-40, -2], data.length - 4);
  const table = { dtype: "float32", shape: [2 ** 20, 4], data } as const;
  const before = process.memoryUsage().arrayBuffers;
  const row = resultOf(caseOf([node("Gather", ["table", "i"], "y")], { i: vector("int64", -1) }, { table }));
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(data.byteLength);
  expect([7, NaN, 0, -2].map((value, at) => holds(row, at, value))).toEqual([true, true, true, true]);
  expect(storedEnvelope(table).hi.at(-4)).toBe(7);
});
