// What graph optimizers simplify, and a runtime mostly leaves alone. A backend asks for these by name.
import { node, type Value } from "../../ops/draft.js";
import { DTYPES, TYPES } from "../../tensor/dtype.js";
import { range, sizeOf } from "../../tensor/shape.js";
import { filledTensor } from "../../tensor/tensor.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";
import {
  any,
  batchNormOf,
  channelConstant,
  constantLike,
  lastAxisConstant,
  matrixFor,
  onAnything,
  onFloats,
  onRequest,
} from "./pattern.js";

const REDUCTIONS = "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare".split(" ");

/** A node that ends in an output is seldom removed, so half of them get a reader. */
const read = (b: Sketch, x: Value): Value => (b.rng.chance(0.5) ? b.successor(x) : x);

/** A node whose parameters make it the identity, or nearly. */
export const idleNode = onRequest(
  onAnything([1, 4], (b, x) => {
    const [rank, axis] = [x.shape.length, b.axis(x.shape.length)];
    const ofOne = (): number => {
      need(x.shape.includes(1));
      return b.spelled(x.shape.indexOf(1), rank);
    };
    const idle = b.rng.pick([
      () => b.add("Dropout", node([x], { ratio: b.rng.maybe(0, 0.5) }, b.rng.between(1, 2)))[0],
      () => b.op("Pad", [x], { pads: range(2 * rank).map(() => 0), mode: b.rng.maybe("edge") }),
      () => b.add("Split", node([x], { axis, split: [x.shape.at(axis)!] }))[0],
      () => b.op("Concat", [x], { axis }),
      () => b.op("Expand", [x], { shape: b.narrowed(x.shape) }),
      () => b.op("Tile", [x], { repeats: x.shape.map(() => 1) }),
      () => b.op("Flatten", [x], { axis: 1 }),
      () => b.op("Transpose", [x], { perm: b.rng.maybe(range(rank)) }),
      () => b.op("Slice", [x], { starts: [0], ends: [b.rng.pick([x.shape.at(axis)!, 2 ** 63, -1])], axes: [axis] }),
      () => b.op("Slice", [x], { starts: [-1], ends: [-(2 ** 63)], axes: [axis], steps: [-1] }),
      () => b.op(b.rng.pick(REDUCTIONS), [x], { axes: [ofOne()] }),
      () => b.op(b.rng.pick(["Softmax", "LogSoftmax"]), [x], { axis: ofOne() }),
    ]);
    return read(b, idle());
  }),
);

/** A neutral element that may broadcast, come first, or only be close to neutral. */
export const unitOperand = onRequest(
  onAnything([0, 3], (b, x) => {
    const op = b.rng.pick(x.dtype === "bool" ? ["And", "Or"] : ["Add", "Sub", "Mul", "Div", "Pow"]);
    const unit = (["Add", "Sub", "Or"].includes(op) ? 0 : 1) + (b.rng.chance(0.2) ? b.rng.pick([1e-9, 5e-6]) : 0);
    const shape = b.rng.chance(0.3) ? [b.rng.pick([1, 2]), ...x.shape] : b.narrowed(x.shape);
    const operand = b.stored(filledTensor(x.dtype, shape, TYPES[x.dtype].round ? unit : Math.round(unit)));
    return read(b, b.op(op, b.rng.chance(0.7) ? [x, operand] : [operand, x]));
  }),
);

export const sameTwice = onRequest(
  onAnything([1, 4], (b, x) => {
    const op = b.rng.pick([..."Relu Clip Ceil Floor Round Sign Abs Reshape Cast Slice".split(" "), ...REDUCTIONS]);
    return read(b, any(b, op, any(b, op, x)));
  }),
);

export const boundsTwice = onRequest(
  onAnything([0, 3], (b, x) => {
    const bound = (value: Value): Value => {
      const op = b.rng.pick(["Min", "Max", "Min", "Max", "Relu", "Clip"]);
      const limit = (): Value => constantLike(b, x, b.rng.pick([[], [], [1], [1, 1]]));
      return op.startsWith("M") ? b.op(op, [value, limit()]) : any(b, op, value);
    };
    return bound(bound(x));
  }),
);

