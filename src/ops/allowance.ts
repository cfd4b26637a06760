import { type DType, type Precision, TYPES } from "../tensor/dtype.js";

export const precisionOf = (dtype: DType): Precision => TYPES[dtype].precision ?? TYPES.float64.precision!;

/** The rounding of inner steps that float16 kernels do in float32. */
export const innerUnit = (dtype: DType): number => Math.min(precisionOf(dtype).unit, precisionOf("float32").unit);

/** Errors, counted in roundings (half ULPs) of the result's type. */
export interface Allowance {
  /** Relative to the result. */
  readonly relative: number;
  /** Relative to 1, for a function that is approximated absolutely. */
  readonly floor?: number;
  /** Relative to the argument, in roundings of at least float32: the cost of range reduction. */
  readonly argument?: number;
  readonly reason: string;
}

export const allowance = {
  rounded: { relative: 1, reason: "One rounding to the declared type, or none." },
  product: { relative: 2, reason: "Factors may be regrouped, and a constant one folded first." },
  quotient: { relative: 3, reason: "Division may be multiplication by a rounded reciprocal." },
  root: { relative: 4, reason: "Vector code refines an estimate of the reciprocal root." },
  exp: { relative: 8, argument: 2, reason: "A polynomial after range reduction." },
  log: { relative: 8, floor: 2, reason: "A polynomial whose error near 1 is absolute." },
  pow: { relative: 8, argument: 4, reason: "exp(y log x), or repeated multiplication." },
  sine: { relative: 6, floor: 4, argument: 2, reason: "Approximated absolutely, after reduction by pi." },
  tan: { relative: 10, argument: 2, reason: "A quotient of sine and cosine." },
  arc: { relative: 10, floor: 4, reason: "A polynomial, subtracted from pi/2 on part of the range." },
  hyperbolic: {
    relative: 10,
    floor: 6,
    argument: 2,
    reason: "Sums of exponentials or logarithms, which cancel near 0.",
  },
  sigmoid: { relative: 8, floor: 6, reason: "Sigmoid and Tanh are rational approximations, clamped in the tails." },
  erf: { relative: 8, floor: 10, reason: "The common polynomials are good to about 5e-7, absolutely." },
  softmax: {
    relative: 12,
    reason: "An exponential and a quotient, besides the errors of the sum and of a rounded exponent.",
  },
  rescale: { relative: 10, reason: "An online softmax rescales its sums for every 8 keys, in float32 or wider." },
  requantize: {
    relative: 0,
    floor: 4,
    reason: "A quantized kernel may add the zero point, up to 256 steps, before it rounds, as MLAS's QLinearAdd does.",
  },
  fourier: {
    relative: 0,
    floor: 4,
    argument: 2,
    reason: "A fast transform's factors, for each pass and by their angles.",
  },
  window: { relative: 0, floor: 10, reason: "The spec's function bodies give a window's coefficients to six digits." },
  mel: { relative: 16, reason: "The edge of a mel band goes through a logarithm and a power, in float32." },
  interpolate: { relative: 8, argument: 16, reason: "Rounded weights, from coordinates computed in float32." },
  determinant: { relative: 16, reason: "Elimination with pivoting, per row and relative to Hadamard's bound." },
} as const satisfies Record<string, Allowance>;
