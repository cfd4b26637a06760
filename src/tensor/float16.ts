// Node 20 has neither Float16Array nor Math.f16round.

const DECODED = new Float32Array(0x10000);
// A binade at a time, as every backend's process runs this at its start.
for (let exponent = 0; exponent < 0x1f; exponent++) {
  const [ulp, least] = [2 ** (Math.max(exponent, 1) - 25), exponent === 0 ? 0 : 1024];
  for (let fraction = 0, bits = exponent << 10; fraction < 1024; fraction++, bits++)
    DECODED[bits | 0x8000] = -(DECODED[bits] = (least + fraction) * ulp);
}
DECODED.fill(NaN, 0x7c01, 0x8000).fill(NaN, 0xfc01);
[DECODED[0x7c00], DECODED[0xfc00]] = [Infinity, -Infinity];

/** By exponent + 14: what turns a value of that binade into a count of its ULPs. */
const TO_ULPS = Float64Array.from({ length: 30 }, (_, biased) => 2 ** (24 - biased));
/** Adding and subtracting this rounds a small double to an integer, ties to even. */
const ROUNDER = 2 ** 52;

export const fromFloat16Bits = (bits: number): number => DECODED[bits];

/** Rounds once, to nearest with ties to even. */
export function toFloat16Bits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const magnitude = Math.abs(value);
  if (magnitude >= 65520) return sign | 0x7c00;
  const biased = Math.max(0, 31 - Math.clz32(magnitude * 2 ** 14));
  const ulps = magnitude * TO_ULPS[biased] + ROUNDER - ROUNDER;
  return sign | ((biased << 10) + ulps);
}

export const roundToFloat16 = (value: number): number => DECODED[toFloat16Bits(value)];