export const axesTwice = onRequest(
  onAnything([0, 3], (b, x) => {
    const step = (value: Value): Value => any(b, ["Squeeze", "Unsqueeze"], value);
    return read(b, step(step(any(b, "Unsqueeze", x))));
  }),
);

export const monotoneThenArgMax = onRequest(
  onFloats([1, 4], (b, x) =>
    any(b, ["ArgMax", "ArgMax", "ArgMin"], any(b, ["Exp", "Log", "Sqrt", "Softmax", "LogSoftmax"], x)),
  ),
);

export const logOfSoftmax = onRequest(onFloats([1, 4], (b, x) => b.op("Log", [any(b, "Softmax", x)])));

export const dividedByNorm = onRequest(
  onFloats([1, 4], (b, x) =>
    b.op("Div", [x, b.op(b.rng.pick(["ReduceL1", "ReduceL2"]), [x], { axes: [b.axis(x.shape.length)] })]),
  ),
);

export const spelledHardSwish = onRequest(
  onFloats([0, 4], (b, x) => {
    if (b.rng.chance(0.3)) return b.op("Mul", [b.op("HardSigmoid", [x], { alpha: 1 / 6, beta: 0.5 }), x]);
    const gate = b.op("Clip", [b.op("Add", [x, 3]), 0, 6]);
    return b.op("Div", [b.rng.chance(0.6) ? b.op("Mul", [gate, x]) : gate, 6]);
  }),
);

export const reduceThenUnsqueeze = onRequest(
  onAnything([1, 4], (b, x) => {
    const axes = b.axes(x.shape.length);
    return read(b, b.op("Unsqueeze", [b.op(b.rng.pick(REDUCTIONS), [x], { axes, keepdims: 0 })], { axes }));
  }),
);

export const partOfShape = onRequest(
  onAnything([1, 4], (b, x) => read(b, any(b, ["Slice", "Gather"], any(b, "Shape", x)))),
);

/** A node of constants with several results, of which one is read and the others are left for outputs. */
export const partlyFolded = onRequest(
  onAnything([1, 4], (b, x) => {
    const constant = constantLike(b, x);
    const first = b.rng.chance(0.4)
      ? b.add("Dropout", node([constant], {}, 2))[0]
      : any(b, ["Split", "TopK", "Unique", "MaxPool", "LayerNormalization"], constant);
    return b.op("Add", [first, b.fed(x.dtype, first.shape)]);
  }),
);

export const castOfFilled = onRequest(
  onAnything([1, 3], (b, x) => {
    const filled = b.op("ConstantOfShape", [b.op("Shape", [x])], { value: b.rng.maybe(b.tensor(x.dtype, [1])) });
    return b.op("Cast", [filled], { to: TYPES[b.dtype(DTYPES)].code });
  }),
);

const sliced = (b: Sketch, x: Value, axis: number, start: number, end: number, steps?: number[]): Value =>
  b.op("Slice", [x], { starts: [start], ends: [end], axes: [b.spelled(axis, x.shape.length)], steps });

export const slicesOfOtherAxes = onRequest(
  onAnything([2, 4], (b, x) => {
    const cut = (value: Value): Value =>
      sliced(b, value, b.rng.below(x.shape.length), b.rng.below(2), b.rng.pick([2, 3, 9]), [b.rng.pick([1, 1, 2])]);
    return read(b, cut(cut(x)));
  }),
);

export const twoHalves = onRequest(
  onAnything([1, 4], (b, x) => {
    const [axis, size] = [x.shape.length - 1, x.shape.at(-1)!];
    const halves = [sliced(b, x, axis, 0, size >> 1), sliced(b, x, axis, size >> 1, size)];
    return b.op("Concat", halves.toReversed(), { axis });
  }),
);

export const scatterOfEveryRow = onRequest(
  onAnything([1, 3], (b, x) => {
    const rows = b.rng.chance(0.7) ? range(x.shape[0]) : b.rng.permutation(x.shape[0]);
    const operands = [x, b.constant("int64", [rows.length, 1], rows), b.fed(x.dtype, x.shape)];
    return b.add("ScatterND", node(operands, { reduction: b.rng.maybe("add", "mul") }), true)[0];
  }),
);

