// Operators on quantized tensors. Each dequantizes its operands, does what its name says, and quantizes the result.
import { signatureOf } from "../../graph/signature.js";
import { isFloat, TYPES } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import { allowance, precisionOf } from "../allowance.js";
import type { Composed, Composer } from "../composition.js";
import { type Draft, node, type Params, type Span, type Value } from "../draft.js";
import { ANY_BYTE, calibratedGrid, onSomeGrid, probabilityGrid, productSpan, realSpanOf } from "../grids.js";
import { type Call, demand, type Family, isScalar, type Operator } from "../operator.js";
import { attributesOf, filled, isWithin, permuted, reshapedTo, WINDOW_ATTRIBUTES, within } from "../parts.js";
import { AveragePool } from "../pooling.js";
import * as onnx from "../quantization.js";

/** The operands of a com.microsoft operator that are scales or zero points. */
export const gridOperandsOf = (op: string): string[] =>
  signatureOf(`com.microsoft.${op}`, 1)!
    .inputs.map(({ name }) => name)
    .filter((name) => /(scale|zero_point)$/.test(name));

export function demandOneGrid(scale: Value, zero?: Value): void {
  demand(isScalar(scale.envelope) && (!zero || isScalar(zero.envelope)), "it takes one scale and zero point a tensor");
  demand(isWithin(scale, 1e-30, 1e30), "a scale must be positive");
}

export function dequantized(b: Composer, [x, scale, zero]: readonly Value[]): Value {
  demandOneGrid(scale, zero);
  return b.op("DequantizeLinear", [x, scale, zero]);
}

/** `real` on the grid, in the type of `like` unless the zero point has one. */
export function quantized(b: Composer, real: Value, [scale, zero]: readonly Value[], like: Value): Value {
  demandOneGrid(scale, zero);
  const error = allowance.requantize.floor * precisionOf("float32").unit * 256 * scale.envelope.hi[0];
  return b.op("QuantizeLinear", [within(b, real, () => error), scale, zero ?? filled(b, like.dtype, scale.shape, 0)]);
}

interface Unary {
  readonly ranks?: Span;
  readonly apply: (b: Composer, call: Call, real: Value) => Value;
  readonly params?: (draft: Draft, x: Value) => Params;
  readonly givesProbabilities?: true;
}

const unary = (op: string, { ranks, apply, params, givesProbabilities }: Unary): Composed => ({
  takes: { ranks, span: ANY_BYTE },
  rigid: gridOperandsOf(op),
  body: (b, call, operands) => quantized(b, apply(b, call, dequantized(b, operands)), operands.slice(3), operands[0]),
  draw(draft, x) {
    const input = onSomeGrid(draft, x);
    const grid = givesProbabilities
      ? probabilityGrid(draft, x.dtype)
      : calibratedGrid(draft, x.dtype, realSpanOf(input));
    return node([...input, ...grid], params?.(draft, x));
  },
});

export const QLinearSigmoid = unary("QLinearSigmoid", {
  apply: (b, _, real) => b.op("Sigmoid", [real]),
  givesProbabilities: true,
});

export const QLinearLeakyRelu = unary("QLinearLeakyRelu", {
  apply: (b, call, real) => b.op("LeakyRelu", [real], { alpha: call.number("alpha") }),
  params: ({ rng }) => ({ alpha: rng.maybe(0.1, 0.5, 2) }),
});

export const QLinearSoftmax = unary("QLinearSoftmax", {
  ranks: [1, 5],
  apply(b, call, real) {
    const axis = call.axis();
    demand(call.number("opset") > 0, "there is no such opset");
    // Before opset 13, Softmax takes the axes from `axis` on as one.
    const rows = call.number("opset") < 13 ? reshapedTo(b, real, [...real.shape.slice(0, axis), -1]) : real;
    demand(b.opset >= 13 || axis === rows.shape.length - 1, "the opset has no such Softmax");
    return reshapedTo(b, b.op("Softmax", [rows], { axis }), real.shape);
  },
  params: (draft, x) => ({ opset: draft.rng.pick([13, 13, 11]), axis: draft.axis(x.shape.length) }),
  givesProbabilities: true,
});

/** Applies `rule`, which wants the channels on axis 1, to an image that may have them last. */
function channelsFirst(b: Composer, call: Call, x: Value, rule: (x: Value) => Value): Value {
  if (!call.flag("channels_last")) return rule(x);
  const rank = x.shape.length;
  demand(rank > 2, "it takes at least one spatial axis");
  return permuted(b, rule(permuted(b, x, [0, rank - 1, ...range(rank).slice(1, -1)])), [0, ...range(rank).slice(2), 1]);
}

export const QLinearGlobalAveragePool = unary("QLinearGlobalAveragePool", {
  ranks: [3, 5],
  apply: (b, call, real) => channelsFirst(b, call, real, (x) => b.op("GlobalAveragePool", [x])),
  params: ({ rng }) => ({ channels_last: rng.maybe(0, 1) }),
});

