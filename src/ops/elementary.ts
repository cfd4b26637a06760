import { isFloat } from "../tensor/dtype.js";
import { blank, type Envelope, mayBeNaN, type OpenEnvelope } from "../tensor/envelope.js";
import { allowance } from "./allowance.js";
import { node, type Span } from "./draft.js";
import { divide, negate } from "./interval/arithmetic.js";
import { throughFloats } from "./interval/convert.js";
import { curve, erf, everyPi, exp, log, round, sqrt, tanh, turnAt, type Unary } from "./interval/curve.js";
import { absolute, clamped } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import type { Family, Operator } from "./operator.js";

export const FUNCTIONS: Family = { plainest: ["Neg", "Abs", "Relu"], ownKernels: true };
export const ACTIVATIONS = ["Sigmoid", "Tanh", "Erf", "Relu"];

export const elementwise = (rule: Unary, span?: Span): Operator => ({
  takes: { span },
  evaluate: ({ x }) => rule(x),
  draw: (_, x) => node([x]),
});

/** A function of one number. */
export const unary = (rule: Unary, span?: Span): Operator => ({ ...elementwise(rule, span), family: FUNCTIONS });

const POSITIVE: Span = [0.1, 8];
const UNIT: Span = [-0.95, 0.95];
const poles = everyPi(Math.PI / 2);

export const Identity = elementwise((x) => x);
export const Abs = unary(absolute);
export const Neg = unary(negate);
export const Floor = unary(curve(Math.floor));
export const Ceil = unary(curve(Math.ceil));
export const Round = unary(round);
export const Reciprocal = unary((x) => divide(scalar(x.dtype, 1), x));
export const Sqrt = unary(sqrt, POSITIVE);
export const Exp = unary(exp);
export const Log = unary(log, POSITIVE);
// These two exist to be exact near 0, so they get no floor.
export const Expm1 = unary(curve(Math.expm1, allowance.exp));
export const Log1p = unary(curve(Math.log1p, { ...allowance.log, floor: 0 }, { domain: [-1, Infinity] }), POSITIVE);
export const Erf: Operator = { ...unary((x) => throughFloats(x, erf)), siblings: ACTIVATIONS };
export const Sin = unary(curve(Math.sin, allowance.sine, { turns: everyPi(Math.PI / 2) }));
export const Cos = unary(curve(Math.cos, allowance.sine, { turns: everyPi(0) }));
export const Tan = unary(curve(Math.tan, allowance.tan, { breaks: (lo, hi) => poles(lo, hi).length > 0 }));
export const Asin = unary(curve(Math.asin, allowance.arc, { domain: [-1, 1] }), UNIT);
export const Acos = unary(curve(Math.acos, allowance.arc, { domain: [-1, 1] }), UNIT);
export const Atan = unary(curve(Math.atan, allowance.arc));
export const Sinh = unary(curve(Math.sinh, allowance.hyperbolic));
export const Cosh = unary(curve(Math.cosh, allowance.hyperbolic, { turns: turnAt(0) }));
export const Tanh: Operator = { ...unary(tanh), siblings: ACTIVATIONS };
export const Asinh = unary(curve(Math.asinh, allowance.hyperbolic));
export const Acosh = unary(curve(Math.acosh, allowance.hyperbolic, { domain: [1, Infinity] }), [1.1, 9]);
export const Atanh = unary(curve(Math.atanh, allowance.hyperbolic, { domain: [-1, 1] }), UNIT);

const floatSign = curve(Math.sign);

export const Sign = unary((x) => {
  if (!isFloat(x.dtype)) return clamped(x, x.dtype[0] === "u" ? 0 : -1, 1);
  const out: OpenEnvelope = floatSign(x);
  // The spec defines it by comparisons with zero, none of which holds for NaN.
  for (let i = 0; i < out.lo.length; i++) if (mayBeNaN(x, i)) [out.lo[i], out.hi[i]] = [-1, 1];
  return out;
});

function tested(x: Envelope, surely: (index: number) => boolean, possibly: (index: number) => boolean): Envelope {
  const out = blank("bool", x.shape);
  for (let i = 0; i < out.lo.length; i++) [out.lo[i], out.hi[i]] = [Number(surely(i)), Number(possibly(i))];
  return out;
}

export const IsNaN = elementwise((x) =>
  tested(
    x,
    (i) => x.lo[i] > x.hi[i],
    (i) => mayBeNaN(x, i),
  ),
);

export const IsInf: Operator = {
  evaluate(call) {
    const { x } = call;
    const [negative, positive] = [call.flag("detect_negative"), call.flag("detect_positive")];
    const possibly = (i: number): boolean => (negative && x.lo[i] === -Infinity) || (positive && x.hi[i] === Infinity);
    return tested(x, (i) => possibly(i) && x.lo[i] === x.hi[i] && !mayBeNaN(x, i), possibly);
  },
  draw: ({ rng }, x) => node([x], { detect_negative: rng.maybe(0, 1), detect_positive: rng.maybe(0, 1) }),
};
