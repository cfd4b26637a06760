import { FLOATS, isFloat, isUnsigned, TYPES } from "../tensor/dtype.js";
import {
  blank,
  type Envelope,
  isExact,
  isExactAt,
  magnitudeAt,
  markMaybeNaN,
  mayBeNaN,
  reshaped,
  setAnything,
  setNaN,
} from "../tensor/envelope.js";
import { allowance, innerUnit, precisionOf } from "./allowance.js";
import { type Draft, node, type Span, type Value } from "./draft.js";
import { elementwise } from "./elementary.js";
import { divide, multiply, over, requireDivisible, square, subtract } from "./interval/arithmetic.js";
import { converted, throughFloats } from "./interval/convert.js";
import { integerwise, wrapped } from "./interval/integer.js";
import { aligned, commonShape, expanded } from "./interval/layout.js";
import { equal, less, lessOrEqual, maximum, minimum, where } from "./interval/order.js";
import { scalar, store, storeWidened } from "./interval/rounding.js";
import { add } from "./interval/sum.js";
import { type Call, defined, demand, type Family, type Kin, type Operator } from "./operator.js";

type Binary = (a: Envelope, b: Envelope) => Envelope;

/** Before opset 7, `axis` says where the second operand's shape starts in the first's. */
function operandsOf(call: Call): [Envelope, Envelope] {
  const [a, b] = call.inputs;
  if (call.node.attrs.axis === undefined) return [a, b];
  const trailing = Math.max(0, a.shape.length - call.axis() - b.shape.length);
  return [a, reshaped(b, [...b.shape, ...Array<number>(trailing).fill(1)])];
}

const inAnyOrder = (draft: Draft, x: Value): Value[] => draft.rng.shuffled([x, draft.partner(x)]);

export const ARITHMETIC: Family = { plainest: ["Add", "Sub", "Mul"], ownKernels: true };
const COMPARISONS: Family = { plainest: ["Less", "Greater", "Equal"] };
const LOGIC: Family = { plainest: ["And", "Or"] };

const additive: Kin = { siblings: ["Add", "Sub", "Sum"] };
const multiplicative: Kin = { siblings: ["Mul", "Div"] };
const extreme: Kin = { siblings: ["Max", "Min"] };
const ordering: Kin = { family: COMPARISONS };

const binary = (rule: Binary, kin?: Kin): Operator => ({
  family: ARITHMETIC,
  ...kin,
  evaluate: (call) => rule(...operandsOf(call)),
  draw: (draft, x) => node(inAnyOrder(draft, x)),
});

const variadic = (rule: (operands: readonly Envelope[]) => Envelope, kin?: Kin): Operator => ({
  family: ARITHMETIC,
  ...kin,
  evaluate: ({ inputs }) => rule(inputs),
  draw: (draft, x) =>
    node(
      draft.rng.shuffled([x, ...Array.from({ length: draft.rng.pick([0, 1, 1, 1, 2, 3]) }, () => draft.partner(x))]),
    ),
});

const DIVISORS: Span = [1, 7];

export const Add = binary(add, additive);
export const Sub = binary(subtract, additive);
export const Mul = binary(multiply, multiplicative);
export const Div: Operator = {
  ...binary(divide, multiplicative),
  draw: (draft, x) => node(draft.rng.chance(0.5) ? [x, draft.partner(x, DIVISORS)] : inAnyOrder(draft, x)),
};

export const Max = variadic((operands) => operands.reduce(maximum), extreme);
export const Min = variadic((operands) => operands.reduce(minimum), extreme);
export const Sum = variadic((operands) => add(...operands), additive);
export const Mean = variadic((operands) => over(add(...operands), operands.length));

export const Equal = binary(equal, { family: COMPARISONS });
export const Less = binary(less, ordering);
export const LessOrEqual = binary(lessOrEqual, ordering);
export const Greater = binary((a, b) => less(b, a), ordering);
export const GreaterOrEqual = binary((a, b) => lessOrEqual(b, a), ordering);

export const And = binary(minimum, { family: LOGIC });
export const Or = binary(maximum, { family: LOGIC });
export const Xor = binary((a, b) => integerwise(a, b, (x, y) => x ^ y), { family: LOGIC });
export const Not = elementwise((x) => subtract(scalar("bool", 1), x));

export const BitwiseAnd = binary((a, b) => integerwise(a, b, (x, y) => x & y));
export const BitwiseOr = binary((a, b) => integerwise(a, b, (x, y) => x | y));
export const BitwiseXor: Operator = { ...Xor, family: ARITHMETIC };
export const BitwiseNot = elementwise((x) => integerwise(x, x, (a) => wrapped(x.dtype, ~a)));

