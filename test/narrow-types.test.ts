import { expect, test } from "vitest";
import type { Attrs } from "../src/graph/graph.js";
import { decodeTensor } from "../src/onnx/decode-tensor.js";
import { encodeTensor } from "../src/onnx/encode.js";
import { analyze } from "../src/oracles/envelopes.js";
import { type DType, TYPES } from "../src/tensor/dtype.js";
import { holds } from "../src/tensor/envelope.js";
import { range } from "../src/tensor/shape.js";
import { elementsOf, packedBytesOf, type Tensor, tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, resultOf, vector } from "./support/models.js";

const caseWith = (op: string, operands: Tensor[], attrs: Attrs = {}) =>
  caseOf(
    [
      node(
        op,
        operands.map((_, at) => `x${at}`),
        "y",
        attrs,
      ),
    ],
    Object.fromEntries(operands.map((x, at) => [`x${at}`, x])),
    {},
    26,
  );

/** Each element as its one legal value, or as its bounds. */
function legal(...args: Parameters<typeof caseWith>) {
  const { lo, hi } = resultOf(caseWith(...args));
  return Array.from(lo, (least, i) => (least > hi[i] ? NaN : least === hi[i] ? least : [least, hi[i]]));
}

const to = (dtype: DType, more: Attrs = {}) => ({ to: TYPES[dtype].code, ...more });
const one = (dtype: DType, value: number) => tensorOf(dtype, [], [value]);

test.each([
  ["bfloat16", 0x7f7f, 3.3895313892515355e38, 2 ** -133],
  ["float8e4m3fn", 0x7e, 448, 2 ** -9],
  ["float8e5m2", 0x7b, 57344, 2 ** -16],
] as const)("%s rounds to nearest, and ties to even", (dtype, greatest, max, least) => {
  const { encode, decode } = TYPES[dtype].codec!;
  expect([decode(1), decode(greatest), TYPES[dtype].precision!.max]).toEqual([least, max, max]);
  const wrong = range(greatest).filter((bits) => {
    const tie = decode(bits) / 2 + decode(bits + 1) / 2;
    const near = [decode(bits), tie * (1 - 2 ** -50), tie, tie * (1 + 2 ** -50)].map(encode);
    return (
      near.join() !== [bits, bits, bits + (bits % 2), bits + 1].join() ||
      decode(encode(-decode(bits))) !== -decode(bits)
    );
  });
  expect(wrong).toEqual([]);
  expect([2 * max, NaN].map((value) => decode(encode(value)))).toEqual([
    dtype === "float8e4m3fn" ? NaN : Infinity,
    NaN,
  ]);
});

test("4-bit integers are packed in files, the first of two in the low half", () => {
  const tensor = vector("int4", -8, 7, -1);
  expect([...packedBytesOf(tensor)]).toEqual([0x78, 0x0f]);
  expect(elementsOf(decodeTensor(encodeTensor("x", tensor))[1])).toEqual([-8, 7, -1]);
});

test("a cast to float8 takes effect, and saturates unless told not to", () => {
  const x = [vector("float32", 0.3, 0.002, 464, 465, 1e6, -Infinity, NaN)];
  expect(legal("Cast", x, to("float8e4m3fn"))).toEqual([0.3125, 2 ** -9, 448, 448, 448, -448, NaN]);
  expect(legal("Cast", x, to("float8e4m3fn", { saturate: 0 }))).toEqual([0.3125, 2 ** -9, 448, NaN, NaN, NaN, NaN]);
  expect(legal("Cast", x, to("float8e5m2")).slice(4)).toEqual([57344, -57344, NaN]);
  expect(legal("Cast", x, to("float8e5m2", { saturate: 0 })).slice(4)).toEqual([Infinity, -Infinity, NaN]);
});

test("a cast to 4 bits truncates or rounds a float, and wraps an integer", () => {
  expect(legal("Cast", [vector("float32", 2.25, -2.75, 9)], to("int4"))).toEqual([2, [-3, -2], [-8, 7]]);
  expect(legal("Cast", [vector("int32", 9, -1)], to("int4"))).toEqual([-7, -1]);
});

test("quantizing and dequantizing", () => {
  const x = vector("float32", -100, 1.4, 2.6, 1e6);
  expect(legal("QuantizeLinear", [x, one("float32", 1), one("uint4", 8)])).toEqual([0, 9, 11, 15]);
  expect(legal("QuantizeLinear", [x, one("float32", 0.5), one("float8e5m2", 0)])).toEqual([-192, 3, 5, 57344]);
  const blocked = [vector("int4", -8, 7, 3), vector("float32", 2, 4), vector("int4", 7, -8)];
  const real = resultOf(caseWith("DequantizeLinear", blocked, { axis: 0, block_size: 2 }));
  expect([-30, 0, 44].map((value, at) => [holds(real, at, value), holds(real, at, value + 0.001)])).toEqual(
    range(3).map(() => [true, false]),
  );
  const { model, inputs } = caseWith("QuantizeLinear", [x, one("float32", 1), one("float8e5m2", 2)]);
  expect(analyze(model, inputs).gaps).toMatchObject([{ kind: "undefined" }]);
});

test("bfloat16 arithmetic is rounded or kept wider, and no worse", () => {
  const sum = resultOf(caseWith("Add", [vector("bfloat16", 256), vector("bfloat16", 0.75)]));
  expect([254, 256, 256.75, 258].map((value) => holds(sum, 0, value))).toEqual([false, true, true, false]);
});

test("BitCast keeps the bits, where they are certain", () => {
  expect(legal("BitCast", [vector("bfloat16", 1, -2, 0)], to("uint16"))).toEqual([0x3f80, 0xc000, [0, 0x8000]]);
  expect(legal("BitCast", [vector("uint4", 15, 3)], to("int4"))).toEqual([-1, 3]);
  expect(() => legal("BitCast", [vector("int8", 1)], to("int16"))).toThrow(/differ in width/);
});
