import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import {
  either,
  type Envelope,
  isBounded,
  magnitudeAt,
  mayBeNaN,
  picked,
  reshaped,
  retyped,
} from "../tensor/envelope.js";
import { broadcastsTo, checkedSize, range, sameShape, sizeOf } from "../tensor/shape.js";
import { innerUnit } from "./allowance.js";
import { power } from "./binary.js";
import { batchNormBody, instanceNormBody, layerNormBody, rmsNormBody } from "./decompositions.js";
import { type Draft, type Drawn, node, type Span, type Value } from "./draft.js";
import { divide, multiply, plus, square, subtract, times } from "./interval/arithmetic.js";
import { converted } from "./interval/convert.js";
import { sqrt } from "./interval/curve.js";
import { along, fromRows, rowsOf } from "./interval/layout.js";
import { equal, where } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { add, neverExact, sumRows } from "./interval/sum.js";
import { type Call, defined, demand, normalizedAxes, NoResult, type Operator } from "./operator.js";
import { normRows } from "./pooling.js";
import { meanRows } from "./reduction.js";

const SCALES: Span = [0.25, 2];
const epsilon = ({ rng }: Draft): number | undefined => rng.maybe(1e-5, 1e-3, 0.1, 1e-12);

/** The mean over `axes`, which stay as size 1. */
function meanOver(x: Envelope, axes: readonly number[]): Envelope {
  defined(
    axes.every((axis) => x.shape[axis] > 0),
    "the moments of nothing",
  );
  return reshaped(
    meanRows(rowsOf(x, axes)),
    x.shape.map((dim, axis) => (axes.includes(axis) ? 1 : dim)),
  );
}

interface Moments {
  readonly mean: Envelope;
  readonly centered: Envelope;
  readonly variance: Envelope;
}

/** The variance allows for the one-pass formula, through `square`. */
function momentsOf(operand: Envelope, axes: readonly number[]): Moments {
  const x = retyped(operand, operand.dtype);
  // A running mean rounds even where the sum is exact, and subtracts an infinity from itself.
  const plain = meanOver(neverExact(x), axes);
  const mean = isBounded(plain)
    ? plain
    : { ...plain, nan: plain.lo.map((lo, i) => Number(!Number.isFinite(lo + plain.hi[i]) || mayBeNaN(plain, i))) };
  const centered = subtract(x, mean);
  const variance = retyped(meanOver(square(centered), axes), x.dtype);
  // In one pass it is a difference, which may cancel to below zero.
  const roundings = (sizeOf(axes.map((axis) => x.shape[axis])) + 3) * innerUnit(x.dtype);
  const lo = variance.lo.map((least, i) => {
    const cancelled = least - roundings * magnitudeAt(mean, i) ** 2;
    return cancelled < 0 ? cancelled : least;
  });
  return { mean, centered, variance: { ...variance, lo } };
}

const deviation = (variance: Envelope, call: Call): Envelope => sqrt(plus(variance, call.number("epsilon")));

/** The input in the type that `stash_type` names for the first stage. */
function stashed(call: Call): Envelope {
  const dtype: DType = call.dtype("stash_type", call.x.dtype);
  demand(isFloat(dtype), "stash_type must be a float type");
  return converted(call.x, dtype);
}

function affine(normalized: Envelope, scale: Envelope, bias?: Envelope): Envelope {
  demand(
    [scale, bias ?? scale].every(({ shape }) => broadcastsTo(shape, normalized.shape)),
    "the scale or bias doesn't broadcast to the input",
  );
  const scaled = multiply(normalized, scale);
  return bias ? add(scaled, bias) : scaled;
}

function perChannel(x: Envelope, vectors: readonly Envelope[]): Envelope[] {
  demand(
    vectors.every(({ shape }) => sameShape(shape, [x.shape[1] ?? 1])),
    "a parameter needs one element a channel",
  );
  return vectors.map((vector) =>
    x.shape.length > 1 ? along(converted(vector, x.dtype), 1, x.shape.length) : converted(vector, x.dtype),
  );
}

