import { expect, test } from "vitest";
import type { Case } from "../src/graph/graph.js";
import type { Profile } from "../src/ops/profile.js";
import { analyze } from "../src/oracles/envelopes.js";
import { holds } from "../src/tensor/envelope.js";
import { tensorOf } from "../src/tensor/tensor.js";
import { caseOf, node, vector } from "./support/models.js";

const legal = ({ model, inputs }: Case, profile: Profile, ...values: number[]) =>
  values.filter((value) => holds(analyze(model, inputs, { profile }).envelopes.get("y")!, 0, value));

test("a narrowed infinity may be clamped, where the profile says so, and no other may", () => {
  const [narrowed, max] = [{ float64: "float32" } as const, 3.4028234663852886e38];
  const negated = (dtype: "float32" | "float64") => caseOf([node("Neg", ["x"], "y")], { x: vector(dtype, Infinity) });
  expect(legal(negated("float64"), { narrowed }, -Infinity, -max)).toEqual([-Infinity]);
  expect(legal(negated("float64"), { narrowed, clampsNarrowed: true }, -Infinity, -max, -1e38)).toEqual([
    -Infinity,
    -max,
  ]);
  expect(legal(negated("float32"), { narrowed, clampsNarrowed: true }, -max)).toEqual([]);
});

test("a zero point that is added before rounding moves a value only near a tie", () => {
  const grid = { s: tensorOf("float32", [], [0.1]), z: tensorOf("int16", [], [-21148]) };
  const quantized = (x: number) =>
    caseOf([node("QuantizeLinear", ["x", "s", "z"], "y")], { x: vector("float32", x) }, grid, 21);
  expect(legal(quantized(-5.050012), {}, -21199, -21198)).toEqual([-21199]);
  expect(legal(quantized(-5.050012), { shiftsBeforeRounding: true }, -21199, -21198)).toEqual([-21199, -21198]);
  expect(legal(quantized(-5.06), { shiftsBeforeRounding: true }, -21199, -21198)).toEqual([-21199]);
});

test("a tie may go either way only where it is computed from dequantized values, which a kernel may fuse", () => {
  const constants = {
    one: tensorOf("float32", [], [1]),
    s: tensorOf("float32", [], [2]),
    z: tensorOf("uint8", [], [1]),
  };
  const quantized = (first: string, op: string, x: number) =>
    caseOf(
      [
        first === "Cast" ? node("Cast", ["x"], "a", { to: 1 }) : node(first, ["x", "one"], "a"),
        node(op, ["a", "one"], "b"),
        node("QuantizeLinear", ["b", "s", "z"], "y"),
      ],
      { x: vector("uint8", x) },
      constants,
      21,
    );
  for (const first of ["DequantizeLinear", "com.microsoft.DequantizeLinear"]) {
    expect(legal(quantized(first, "Add", 0), {}, 0, 1, 2, 3)).toEqual([1, 2]);
    expect(legal(quantized(first, "Mul", 1), {}, 0, 1, 2, 3)).toEqual([1, 2]);
    expect(legal(quantized(first, "Add", 1), {}, 0, 1, 2, 3)).toEqual([2]);
  }
  expect(legal(quantized("Cast", "Add", 0), {}, 0, 1, 2, 3)).toEqual([1]);
});

test("dequantizing from the grid's low end may miss zero, but by far less than a step", () => {
  const grid = { s: tensorOf("float32", [], [0.024668835]), z: tensorOf("int8", [], [1]) };
  const zero = caseOf([node("DequantizeLinear", ["x", "s", "z"], "y")], { x: vector("int8", 1) }, grid);
  expect(legal(zero, {}, 0, 2.4e-7)).toEqual([0]);
  expect(legal(zero, { shiftsBeforeRounding: true }, 0, 2.4e-7, 1e-5)).toEqual([0, 2.4e-7]);
});

test("an unsigned integer that doesn't fit its narrower type may be cast as a negative one", () => {
  const cast = (x: number) => caseOf([node("Cast", ["x"], "y", { to: 1 })], { x: vector("uint32", x) });
  expect(legal(cast(2 ** 32 - 3), { narrowed: { uint32: "int32" } }, -3)).toEqual([-3]);
  expect(legal(cast(3), { narrowed: { uint32: "int32" } }, -3, 3)).toEqual([3]);
});
