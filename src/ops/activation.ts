import { isFloat } from "../tensor/dtype.js";
import { anything, either, type Envelope, exactly, isBounded, retyped } from "../tensor/envelope.js";
import { broadcastsTo } from "../tensor/shape.js";
import { allowance, precisionOf } from "./allowance.js";
import { ARITHMETIC } from "./binary.js";
import type { Composed, Composer } from "./composition.js";
import { geluBody } from "./decompositions.js";
import { type Draft, node, type Params, type Value } from "./draft.js";
import { ACTIVATIONS, FUNCTIONS, unary } from "./elementary.js";
import { divide, multiply, over, plus, square, times } from "./interval/arithmetic.js";
import { throughFloats } from "./interval/convert.js";
import { curve, erf, exp, sigmoid, sqrt, tanh } from "./interval/curve.js";
import { expanded } from "./interval/layout.js";
import { absolute, clamped, equal, less, maximum, minimum, where } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { add } from "./interval/sum.js";
import { type Call, defined, demand, isScalar, NoResult, type Operator } from "./operator.js";

function activation(rule: (x: Envelope, call: Call) => Envelope, params: (draft: Draft) => Params): Operator {
  return {
    family: FUNCTIONS,
    // A sum doesn't merge with another across a nonlinear function.
    evaluate: (call) => retyped(rule(retyped(call.x, call.x.dtype), call), call.x.dtype),
    draw: (draft, x) => node([x], params(draft)),
  };
}

const zero = (x: Envelope): Envelope => scalar(x.dtype, 0);
const relu = (x: Envelope): Envelope => maximum(x, zero(x));
const piecewise = (x: Envelope, negative: Envelope): Envelope => where(less(x, zero(x)), negative, x);
const elu = (x: Envelope, alpha: number, exponent = x): Envelope =>
  piecewise(x, times(plus(exp(minimum(exponent, zero(x))), -1), alpha));
const hardSigmoid = (x: Envelope, alpha: number, beta: number): Envelope => clamped(plus(times(x, alpha), beta), 0, 1);
const slope = ({ rng }: Draft): number | undefined => rng.maybe(0.1, 0.5, 1, 2, 0, -0.5);

const stableSoftplus = curve((x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))), allowance.hyperbolic);

/** The spec's formula, ln(exp(x) + 1), overflows where the stable one doesn't. */
function softplus(x: Envelope): Envelope {
  const [stable, growth] = [stableSoftplus(x), exp(x)];
  return { ...stable, hi: stable.hi.map((hi, i) => (growth.hi[i] === Infinity ? Infinity : hi)) };
}

export const Relu: Operator = { ...unary(relu), siblings: ACTIVATIONS };
export const Sigmoid: Operator = { ...unary(sigmoid), siblings: ACTIVATIONS };
export const Softplus = unary(softplus);
export const Softsign = unary((x) => {
  const quotient = divide(x, plus(absolute(x), 1));
  if (isBounded(x)) return quotient;
  // At an infinity the formula gives NaN, and its limit is as right.
  const isInfinite = equal(absolute(x), scalar(x.dtype, Infinity));
  return either(quotient, where(isInfinite, clamped(x, -1, 1), quotient));
});

/** `x` times a function of itself. */
const selfGated = (
  gate: (b: Composer, x: Value, call: Call) => Value,
  params?: (draft: Draft) => Params,
): Composed => ({
  family: FUNCTIONS,
  body: (b, call, [x]) => b.op("Mul", [x, gate(b, x, call)]),
  draw: (draft, x) => node([x], params?.(draft)),
});

export const Mish = selfGated((b, x) => b.op("Tanh", [b.op("Softplus", [x])]));
export const Swish = selfGated(
  (b, x, call) => b.op("Sigmoid", [call.number("alpha") === 1 ? x : b.op("Mul", [x, call.number("alpha")])]),
  ({ rng }) => ({ alpha: rng.maybe(0.5, 1, 1.702) }),
);

export const LeakyRelu = activation(
  (x, call) => piecewise(x, times(x, call.number("alpha"))),
  (draft) => ({ alpha: slope(draft) }),
);

export const Elu = activation(
  (x, call) => elu(x, call.number("alpha")),
  (draft) => ({ alpha: slope(draft) }),
);

export const Selu = activation(
  (x, call) => times(elu(x, call.number("alpha")), call.number("gamma")),
  (draft) => ({ alpha: slope(draft), gamma: draft.rng.maybe(0.5, 1, 3) }),
);

export const Celu = activation(
  (x, call) => {
    const alpha = call.number("alpha");
    return add(relu(x), minimum(zero(x), times(plus(exp(over(x, alpha)), -1), alpha)));
  },
  ({ rng }) => ({ alpha: rng.maybe(0.5, 1, 2) }),
);

export const HardSigmoid = activation(
  (x, call) => hardSigmoid(x, call.number("alpha"), call.number("beta")),
  (draft) => ({ alpha: slope(draft), beta: draft.rng.maybe(0, 0.5, 0.6) }),
);

