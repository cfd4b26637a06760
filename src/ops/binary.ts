import { FLOATS, isFloat, isUnsigned, TYPES } from "../tensor/dtype.js";
import {
  blank,
  type Envelope,
  isExact,
  isExactAt,
  magnitudeAt,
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
const extreme: Kin = { siblings: ["Max", "Min"], orders: true };
const ordering: Kin = { family: COMPARISONS, orders: true };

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
    defined(
      shifts.hi.every((most, i) => shifts.lo[i] >= 0 && most < TYPES[x.dtype].bits),
      "a shift out of range",
    );
    const left = call.choice("direction", ["LEFT", "RIGHT"]) === "LEFT";
    return integerwise(x, shifts, (a, b) => (left ? wrapped(x.dtype, a << b) : a >> b));
  },
  draw: (draft, x) =>
    node([x, draft.partner(x, [0, draft.rng.pick([3, TYPES[x.dtype].bits - 1])])], {
      direction: draft.rng.pick(["LEFT", "RIGHT"]),
    }),
};

export const Where: Operator = {
  takes: { position: 1 },
  evaluate: ({ inputs: [condition, a, b] }) => where(condition, a, b),
  draw: (draft, x) => node([draft.partner(x, undefined, "bool"), ...inAnyOrder(draft, x)]),
};

/** It may be computed as a - trunc(a / b) * b, so it is open wherever that quotient is close to an integer. */
function floatRemainder(left: Envelope, right: Envelope): Envelope {
  const [a, b] = aligned(left, right);
  const out = blank(a.dtype, a.shape);
  const precision = precisionOf(a.dtype);
  const quotients = divide(a, b);
  for (let i = 0; i < out.lo.length; i++) {
    const whole = Math.trunc(quotients.lo[i]);
    if (mayBeNaN(quotients, i) || !Number.isFinite(whole + quotients.hi[i] + b.lo[i] + b.hi[i])) setAnything(out, i);
    else if (isExactAt(a, i) && isExactAt(b, i)) store(out, i, a.lo[i] % b.lo[i], a.lo[i] % b.lo[i], precision);
    else if (whole !== Math.trunc(quotients.hi[i])) store(out, i, -magnitudeAt(b, i), magnitudeAt(b, i), precision);
    else {
      const taken = [whole * b.lo[i], whole * b.hi[i]];
      const error = precision.unit * magnitudeAt(a, i);
      storeWidened(out, i, a.lo[i] - Math.max(...taken), a.hi[i] - Math.min(...taken), precision, 1, error);
    }
  }
  return out;
}

export const Mod: Operator = {
  family: ARITHMETIC,
  evaluate(call) {
    const [a, b] = call.inputs;
    const truncates = call.flag("fmod");
    demand(truncates || !isFloat(a.dtype), "floats need fmod=1");
    if (isFloat(a.dtype)) return floatRemainder(a, b);
    requireDivisible(a, b);
    return integerwise(a, b, (x, y) => (truncates ? x % y : ((x % y) + y) % y));
  },
  draw: (draft, x) =>
    node([x, draft.partner(x, isUnsigned(x.dtype) || draft.rng.chance(0.7) ? DIVISORS : [-7, -1])], {
      fmod: isFloat(x.dtype) ? 1 : draft.rng.maybe(0, 1),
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
    const corners = [a.lo[i] ** b.lo[i], a.lo[i] ** b.hi[i], a.hi[i] ** b.lo[i], a.hi[i] ** b.hi[i]];
    const spansZero = a.lo[i] <= 0 && a.hi[i] >= 0;
    if (spansZero && b.lo[i] > 0) corners.push(0);
    const [lo, hi] = [Math.min(...corners), Math.max(...corners)];
    // Powers of infinities and NaN are open: Pow(x, 0.5) may well become Sqrt.
    const finite = !mayBeNaN(a, i) && !mayBeNaN(b, i) && magnitudeAt(a, i) + magnitudeAt(b, i) < Infinity;
    if (finite && a.hi[i] < 0 && isExactAt(b, i) && !whole) setNaN(out, i);
    else if (!finite || (a.lo[i] < 0 && !whole) || (spansZero && b.lo[i] <= 0 && !(whole && b.lo[i] === 0)))
      setAnything(out, i);
    else {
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

export const Pow: Operator = {
  family: ARITHMETIC,
  takes: { span: [0.2, 3] },
  evaluate(call) {
    const [base, exponent] = operandsOf(call);
    if (!isFloat(base.dtype) && !isFloat(exponent.dtype)) {
      return integerwise(base, exponent, (x, y) => (y < 0n || y > 64n ? undefined : x ** y));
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
