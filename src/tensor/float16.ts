// Node 20 has neither Float16Array nor Math.f16round.

const DECODED = Float32Array.from({ length: 0x10000 }, (_, bits) => {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25));
});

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