const trailingAxes = (call: Call): number[] => range(call.x.shape.length).slice(call.axis());

function drawTrailing(draft: Draft, x: Value, biased: boolean): Drawn {
  const axis = draft.rng.chance(0.5) ? draft.axis(x.shape.length) : undefined;
  const shape = x.shape.slice(axis ?? -1);
  const bias = biased && draft.rng.chance(0.7) ? draft.weights(x.dtype, shape) : undefined;
  return node(
    [x, draft.weights(x.dtype, shape, SCALES), bias],
    { axis, epsilon: epsilon(draft) },
    biased && draft.rng.chance(0.1) ? 3 : 1,
  );
}

export const LayerNormalization: Operator = {
  body: layerNormBody,
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { mean, centered, variance } = momentsOf(stashed(call), trailingAxes(call));
    const spread = deviation(variance, call);
    const normalized = converted(divide(centered, spread), call.x.dtype);
    return [affine(normalized, call.inputs[1], call.operand("B")), mean, divide(scalar(spread.dtype, 1), spread)];
  },
  draw: (draft, x) => drawTrailing(draft, x, true),
};

export const RMSNormalization: Operator = {
  body: rmsNormBody,
  rigid: ["scale"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const [x, scale] = [stashed(call), call.inputs[1]];
    const normalized = divide(x, deviation(meanOver(square(x), trailingAxes(call)), call));
    return affine(converted(converted(normalized, call.x.dtype), scale.dtype), scale);
  },
  draw: (draft, x) => drawTrailing(draft, x, false),
};

export const InstanceNormalization: Operator = {
  body: instanceNormBody,
  rigid: ["scale"],
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const { x } = call;
    demand(x.shape.length > 2, "it takes at least one spatial axis");
    const [scale, bias] = perChannel(x, call.inputs.slice(1));
    const { centered, variance } = momentsOf(x, range(x.shape.length).slice(2));
    return affine(divide(centered, deviation(variance, call)), scale, bias);
  },
  draw: (draft, x) =>
    node([x, draft.weights(x.dtype, [x.shape[1]], SCALES), draft.weights(x.dtype, [x.shape[1]])], {
      epsilon: epsilon(draft),
    }),
};

export const GroupNormalization: Operator = {
  rigid: ["scale"],
  takes: { ranks: [3, 5] },
  evaluate(call) {
    const { x } = call;
    const groups = call.number("num_groups");
    demand(x.shape.length > 1 && groups > 0 && x.shape[1] % groups === 0, "the channels don't match the groups");
    if (call.signature.since < 21) throw new NoResult("no-envelope", "the deprecated opset 18 form");
    const [scale, bias] = perChannel(x, call.inputs.slice(1));
    const grouped = reshaped(stashed(call), [x.shape[0], groups, sizeOf(x.shape.slice(1)) / groups]);
    const { centered, variance } = momentsOf(grouped, [2]);
    return affine(converted(reshaped(divide(centered, deviation(variance, call)), x.shape), x.dtype), scale, bias);
  },
  draw(draft, x) {
    const channels = x.shape[1];
    const num_groups = draft.rng.pick([1, 2, 3, channels].filter((groups) => channels % groups === 0));
    return node([x, draft.weights(x.dtype, [channels], SCALES), draft.weights(x.dtype, [channels])], {
      num_groups,
      epsilon: epsilon(draft),
    });
  },
};