export const reshapedElementwise = onRequest(
  onAnything([2, 4], (b, x) => {
    const flat = b.op("Reshape", [x], { shape: [-1, x.shape.at(-1)!] });
    return b.op("Reshape", [any(b, ["Relu", "Neg", "Add", "Mul", "Softmax", "PRelu"], flat)], { shape: x.shape });
  }),
);

export const reshapeBetweenTransposes = onRequest(
  onAnything([2, 4], (b, x) =>
    any(b, "Transpose", any(b, ["Reshape", "Squeeze", "Unsqueeze"], any(b, "Transpose", x))),
  ),
);

export const reshapedMatMul = onRequest(
  onFloats([3, 4], (b, x) => {
    const [matrix, rows] = [matrixFor(b, x), x.shape.slice(0, -1)];
    const left = b.op("Reshape", [x], { shape: [sizeOf(rows), x.shape.at(-1)!] });
    const right = b.rng.chance(0.5) ? matrix : b.op("Reshape", [matrix], { shape: [1, ...matrix.shape] });
    return b.op("Reshape", [b.op("MatMul", [left, right])], { shape: [...rows, matrix.shape[1]] });
  }),
);

export const threeProjections = onRequest(
  onFloats([2, 3], (b, x) => {
    const shape = [x.shape.at(-1)!, b.dim()];
    const [query, key, value] = range(3).map(() => b.op("MatMul", [x, constantLike(b, x, shape)]));
    return b.op("Sub", [b.op("Max", [query, key]), value]);
  }),
);

export const productAsEinsum = onRequest(
  onFloats([2, 4], (b, x) => {
    const [batch, isSwapped] = ["ab".slice(4 - x.shape.length), b.rng.chance(0.5)];
    const sides = [x.shape.at(-1)!, b.dim()];
    const other = b.fed(x.dtype, [...x.shape.slice(0, -2), ...(isSwapped ? sides.toReversed() : sides)]);
    const equation = `${batch}ij,${batch}${isSwapped ? "kj" : "jk"}->${batch}${b.rng.pick(["ik", "ik", "ki"])}`;
    return b.op("Einsum", [x, other], { equation });
  }),
);

export const sliceThenMatMul = onRequest(
  onFloats([2, 3], (b, x) => {
    const part = any(b, "Slice", constantLike(b, x));
    return b.op("MatMul", [part, matrixFor(b, part)]);
  }),
);

export const gemmPerColumn = onRequest(
  onFloats([2, 2], (b, x) => {
    const product = any(b, "Gemm", x);
    if (b.rng.chance(0.3)) return batchNormOf(b, product);
    const result = b.rng.chance(0.6) ? b.op("Reshape", [product], { shape: [1, ...product.shape] }) : product;
    return b.op(b.rng.pick(["Add", "Mul"]), [result, lastAxisConstant(b, result)]);
  }),
);

export const convTransposePerChannel = onRequest(
  onFloats([3, 4], (b, x) => {
    const result = any(b, "ConvTranspose", x);
    if (b.rng.chance(0.4)) return batchNormOf(b, result);
    return b.op(b.rng.pick(["Add", "Mul"]), [result, channelConstant(b, result)]);
  }),
);

/** The padding's value or mode is spelled out, and the window is plain enough to take it in. */
export const filledPadThenWindow = onRequest(
  onFloats([3, 4], (b, x) => {
    const side = (): number[] => x.shape.map((_, axis) => (axis < 2 ? 0 : b.rng.below(2)));
    const padded = b.op("Pad", [x], {
      pads: [...side(), ...side()],
      mode: b.rng.pick([undefined, "constant", "constant", "edge"]),
      constant_value: b.rng.maybe(0, 0, 1, -Infinity),
    });
    if (b.rng.chance(0.4)) return any(b, "Conv", padded);
    const window = padded.shape.slice(2).map((size) => Math.min(size, b.rng.between(2, 3)));
    return b.op(b.rng.pick(["MaxPool", "AveragePool"]), [padded], { kernel_shape: window });
  }),
);
