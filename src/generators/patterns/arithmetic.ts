// Algebraic simplification, and chains that fuse into one activation or normalization.
import { DTYPES, TYPES } from "../../tensor/dtype.js";
import type { Value } from "../../ops/draft.js";
import * as spelledOut from "../../ops/decompositions.js";
import { any, constantLike, lastAxisConstant, onAnything, onFloats } from "./pattern.js";

const EPSILON = 2 ** -10;
const POSITIVE = [0.5, 2] as const;

export const gelu = onFloats([1, 4], spelledOut.gelu);
export const tanhGelu = onFloats([1, 4], spelledOut.tanhGelu);

export const halvedFirstGelu = onFloats([1, 4], (b, x) =>
  b.op("Mul", [b.op("Mul", [x, 0.5]), b.op("Add", [b.op("Erf", [b.op("Div", [x, Math.SQRT2])]), 1])]),
);

export const factoredTanhGelu = onFloats([1, 4], (b, x) => {
  const cubic = b.op("Add", [b.op("Mul", [b.op("Mul", [x, 0.044715]), x]), 1]);
  const gate = b.op("Tanh", [b.op("Mul", [b.op("Mul", [x, Math.sqrt(2 / Math.PI)]), cubic])]);
  return b.op("Mul", [b.op("Mul", [x, 0.5]), b.op("Add", [gate, 1])]);
});

export const biasGelu = onFloats([1, 4], (b, x) => {
  const biased = b.op("Add", [x, lastAxisConstant(b, x)]);
  return b.opset >= 20 && b.rng.chance(0.5)
    ? any(b, "Gelu", biased)
    : b.rng.pick([spelledOut.gelu, spelledOut.tanhGelu])(b, biased);
});

export const sigmoidGate = onFloats([0, 4], (b, x) =>
  b.op("Mul", [x, b.op("Sigmoid", [b.rng.chance(0.6) ? b.op("Mul", [x, 1.702]) : x])]),
);

export const layerNorm = onFloats([1, 4], (b, x) =>
  spelledOut.layerNorm(b, x, lastAxisConstant(b, x, POSITIVE), lastAxisConstant(b, x), -1, EPSILON),
);
export const rmsNorm = onFloats([1, 4], (b, x) =>
  spelledOut.rmsNorm(b, x, lastAxisConstant(b, x, POSITIVE), -1, EPSILON),
);

export const batchNorm = onFloats([2, 2], (b, x) =>
  spelledOut.batchNorm(
    b,
    x,
    [POSITIVE, undefined, undefined, POSITIVE].map((span) => lastAxisConstant(b, x, span)),
    EPSILON,
  ),
);

export const skipLayerNorm = onFloats([3, 3], (b, x) => {
  const biased = b.rng.chance(0.5)
    ? b.op("Add", [b.op("MatMul", [x, constantLike(b, x, [x.shape[2], x.shape[2]])]), lastAxisConstant(b, x)])
    : x;
  const skipped = b.op("Add", b.rng.shuffled([biased, b.fed(x.dtype, x.shape)]));
  return b.op("LayerNormalization", [skipped, lastAxisConstant(b, x, POSITIVE), lastAxisConstant(b, x)], {
    epsilon: b.rng.maybe(0.1),
  });
});

export const softmax = onFloats([1, 4], (b, x) => spelledOut.softmax(b, x, [b.axis(x.shape.length)]));
export const reduceMean = onFloats([1, 4], (b, x) => spelledOut.reduceMean(b, x, { axes: b.axes(x.shape.length) }));
export const biasSoftmax = onFloats([1, 4], (b, x) =>
  any(b, ["Softmax", "LogSoftmax"], b.op("Add", [x, b.partner(x)])),
);

export const reciprocalProduct = onAnything([0, 4], (b, x) =>
  b.op(
    "Mul",
    b.rng.shuffled([b.op("Div", [1, b.rng.chance(0.4) ? x : b.operand(x.dtype, x.shape, [1, 3])]), b.partner(x)]),
  ),
);
export const reciprocalRoot = onFloats([0, 4], (b, x) =>
  b.op("Div", [b.rng.pick([1, x]), b.op("Sqrt", [b.op("Abs", [x])])]),
);

export const neutralElement = onAnything([0, 4], (b, x) => {
  const [op, neutral] = b.rng.pick([
    ["Add", 0],
    ["Sub", 0],
    ["Mul", 1],
    ["Div", 1],
    ["Mul", 0],
    ["Pow", 1],
  ] as const);
  return any(b, ["Neg", "Abs", "Relu", "Identity"], b.op(op, [any(b, ["Neg", "Abs", "Identity"], x), neutral]));
});

export const constantChain = onAnything([0, 4], (b, x) => {
  const ops = b.rng.pick([
    ["Add", "Add"],
    ["Mul", "Mul"],
    ["Mul", "Add"],
    ["Sub", "Add"],
    ["Div", "Mul"],
    ["Max", "Min"],
    ["Max", "Max"],
  ]);
  return ops.reduce((value, op) => b.op(op, [value, b.weights(x.dtype, b.narrowed(x.shape))]), x);
});

export const scaledSum = onAnything([0, 4], (b, x) =>
  b.op("Mul", [b.op(b.rng.pick(["Add", "Sub"]), [x, b.partner(x)]), b.partner(x)]),
);

export const inversePair = onAnything([0, 4], (b, x) => {
  const [first, second] = b.rng.pick([
    ["Exp", "Log"],
    ["Log", "Exp"],
    ["Neg", "Neg"],
    ["Reciprocal", "Reciprocal"],
    ["Abs", "Abs"],
    ["Neg", "Abs"],
    ["Relu", "Relu"],
    ["Floor", "Ceil"],
  ]);
  return b.op(second, [b.op(first, [x])]);
});

export const clampTwice = onAnything([0, 4], (b, x) => any(b, "Clip", any(b, ["Relu", "Relu", "Clip"], x)));
export const negatedCondition = onAnything([0, 4], (b, x) =>
  b.op("Where", [b.op("Not", [b.fed("bool", b.narrowed(x.shape))]), x, b.partner(x)]),
);
export const compareAndSelect = onAnything([0, 4], (b, x) => {
  const other = b.partner(x);
  return b.op("Where", [b.op(b.rng.pick(["Less", "Greater", "Equal"]), [x, other]), ...b.rng.shuffled([x, other])]);
});

export const castChain = onAnything([0, 4], (b, x) => {
  const cast = (value: Value): Value =>
    b.op("Cast", [value], {
      to: TYPES[b.rng.chance(0.3) ? b.rng.pick([x.dtype, "bool"] as const) : b.dtype(DTYPES)].code,
    });
  return b.rng.chance(0.3) ? cast(cast(cast(x))) : cast(cast(x));
});

export const commonSubexpression = onAnything([1, 4], (b, x) => {
  const op = b.rng.pick(["LeakyRelu", "Softmax", "Clip", "Add", "Sub", "CumSum", "Elu", "Trilu", "Abs"]);
  return b.op(b.rng.pick(["Sub", "Max", "Mul"]), [any(b, op, x), any(b, op, x)]);
});

export const foldedConstant = onAnything([1, 4], (b, x) => {
  const folded = any(
    b,
    ["Neg", "Abs", "Div", "Mod", "Pow", "Sign", "Floor", "Round", "CumSum", "Max", "Sub", "Erf", "Sqrt"],
    constantLike(b, x),
  );
  return b.op("Add", [x, folded]);
});