export const HardSwish: Composed = {
  family: FUNCTIONS,
  body: (b, _, [x]) =>
    b.either(
      () => b.op("Mul", [x, b.op("HardSigmoid", [x], { alpha: 1 / 6, beta: 0.5 })]),
      // Most kernels take this form.
      () => b.op("Div", [b.op("Mul", [x, b.op("Clip", [b.op("Add", [x, 3])], { min: 0, max: 6 })]), 6]),
    ),
  draw: (_, x) => node([x]),
};

export const Gelu: Operator = {
  body: geluBody,
  ...activation(
    (x, call) => {
      // The spec's function body takes the root of 2/π as a float32.
      const root = either(scalar(x.dtype, Math.sqrt(2 / Math.PI)), sqrt(scalar(x.dtype, 2 / Math.PI)));
      const gate =
        call.choice("approximate", ["none", "tanh"]) === "tanh"
          ? tanh(multiply(add(x, times(multiply(square(x), x), 0.044715)), root))
          : erf(over(x, Math.SQRT2));
      return times(multiply(x, plus(gate, 1)), 0.5);
    },
    ({ rng }) => ({ approximate: rng.maybe("none", "tanh") }),
  ),
};

/** An operator that the spec defines by comparisons may pass a NaN on, or take it for "neither". */
function passingNaN(x: Envelope, result: Envelope): Envelope {
  return x.nan ? { ...result, nan: x.nan } : result;
}

export const ThresholdedRelu = activation(
  (x, call) => passingNaN(x, where(less(scalar(x.dtype, call.number("alpha")), x), x, zero(x))),
  (draft) => ({ alpha: slope(draft) }),
);

export const Shrink = activation(
  (operand, call) =>
    throughFloats(operand, (x) => {
      const [bias, lambda] = [call.number("bias"), call.number("lambd")];
      const upper = where(less(scalar(x.dtype, lambda), x), plus(x, -bias), zero(x));
      return passingNaN(x, where(less(x, scalar(x.dtype, -lambda)), plus(x, bias), upper));
    }),
  ({ rng }) => ({ bias: rng.maybe(0, 1, 1.5), lambd: rng.maybe(0, 1, 1.5) }),
);

export const PRelu: Operator = {
  family: ARITHMETIC,
  evaluate({ inputs: [x, slopes], signature }) {
    if (signature.since < 7) throw new NoResult("no-envelope", "broadcasting before opset 7");
    demand(broadcastsTo(slopes.shape, x.shape), "the slope doesn't broadcast to the input");
    return piecewise(x, multiply(x, slopes));
  },
  draw: (draft, x) => node([x, draft.weights(x.dtype, draft.narrowed(x.shape))]),
};

export const Clip: Operator = {
  rigid: ["min", "max"],
  evaluate(call) {
    const { x } = call;
    const bound = (name: string): Envelope | undefined => {
      const given = call.attribute(name) === undefined ? call.operand(name) : scalar(x.dtype, call.number(name));
      demand(!given || isScalar(given), "a bound must be a scalar");
      return given && { ...given, shape: [] };
    };
    const clip = (least?: Envelope, most?: Envelope): Envelope => {
      const raised = least ? maximum(x, least) : x;
      return most ? minimum(raised, most) : raised;
    };
    const [least, most] = [bound("min"), bound("max")];
    const isEmpty = call.signature.since < 11 && least && most && least.lo[0] > most.lo[0];
    defined(!isEmpty, "its interval is empty, and only later opsets say what that gives");
    const result = clip(least, most);
    if (!isFloat(x.dtype) || isBounded(x)) return result;
    // An omitted bound is none, or by the spec's letter the type's greatest finite number.
    const limit = precisionOf(x.dtype).max;
    return either(result, clip(least ?? exactly(x.dtype, [], [-limit]), most ?? exactly(x.dtype, [], [limit])));
  },
  draw({ rng }, x) {
    const least = x.dtype[0] === "u" ? rng.pick([0, 1, 3]) : rng.pick([-2, -1, 0, 0, 1]);
    const most = rng.chance(0.05) ? 0 : least + rng.pick([0, 1, 2, 6]);
    return node([x], { min: rng.chance(0.8) ? least : undefined, max: rng.chance(0.8) ? most : undefined });
  },
};

export const Dropout: Operator = {
  rigid: ["ratio"],
  evaluate(call) {
    const { x, signature } = call;
    const training = signature.since < 7 ? !call.flag("is_test") : call.flag("training_mode");
    const ratio = call.operand("ratio");
    defined(
      !ratio || (isScalar(ratio) && !ratio.nan && ratio.lo[0] >= 0 && ratio.hi[0] < 1),
      "its ratio is out of range",
    );
    if (training && call.number("ratio", 0.5) !== 0) throw new NoResult("undefined", "its results are random");
    // Before opset 12 the spec doesn't say what the mask holds outside training.
    const old = anything(signature.since < 10 ? x.dtype : "bool", x.shape);
    return [x, signature.since < 12 ? old : expanded(exactly("bool", [], [1]), x.shape)];
  },
  draw: ({ rng, opset }, x) => node([x], { ratio: rng.maybe(0, 0.25) }, opset >= 12 && rng.chance(0.2) ? 2 : 1),
};