export const QLinearAveragePool = unary("QLinearAveragePool", {
  ranks: [3, 5],
  apply: (b, call, real) =>
    channelsFirst(b, call, real, (x) =>
      b.op("AveragePool", [x], attributesOf(call, ...WINDOW_ATTRIBUTES, "ceil_mode", "count_include_pad")),
    ),
  params(draft, x) {
    const channels_last = draft.rng.maybe(0, 1);
    const shape = channels_last ? [x.shape[0], x.shape.at(-1)!, ...x.shape.slice(1, -1)] : x.shape;
    return { ...AveragePool.draw!(draft, { ...x, shape })?.params, channels_last };
  },
});

export const QLinearConv: Composed = {
  rigid: onnx.QLinearConv.rigid,
  body: (b, call, [image, ...rest]) =>
    channelsFirst(b, call, image, (x) =>
      b.op("QLinearConv", [x, ...rest], attributesOf(call, ...WINDOW_ATTRIBUTES, "dilations", "group")),
    ),
};

const BINARY: Family = { plainest: ["com.microsoft.QLinearAdd"], ownKernels: true };

const binary = (op: "Add" | "Mul"): Composed => ({
  family: BINARY,
  takes: { span: ANY_BYTE },
  rigid: gridOperandsOf(`QLinear${op}`),
  body(b, _, operands) {
    const real = b.op(op, [dequantized(b, operands), dequantized(b, operands.slice(3))]);
    return quantized(b, real, operands.slice(6), operands[0]);
  },
  draw(draft, x) {
    const [left, right] = [x, draft.partner(x, ANY_BYTE)].map((side) => onSomeGrid(draft, side));
    const [a, b] = [left, right].map(realSpanOf);
    const span: Span = op === "Add" ? [a[0] + b[0], a[1] + b[1]] : productSpan(left, right, 1);
    return node([...left, ...right, ...calibratedGrid(draft, x.dtype, span)]);
  },
});

export const QLinearAdd = binary("Add");
export const QLinearMul = binary("Mul");

/** Kernels copy an operand that is on the result's grid already, so that is drawn often. */
const gridLike = (draft: Draft, input: ReturnType<typeof onSomeGrid>): readonly Value[] =>
  draft.rng.chance(0.4) ? input.slice(1) : calibratedGrid(draft, input[0].dtype, realSpanOf(input));

export const QLinearWhere: Composed = {
  takes: { position: 1, span: ANY_BYTE },
  rigid: gridOperandsOf("QLinearWhere"),
  body(b, _, [condition, ...operands]) {
    const real = b.op("Where", [condition, dequantized(b, operands), dequantized(b, operands.slice(3))]);
    return quantized(b, real, operands.slice(6), operands[0]);
  },
  draw(draft, x) {
    const [left, right] = [x, draft.partner(x, ANY_BYTE)].map((side) => onSomeGrid(draft, side));
    return node([draft.operand("bool", draft.narrowed(x.shape)), ...left, ...right, ...gridLike(draft, left)]);
  },
};

export const QLinearConcat: Composed = {
  takes: { ranks: [1, 5], span: ANY_BYTE, result: true },
  rigid: ["Y_scale", "Y_zero_point", "inputs"],
  body(b, call, [scale, zero, ...operands]) {
    demand(
      operands.length % 3 === 0 &&
        operands.every((x, at) => x && (at % 3 === 1 ? isFloat(x.dtype) : x.dtype === zero.dtype)),
      "each tensor needs a scale and a zero point",
    );
    const parts = range(operands.length / 3).map((at) => dequantized(b, operands.slice(3 * at)));
    return quantized(b, b.op("Concat", parts, { axis: call.number("axis") }), [scale, zero], zero);
  },
  draw(draft, x) {
    const axis = draft.axis(x.shape.length);
    const others = range(draft.rng.between(1, 2)).map(() =>
      draft.operand(x.dtype, x.shape.with(axis, draft.dim()), ANY_BYTE),
    );
    const parts = [x, ...others].map((part) => onSomeGrid(draft, part));
    return node([...gridLike(draft, parts[0]), ...parts.flat()], { axis });
  },
};

/** Quantizers write these two for the 4-bit and 16-bit types, below the opset at which ONNX's own take them. */
const conversion = (op: string, own: Operator): Composed => ({
  rigid: own.rigid,
  body(b, call, operands) {
    demand(isScalar(operands[1].envelope) || call.attribute("axis") !== undefined, "several scales need an axis");
    demand(op === "DequantizeLinear" || TYPES[operands[2]?.dtype ?? "uint8"].bits <= 16, "a 32-bit result");
    return b.op(op, operands, attributesOf(call, "axis"));
  },
  draw: (draft, x) => own.draw!(draft, x),
  dequantizes: own.dequantizes,
});

export const QuantizeLinear = conversion("QuantizeLinear", onnx.QuantizeLinear);
export const DequantizeLinear = conversion("DequantizeLinear", onnx.DequantizeLinear);