export const BitShift: Operator = {
  evaluate(call) {
    const [x, shifts] = call.inputs;
    const { bits } = TYPES[x.dtype];
    defined(
      call.signature.since >= 28 || shifts.hi.every((most, i) => shifts.lo[i] >= 0 && most < bits),
      "a shift out of range",
    );
    const left = call.choice("direction", ["LEFT", "RIGHT"]) === "LEFT";
    return integerwise(x, shifts, (a, b) => {
      const shift = b < 0 || b > bits ? BigInt(bits) : b;
      return left ? wrapped(x.dtype, a << shift) : a >> shift;
    });
  },
  draw(draft, x) {
    const { bits } = TYPES[x.dtype];
    const shifts = draft.rng.pick<Span>([
      [0, 3],
      [0, bits - 1],
      ...(draft.opset >= 28 ? [[-2, bits + 2] as const] : []),
    ]);
    return node([x, draft.partner(x, shifts)], { direction: draft.rng.pick(["LEFT", "RIGHT"]) });
  },
};

export const Where: Operator = {
  takes: { position: 1 },
  evaluate: ({ inputs: [condition, a, b] }) => where(condition, a, b),
  draw: (draft, x) => node([draft.partner(x, undefined, "bool"), ...inAnyOrder(draft, x)]),
};

/** The spec's answer for two numbers, special cases included. */
function remainder(a: number, b: number, truncates: boolean): number {
  const rest = a % b;
  return truncates || rest === 0 || rest < 0 === b < 0 ? rest : rest + b;
}

/**
 * It may be computed as a - trunc(a / b) * b, or with floor, and so is wide wherever that quotient is close to an
 * integer. Until opset 28 the spec asked for C's fmod, which is exact.
 */
function floatRemainder(left: Envelope, right: Envelope, truncates: boolean, asInC: boolean): Envelope {
  const [a, b] = aligned(left, right);
  const out = blank(a.dtype, a.shape);
  const precision = precisionOf(a.dtype);
  const quotients = divide(a, b);
  const rounded = truncates ? Math.trunc : Math.floor;
  for (let i = 0; i < out.lo.length; i++) {
    const [x, y, whole] = [a.lo[i], b.lo[i], rounded(quotients.lo[i])];
    const exact = isExactAt(a, i) && isExactAt(b, i);
    const rest = remainder(x, y, truncates);
    const small = Number.isInteger(x) && Number.isInteger(y) && Math.abs(x) + Math.abs(y) <= precision.integers;
    if (x > a.hi[i] || y > b.hi[i] || (exact && Number.isNaN(rest))) setNaN(out, i);
    else if (exact && (small || !Number.isFinite(y))) store(out, i, rest, rest, precision);
    else if (mayBeNaN(quotients, i) || !Number.isFinite(whole + quotients.hi[i] + y + b.hi[i])) setAnything(out, i);
    else if (exact && asInC) store(out, i, rest, rest, precision);
    else if (whole !== rounded(quotients.hi[i])) {
      const error = asInC ? 0 : 4 * precision.unit * magnitudeAt(a, i);
      store(out, i, -magnitudeAt(b, i) - error, magnitudeAt(b, i) + error, precision);
    } else {
      const taken = [whole * y, whole * b.hi[i]];
      const error = precision.unit * Math.max(magnitudeAt(a, i), Math.abs(whole) * magnitudeAt(b, i));
      storeWidened(out, i, x - Math.max(...taken), a.hi[i] - Math.min(...taken), precision, 1, error);
    }
  }
  return out;
}

export const Mod: Operator = {
  family: ARITHMETIC,
  evaluate(call) {
    const [a, b] = call.inputs;
    const truncates = call.flag("fmod");
    const old = call.signature.since < 28;
    demand(truncates || !isFloat(a.dtype) || !old, "floats need fmod=1 before opset 28");
    if (isFloat(a.dtype)) return floatRemainder(a, b, truncates, old);
    requireDivisible(a, b);
    // The old text keeps fmod=1 to floats, although ONNX's own tests have it on integers. C's fmod takes doubles.
    const fitsDoubles = (x: Envelope): boolean => x.lo.every((_, at) => magnitudeAt(x, at) < 2 ** 53);
    defined(!(old && truncates) || [a, b].every(fitsDoubles), "before opset 28, fmod=1 is for what a float64 holds");
    return integerwise(a, b, (x, y) => (truncates ? x % y : ((x % y) + y) % y));
  },
  draw: (draft, x) =>
    node([x, draft.partner(x, isUnsigned(x.dtype) || draft.rng.chance(0.7) ? DIVISORS : [-7, -1])], {
      fmod: isFloat(x.dtype) && draft.opset < 28 ? 1 : draft.rng.maybe(0, 1),
    }),
};

