// Products and convolutions with what follows them fused in.
import { isFloat } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import type { Composed, Composer } from "../composition.js";
import { Conv } from "../convolution.js";
import { node, type Params, type Value } from "../draft.js";
import { Gemm, rightShape } from "../linear.js";
import { type Call, demand } from "../operator.js";
import { attributesOf, demandShape, permuted, summed, swapLastAxes, WINDOW_ATTRIBUTES } from "../parts.js";

/** Each activation's parameters, with values to draw. */
type Activations = Readonly<Record<string, Readonly<Record<string, readonly number[]>>>>;

const SLOPES = [0.01, 0.2, 1, 2];
const COMMON: Activations = {
  Relu: {},
  Tanh: {},
  Sigmoid: {},
  LeakyRelu: { alpha: SLOPES },
  HardSigmoid: { alpha: SLOPES, beta: [0.5, 0.6] },
};
const AFTER_CONV: Activations = { ...COMMON, Clip: { min: [0, -1], max: [6, 1] } };
const AFTER_GEMM: Activations = {
  ...COMMON,
  Softplus: {},
  Softsign: {},
  Elu: { alpha: SLOPES },
  ThresholdedRelu: { alpha: SLOPES },
  Selu: { alpha: SLOPES, gamma: [1, 1.05] },
};

type Parameter = (name: string, position: number) => number | undefined;

function activated(b: Composer, call: Call, x: Value, known: Activations, parameter: Parameter): Value {
  const op = call.choice("activation", Object.keys(known));
  const params = Object.keys(known[op]).map((name, at) => [name, parameter(name, at)] as const);
  demand(
    params.every(([, value]) => value !== undefined),
    "a parameter of the activation is missing",
  );
  return b.op(op, [x], Object.fromEntries(params));
}

export const FusedConv: Composed = {
  takes: Conv.takes,
  body(b, call, [x, weights, bias, residual]) {
    const sums = b.op("Conv", [x, weights, bias], attributesOf(call, ...WINDOW_ATTRIBUTES, "dilations", "group"));
    demandShape(residual, sums.shape, "Z");
    const result = summed(b, sums, residual);
    if (call.attribute("activation") === undefined) return result;
    const [given = [], op] = [call.numbers("activation_params"), call.choice("activation", Object.keys(AFTER_CONV))];
    const wanted = Object.keys(AFTER_CONV[op]).length;
    demand(wanted === 0 || given.length <= wanted, "the activation has too many parameters");
    return activated(b, call, result, AFTER_CONV, (_, at) => given[at]);
  },
  draw(draft, x) {
    const { rng } = draft;
    const { inputs, params } = Conv.draw!(draft, x)!;
    const activation = rng.pick(Object.keys(AFTER_CONV));
    const values = Object.values(AFTER_CONV[activation]).map((choices) => rng.pick(choices));
    // A residual fits a convolution that keeps the sizes.
    const residual = rng.chance(0.3) ? draft.operand(x.dtype, x.shape.with(1, inputs[1]!.shape[0])) : undefined;
    const sameSize: Params = residual
      ? { auto_pad: "SAME_UPPER", pads: undefined, strides: undefined, dilations: undefined }
      : {};
    return node([x, inputs[1], inputs[2], residual], {
      ...params,
      ...sameSize,
      activation,
      activation_params: values.length > 0 ? values : undefined,
    });
  },
};

export const FusedGemm: Composed = {
  takes: Gemm.takes,
  body(b, call, operands) {
    demand(call.attribute("activation") !== undefined && isFloat(call.x.dtype), "it takes floats and an activation");
    demand(operands[0].shape.length === 2 && operands[1].shape.length === 2, "it takes matrices");
    const sums = b.op("Gemm", operands, attributesOf(call, "transA", "transB", "alpha", "beta"));
    return activated(b, call, sums, AFTER_GEMM, (name) => call.attribute(`activation_${name}`) as number | undefined);
  },
  draw(draft, x) {
    const { inputs, params } = Gemm.draw!(draft, x)!;
    const activation = draft.rng.pick(Object.keys(AFTER_GEMM));
    const own = Object.entries(AFTER_GEMM[activation]).map(
      ([name, choices]) => [`activation_${name}`, draft.rng.pick(choices)] as const,
    );
    return node(inputs, { ...params, activation, ...Object.fromEntries(own) });
  },
};

/** The first axis moves behind the other batch axes. */
const batchOrder = (rank: number): number[] => [...range(rank).slice(1, -1), 0, rank - 1];

export const FusedMatMul: Composed = {
  takes: { ranks: [1, 5] },
  body(b, call, operands) {
    const [left, right] = operands.map((x, at) => {
      const rank = x.shape.length;
      const movesBatch = call.flag(`transBatch${"AB"[at]}`);
      demand(
        !movesBatch || (rank > 2 && rank === operands[1 - at].shape.length),
        "transBatch needs equal ranks above 2",
      );
      const moved = movesBatch ? permuted(b, x, batchOrder(rank)) : x;
      return call.flag(`trans${"AB"[at]}`) && rank > 1 ? swapLastAxes(b, moved) : moved;
    });
    return b.op("Mul", [b.op("MatMul", [left, right]), call.number("alpha")]);
  },
  draw(draft, x) {
    const { rng } = draft;
    const rank = x.shape.length;
    const [transA, transB] = [rng.maybe(0, 1), rng.maybe(0, 1)];
    const [transBatchA, transBatchB] = range(2).map(() => (rank > 2 && rng.chance(0.25) ? 1 : undefined));
    const swapped = (shape: readonly number[], flag?: number): readonly number[] =>
      flag ? [...shape.slice(0, -2), ...shape.slice(-2).toReversed()] : shape;
    const left = swapped(transBatchA ? batchOrder(rank).map((axis) => x.shape[axis]) : x.shape, transA);
    const plain =
      transBatchA || transBatchB
        ? [...left.slice(0, -2), left.at(-1)!, draft.dim()]
        : rightShape(draft, { ...x, shape: left });
    const right = swapped(plain, transB);
    const stored = transBatchB ? [right.at(-2)!, ...right.toSpliced(-2, 1)] : right;
    return node([x, draft.operand(x.dtype, stored)], {
      transA,
      transB,
      transBatchA,
      transBatchB,
      alpha: rng.maybe(0.125, 2, -1, 0.3),
    });
  },
};