export const BatchNormalization: Operator = {
  body: batchNormBody,
  rigid: ["scale"],
  takes: { ranks: [2, 5] },
  evaluate(call) {
    const { x } = call;
    const training = call.flag("training_mode");
    demand(x.shape.length > 0, "it takes no scalar");
    demand(!training || call.node.outputs.length === 3, "in training mode it has three outputs");
    if (!training && (call.node.outputs.length > 1 || call.number("spatial", 1) === 0)) {
      throw new NoResult("no-envelope", "the training and per-activation forms of old opsets");
    }
    const [scale, bias, mean, variance] = perChannel(x, call.inputs.slice(1));
    if (!training) return affine(divide(subtract(x, mean), deviation(variance, call)), scale, bias);
    const current = momentsOf(x, range(x.shape.length).toSpliced(1, 1));
    const momentum = call.number("momentum");
    const running = (old: Envelope, now: Envelope): Envelope =>
      converted(
        reshaped(add(times(old, momentum), times(now, 1 - momentum)), call.inputs[3].shape),
        call.inputs[3].dtype,
      );
    return [
      affine(divide(current.centered, deviation(current.variance, call)), scale, bias),
      running(mean, current.mean),
      running(variance, current.variance),
    ];
  },
  draw: (draft, x) =>
    node([x, ...[SCALES, undefined, undefined, SCALES].map((span) => draft.weights(x.dtype, [x.shape[1]], span))], {
      epsilon: epsilon(draft),
    }),
};

export const MeanVarianceNormalization: Operator = {
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const given = call.list("axes");
    const axes = given.length > 0 ? normalizedAxes(given, x.shape.length).sort((a, b) => a - b) : range(x.shape.length);
    if (call.signature.since >= 29) {
      const { centered, variance } = momentsOf(TYPES[x.dtype].bits < 32 ? converted(x, "float32") : x, axes);
      return converted(divide(centered, plus(sqrt(variance), call.number("epsilon"))), x.dtype);
    }
    const { centered, mean } = momentsOf(x, axes);
    // Before opset 29, the spec's own body takes the one-pass variance, in the input's type.
    const spread = sqrt(subtract(meanOver(square(x), axes), square(retyped(mean, x.dtype))));
    return either(divide(centered, plus(spread, 1e-9)), divide(centered, spread));
  },
  // The older function body is invalid for other types and for the default axes, so ONNX's checker rejects those.
  draw: (draft, x) =>
    x.dtype === "float32" || draft.opset >= 29
      ? node([x], { axes: draft.axes(x.shape.length), epsilon: epsilon(draft) })
      : undefined,
};

export const LpNormalization: Operator = {
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const [axis, p] = [call.axis(), call.number("p")];
    defined(p === 1 || p === 2, "the spec has it only for p = 1 and p = 2");
    const rows = rowsOf(x, [axis]);
    const norms = reshaped(normRows(rows, p), [rows.shape[0], 1]);
    const zero = scalar(x.dtype, 0);
    return fromRows(where(equal(norms, zero), zero, divide(rows, norms)), x.shape, axis);
  },
  draw: (draft, x) => node([x], { axis: draft.axis(x.shape.length), p: draft.rng.maybe(1, 2) }),
};

export const LRN: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const { x } = call;
    const size = call.number("size");
    demand(x.shape.length > 2 && size > 0, "it takes channels and a positive size");
    if (x.lo.length === 0) return x;
    const squares = rowsOf(square(x), [1]);
    const channels = x.shape[1];
    const neighbours = new Int32Array(checkedSize([squares.lo.length, size])).map((_, at) => {
      const [element, shift] = [Math.floor(at / size), (at % size) - Math.floor((size - 1) / 2)];
      return (element % channels) + shift >= 0 && (element % channels) + shift < channels ? element + shift : -1;
    });
    const windows = reshaped(sumRows(picked(squares, [squares.lo.length, size], neighbours)), squares.shape);
    // A sliding sum adds and subtracts every channel's square on its way.
    const totals = reshaped(sumRows(squares), [squares.shape[0], 1]);
    const sums = fromRows(either(windows, subtract(add(windows, totals), totals)), x.shape, 1);
    const base = plus(times(sums, call.number("alpha") / size), call.number("bias"));
    return divide(x, power(base, scalar(x.dtype, call.number("beta"))));
  },
  draw: ({ rng }, x) =>
    node([x], { size: rng.pick([1, 3, 5]), alpha: rng.maybe(0.01, 0.5), beta: rng.maybe(0.5, 1), bias: rng.maybe(2) }),
};
