// What a graph optimizer takes into the weights, the bias or the padding of a layer.
import { node, type Params, type Value } from "../../ops/draft.js";
import { OPERATORS } from "../../ops/table.js";
import { range } from "../../tensor/shape.js";
import { filledTensor } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";
import {
  batchNormOf,
  channelConstant,
  constantLike,
  lastAxisConstant,
  onFloats,
  onRequest,
  type Pattern,
} from "./pattern.js";

const onBytes = (build: Pattern["build"]): Pattern => ({ ranks: [3, 4], dtypes: ["uint8", "int8"], build });

/** A convolution of two or more channels, with stored weights. */
function convolved(b: Sketch, op: string, x: Value, params: Params = {}, hasBias = b.rng.chance(0.6)): Value {
  const [channels, filters] = [x.shape[1], b.rng.between(2, 3)];
  const group = b.rng.chance(0.25) ? channels : 1;
  const kernel = x.shape.slice(2).map((size) => Math.min(size, b.rng.between(1, 3)));
  const sides = op === "ConvTranspose" ? [channels, filters] : [filters * group, channels / group];
  const bias = hasBias ? constantLike(b, x, [filters * group]) : undefined;
  return b.op(op, [x, constantLike(b, x, [...sides, ...kernel]), bias], { group, ...params });
}

/** `nn.Linear` */
function linear(b: Sketch, x: Value): Value {
  const weights = constantLike(b, x, [b.dim(), x.shape[1]]);
  const bias = b.rng.chance(0.6) ? constantLike(b, x, [weights.shape[0]]) : undefined;
  return b.op("Gemm", [x, weights, bias], { transB: 1 });
}

const perChannel = (layer: string, op: string): Pattern =>
  onRequest(
    onFloats([3, 4], (b, x) => {
      const result = convolved(b, layer, x);
      return b.op(op, [result, channelConstant(b, result)]);
    }),
  );

export const convShift = perChannel("Conv", "Add");
export const convScale = perChannel("Conv", "Mul");
export const convTransposeShift = perChannel("ConvTranspose", "Add");
export const convTransposeScale = perChannel("ConvTranspose", "Mul");

export const convTransposeBatchNorm = onRequest(
  onFloats([3, 4], (b, x) => batchNormOf(b, convolved(b, "ConvTranspose", x))),
);
export const linearBatchNorm = onRequest(onFloats([2, 2], (b, x) => batchNormOf(b, linear(b, x))));

const perColumn = (op: string): Pattern =>
  onRequest(
    onFloats([2, 2], (b, x) => {
      const rows = linear(b, x);
      const tokens = b.op("Reshape", [rows], { shape: [1, ...rows.shape] });
      return b.op(op, [tokens, b.rng.chance(0.7) ? lastAxisConstant(b, tokens) : constantLike(b, x, [])]);
    }),
  );

export const linearShift = perColumn("Add");
export const linearScale = perColumn("Mul");

/** A learnable affine block, before or after a convolution. */
export const affineBesideConv = onRequest(
  onFloats([4, 4], (b, x) => {
    const affine = (value: Value): Value =>
      ["Mul", "Add"].reduce((result, op) => b.op(op, [result, constantLike(b, x, [1])]), value);
    const conv = (value: Value): Value => convolved(b, "Conv", value, { pads: [0, 0, 0, 0] }, true);
    return b.rng.chance(0.5) ? conv(affine(x)) : affine(conv(x));
  }),
);

export const transposedProductBias = onRequest(
  onFloats([2, 2], (b, { dtype, shape: [m, k] }) => {
    const matrix = (rows: number, columns: number): Value =>
      b.rng.chance(0.6)
        ? b.op("Transpose", [b.fed(dtype, [columns, rows])], { perm: [1, 0] })
        : b.fed(dtype, [rows, columns]);
    const product = b.op("MatMul", [matrix(m, k), matrix(k, b.dim())]);
    return b.op("Add", [product, lastAxisConstant(b, product)]);
  }),
);

/** The operator as it is drawn anywhere, with zeros for the operand at `position`. */
const zeroBias =
  (op: string, position: number): Pattern["build"] =>
  (b, x) => {
    const drawn = OPERATORS.get(op)!.draw!(b, x);
    need(drawn);
    const operands = drawn.inputs.slice(0, position);
    let channels = 0;
    b.attempt(() => void (channels = b.add(op, drawn, true)[0].shape[1]));
    const zeros = b.stored(filledTensor(op === "QLinearConv" ? "int32" : x.dtype, [channels], 0));
    return b.add(op, node([...operands, zeros], drawn.params), true)[0];
  };

export const convZeroBias = onRequest(onFloats([3, 4], zeroBias("Conv", 2)));
export const convTransposeZeroBias = onRequest(onFloats([3, 4], zeroBias("ConvTranspose", 2)));
export const gemmZeroBias = onRequest(onFloats([2, 2], zeroBias("Gemm", 2)));
export const quantizedConvZeroBias = onRequest(onBytes(zeroBias("QLinearConv", 8)));

/** The padding names its axes from opset 18 on, now and then. */
function padded(b: Sketch, x: Value): Value {
  const axes = b.opset >= 18 && b.rng.chance(0.3) ? range(x.shape.length).slice(2) : undefined;
  const side = (): number[] => (axes ?? range(x.shape.length)).map((axis) => (axis < 2 ? 0 : b.rng.between(1, 2)));
  return b.op("Pad", [x], { pads: [...side(), ...side()], axes, constant_value: b.rng.maybe(0) });
}

const ownPads = (b: Sketch, x: Value): Params => ({
  pads: b.rng.maybe(range(2 * x.shape.length - 4).map(() => b.rng.below(2))),
});

export const padThenConv = onRequest(onFloats([3, 4], (b, x) => convolved(b, "Conv", padded(b, x), ownPads(b, x))));
export const padThenIntegerConv = onRequest(
  onBytes((b, x) => convolved(b, "ConvInteger", padded(b, x), ownPads(b, x), false)),
);

const autoPad = (b: Sketch): Params => ({ auto_pad: b.rng.pick(["SAME_UPPER", "SAME_LOWER", "VALID"]) });

export const autoPaddedConv = onRequest(onFloats([3, 4], (b, x) => convolved(b, "Conv", x, autoPad(b))));
export const autoPaddedIntegerConv = onRequest(onBytes((b, x) => convolved(b, "ConvInteger", x, autoPad(b), false)));
