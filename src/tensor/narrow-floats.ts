// bfloat16 and the 8-bit floats, which JavaScript has no arrays of.

export interface FloatCodec {
  readonly decode: (bits: number) => number;
  /** Rounds once, to nearest with ties to even. What is too large becomes an infinity, or NaN where there is none. */
  readonly encode: (value: number) => number;
}

/** Adding and subtracting this rounds a small double to an integer, ties to even. */
const ROUNDER = 2 ** 52;

/** A format without infinities uses its highest exponent for numbers too, and has only all ones for NaN. */
function codecOf(exponentBits: number, fractionBits: number, hasInfinity: boolean): FloatCodec {
  const [sign, steps] = [1 << (exponentBits + fractionBits), 1 << fractionBits];
  const leastExponent = 2 - (1 << (exponentBits - 1));
  const [nan, overflow] = hasInfinity ? [sign - steps / 2, sign - steps] : [sign - 1, sign - 1];
  // By the biased exponent. Subnormals are spaced as the first normal numbers are.
  const ulps = Float64Array.from(
    { length: 1 << exponentBits },
    (_, biased) => 2 ** (Math.max(biased - 1, 0) + leastExponent - fractionBits),
  );
  return {
    decode(bits) {
      const [rest, direction] = [bits & (sign - 1), bits & sign ? -1 : 1];
      if (rest >= overflow) return hasInfinity && rest === overflow ? direction * Infinity : NaN;
      return direction * (rest < steps ? rest : steps + (rest % steps)) * ulps[rest >> fractionBits];
    },
    encode(value) {
      if (Number.isNaN(value)) return nan;
      const magnitude = Math.abs(value);
      // Where the logarithm rounds up to the next binade, so does the value.
      const biased = Math.min(Math.max(Math.floor(Math.log2(magnitude)) - leastExponent, 0) + 1, ulps.length - 1);
      const bits = (biased - 1) * steps + (magnitude / ulps[biased] + ROUNDER - ROUNDER);
      return (value < 0 || Object.is(value, -0) ? sign : 0) | Math.min(bits, overflow);
    },
  };
}

export const BFLOAT16 = codecOf(8, 7, true);
export const FLOAT8_E4M3FN = codecOf(4, 3, false);
export const FLOAT8_E5M2 = codecOf(5, 2, true);
