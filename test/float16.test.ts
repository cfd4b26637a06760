import { f16round, getFloat16 } from "@petamoriken/float16";
import { expect, test } from "vitest";
import { fromFloat16Bits, roundToFloat16, toFloat16Bits } from "../src/tensor/float16.js";

const ALL_BITS = Array.from({ length: 0x10000 }, (_, bits) => bits);

test("all 65,536 values decode as a second implementation says, and encode back", () => {
  const wrong = ALL_BITS.filter((bits) => {
    const value = getFloat16(new DataView(Uint16Array.of(bits).buffer), 0, true);
    return !Object.is(fromFloat16Bits(bits), value) || (!Number.isNaN(value) && toFloat16Bits(value) !== bits);
  });
  expect(wrong).toEqual([]);
});

test("every tie goes to even, and its neighbours go to the nearer value", () => {
  const wrong = ALL_BITS.slice(0, 0x7c00).flatMap((bits) => {
    const tie = (fromFloat16Bits(bits) + (bits === 0x7bff ? 65536 : fromFloat16Bits(bits + 1))) / 2;
    const cases = [
      [tie, bits + (bits & 1)],
      [tie * (1 - 2 ** -50), bits],
      [tie * (1 + 2 ** -50), bits + 1],
    ];
    return cases.filter(
      ([value, expected]) => toFloat16Bits(value) !== expected || !Object.is(roundToFloat16(-value), f16round(-value)),
    );
  });
  expect(wrong).toEqual([]);
});