export function power(base: Envelope, exponent: Envelope): Envelope {
  if (isExact(exponent) && exponent.lo.every((value) => value === 2)) {
    const squared = expanded(square(base), commonShape([base.shape, exponent.shape]));
    return widenedPower(squared);
  }
  const [a, b] = aligned(base, exponent);
  const out = blank(a.dtype, a.shape);
  const precision = precisionOf(a.dtype);
  for (let i = 0; i < out.lo.length; i++) {
    const whole = isExactAt(b, i) && Number.isInteger(b.lo[i]);
    const spansZero = a.lo[i] <= 0 && a.hi[i] >= 0;
    // A negative base gives NaN or, with an exponent that may be whole, a result of either sign.
    const negative = a.lo[i] < 0 && !whole;
    const least = negative ? 0 : a.lo[i];
    const corners = [least ** b.lo[i], least ** b.hi[i], a.hi[i] ** b.lo[i], a.hi[i] ** b.hi[i]];
    if (spansZero && b.lo[i] > 0) corners.push(0);
    const [lo, hi] = [Math.min(...corners), Math.max(...corners)];
    // Pow(x, 0.5) may well become Sqrt, and Pow(x, 0) need not look at x.
    const open =
      mayBeNaN(b, i) ||
      magnitudeAt(b, i) === Infinity ||
      (negative && (a.lo[i] === -Infinity || !isExactAt(b, i))) ||
      ((mayBeNaN(a, i) || magnitudeAt(a, i) === Infinity) && b.lo[i] <= 0 && b.hi[i] >= 0) ||
      (spansZero && b.lo[i] <= 0 && !(whole && b.lo[i] === 0));
    if (open) setAnything(out, i);
    else if (a.lo[i] > a.hi[i] || (negative && a.hi[i] < 0)) setNaN(out, i);
    else {
      if (negative || mayBeNaN(a, i)) markMaybeNaN(out, i);
      const logarithm = Math.min(750, Math.abs(Math.log(Math.max(-lo, hi)))) + magnitudeAt(b, i);
      const drift = (allowance.pow.argument * logarithm * innerUnit(a.dtype)) / precision.unit;
      storeWidened(out, i, lo, hi, precision, allowance.pow.relative + drift);
    }
  }
  return out;
}

/** A square that a general power routine computed. */
function widenedPower(squared: Envelope): Envelope {
  const out = { ...blank(squared.dtype, squared.shape), nan: squared.nan };
  const precision = precisionOf(out.dtype);
  for (let i = 0; i < out.lo.length; i++)
    storeWidened(out, i, squared.lo[i], squared.hi[i], precision, allowance.pow.relative);
  return out;
}

/** Open where it overflows, and where it is a fraction. */
function integerPower(base: bigint, exponent: bigint): bigint | undefined {
  if (base * base === 1n) return exponent % 2n === 0n ? 1n : base;
  if (base === 0n && exponent > 0n) return 0n;
  return exponent < 0n || exponent > 64n ? undefined : base ** exponent;
}

export const Pow: Operator = {
  family: ARITHMETIC,
  takes: { span: [0.2, 3] },
  evaluate(call) {
    const [base, exponent] = operandsOf(call);
    if (!isFloat(base.dtype) && !isFloat(exponent.dtype)) {
      return integerwise(base, exponent, integerPower);
    }
    return throughFloats(base, (x) => power(x, converted(exponent, x.dtype)));
  },
  draw(draft, x) {
    const { rng } = draft;
    const dtype = rng.chance(0.8) ? x.dtype : draft.dtype([...FLOATS, "int32", "int64"]);
    if (rng.chance(0.4)) return node([x, draft.partner(x, [0, 3], dtype)]);
    const exponents = isFloat(dtype) && isFloat(x.dtype) ? [2, 2, 3, 0.5, 1, 0, -1, -0.5, -2, 1.5] : [0, 1, 2, 3];
    return node([x, draft.constant(dtype, rng.pick([[], [1]]), [rng.pick(exponents)])]);
  },
};
