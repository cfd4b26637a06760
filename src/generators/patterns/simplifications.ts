// What graph optimizers simplify, and a runtime mostly leaves alone. A backend asks for these by name.
import { node, type Span, type Value } from "../../ops/draft.js";
import { cast } from "../../ops/parts.js";
import { DTYPES, TYPES } from "../../tensor/dtype.js";
import { range, type Shape } from "../../tensor/shape.js";
import { filledTensor } from "../../tensor/tensor.js";
import type { Sketch } from "../sketch.js";
import { any, constantLike, matrixFor, onAnything, onFloats, onRequest, type Pattern, read, since } from "./pattern.js";

const REDUCTIONS = "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare".split(" ");

/** One of some nodes whose parameters make them the identity. */
const idle = (nodes: (b: Sketch, x: Value, axis: number) => (() => Value)[]): Pattern =>
  onRequest(onAnything([1, 4], (b, x) => b.successor(b.rng.pick(nodes(b, x, b.axis(x.shape.length)))())));

export const idleView = idle((b, x) => [
  () => b.op("Expand", [x], { shape: b.rng.pick([x.shape, b.narrowed(x.shape)]) }),
  () => b.op("Reshape", [x], { shape: x.shape }),
  () => b.op("Flatten", [b.fed(x.dtype, [x.shape[0], b.dim()])], { axis: 1 }),
  () => b.op("Transpose", [x], { perm: range(x.shape.length) }),
  () => b.op("Cast", [x], { to: TYPES[x.dtype].code }),
]);

export const idlePart = idle((b, x, axis) => [
  () => b.op("Pad", [x], { pads: range(2 * x.shape.length).map(() => 0), mode: b.rng.maybe("edge") }),
  () => b.add("Split", node([x], { axis, split: [x.shape.at(axis)!] }))[0],
  () => b.op("Concat", [x], { axis }),
  () => b.op("Tile", [x], { repeats: x.shape.map(() => 1) }),
]);

/** A node whose parameters make it the identity, or nearly. */
export const idleNode = onRequest(
  onAnything([1, 4], (b, x) => {
    const axis = b.axis(x.shape.length);
    const thin = (): Value => b.fed(x.dtype, x.shape.with(axis, 1));
    const nodes = [
      () => b.add("Dropout", node([x], { ratio: b.rng.maybe(0, 0.5) }, b.rng.between(1, 2)))[0],
      () => b.op("Slice", [x], { starts: [0], ends: [b.rng.pick([x.shape.at(axis)!, 2 ** 63, -1])], axes: [axis] }),
      () => b.op("Slice", [x], { starts: [-1], ends: [-(2 ** 63)], axes: [axis], steps: [-1] }),
      () => b.op(b.rng.pick(REDUCTIONS), [thin()], { axes: [axis] }),
      () => b.op(b.rng.pick(["Softmax", "LogSoftmax"]), [thin()], { axis }),
    ];
    return read(b, b.rng.pick(nodes)());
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

/** A scalar that changes nothing, as in a layer whose scale or shift was left at its default. */
export const neutralScalar = onRequest(
  onAnything([0, 3], (b, x) => {
    const ops = b.rng.shuffled(["Add", "Sub", "Mul", "Div"]).slice(2);
    return read(
      b,
      ops.reduce((value, op) => b.op(op, [value, /Add|Sub/.test(op) ? 0 : 1]), x),
    );
  }),
);

export const boundsTwice = onRequest(
  onAnything([0, 3], (b, x) => {
    const shape = b.rng.pick([[], [], [], [1]]);
    const bound = (value: Value): Value =>
      b.rng.chance(0.5)
        ? b.op("Max", [value, constantLike(b, x, shape, [0, 1])])
        : b.op("Min", [value, constantLike(b, x, shape, [1, 3])]);
    return bound(bound(x));
  }),
);

export const rectifiedTwice = onRequest(
  onFloats([0, 3], (b, x) => {
    const limit = (span: Span): Value | undefined => (b.rng.chance(0.55) ? constantLike(b, x, [], span) : undefined);
    const rectified = (value: Value): Value =>
      b.rng.chance(0.5) ? b.op("Relu", [value]) : b.op("Clip", [value], { min: limit([-2, 1]), max: limit([1, 3]) });
    return rectified(rectified(x));
  }),
);

/** Mixed precision computes in float32, and goes back at once. */
export const castThroughFloat = onRequest({
  ranks: [0, 3],
  dtypes: ["float16"],
  build: (b, x) => read(b, cast(b, cast(b, x, "float32"), "float16")),
});

export const dropoutOfNothing = onRequest({
  ...onFloats([0, 3], (b, x) => b.successor(b.op("Dropout", [x], { ratio: 0 }))),
  opsets: [7, 11],
});

export const wholeSlice = onRequest(
  onAnything([1, 4], (b, x) => {
    const axes = b.rng.chance(0.5) ? [b.axis(x.shape.length)] : range(x.shape.length);
    const ends = axes.map((axis) => b.rng.pick([x.shape.at(axis)!, 2 ** 63]));
    const starts = axes.map((axis) => (b.rng.chance(0.8) ? 0 : -x.shape.at(axis)!));
    return read(b, b.op("Slice", [x], { starts, ends, axes, steps: axes.map(() => 1) }));
  }),
);

export const nestedConcat = onRequest(
  onAnything([1, 3], (b, x) => {
    const axis = b.axis(x.shape.length);
    const joined = (value: Value): Value => b.op("Concat", b.rng.shuffled([value, b.fed(x.dtype, x.shape)]), { axis });
    return joined(joined(x));
  }),
);

export const unsqueezedTwice = onRequest(
  onAnything([1, 3], (b, x) => {
    const step = (value: Value): Value => b.op("Unsqueeze", [value], { axes: [b.rng.between(0, value.shape.length)] });
    return read(b, step(step(x)));
  }),
);

export const squeezedTwice = onRequest(
  onAnything([0, 2], (b, { dtype, shape }) => {
    const widened = (sides: Shape): Shape => sides.toSpliced(b.rng.between(0, sides.length), 0, 1);
    const step = (value: Value): Value => b.op("Squeeze", [value], { axes: [value.shape.indexOf(1)] });
    return read(b, step(step(b.fed(dtype, widened(widened(shape))))));
  }),
);

export const axesTwice = onRequest(
  onAnything([0, 3], (b, x) => {
    const step = (value: Value): Value => any(b, ["Squeeze", "Unsqueeze"], value);
    return read(b, step(step(any(b, "Unsqueeze", x))));
  }),
);

export const monotoneThenArgMax = onRequest(
  onFloats([1, 4], (b, { dtype, shape }) => {
    const [op, axis] = [b.rng.pick(["Exp", "Log", "Sqrt", "Softmax", "LogSoftmax"]), b.axis(shape.length)];
    const scores = b.op(op, [b.fed(dtype, shape, [0.25, 4])], op.endsWith("Softmax") ? { axis } : {});
    return any(b, ["ArgMax", "ArgMax", "ArgMin"], scores, { axis });
  }),
);

export const reducedTwice = onRequest(
  onAnything([2, 4], (b, x) => {
    const [op, keepdims] = [b.rng.pick(REDUCTIONS.slice(0, 5)), b.rng.maybe(0, 1)];
    const reduced = (value: Value): Value => b.op(op, [value], { axes: [b.axis(value.shape.length)], keepdims });
    return read(b, reduced(reduced(x)));
  }),
);

export const scaledTwice = onRequest(
  onAnything([1, 3], (b, x) => {
    const scaled = (value: Value): Value =>
      b.op("Mul", [value, constantLike(b, x, b.rng.pick([[], x.shape.slice(-1)]))]);
    return read(b, scaled(scaled(x)));
  }),
);

export const selectedFlags = onRequest({
  ranks: [1, 3],
  dtypes: ["bool"],
  build: (b, x) => b.op("Where", [x, b.fed("bool", x.shape), b.fed("bool", x.shape)]),
});

export const lastOfLargest = onRequest(
  since(
    12,
    onAnything([1, 3], (b, x) => any(b, ["ArgMax", "ArgMin"], x, { select_last_index: 1 })),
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
    const [axes, op] = [b.axes(x.shape.length), b.rng.chance(0.5) ? "ReduceSum" : b.rng.pick(REDUCTIONS)];
    return read(b, b.op("Unsqueeze", [b.op(op, [x], { axes, keepdims: 0 })], { axes }));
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
    const cut = (value: Value, axis: number): Value =>
      sliced(b, value, axis, b.rng.below(Math.min(2, x.shape[axis])), b.rng.pick([2, 3, 9]), [b.rng.pick([1, 1, 2])]);
    const [first, second] = b.rng.permutation(x.shape.length);
    const rows = cut(x, first);
    // `x[1:, :2]` and `x[1:, 2:]` share their first Slice.
    if (b.rng.chance(0.25)) cut(rows, second);
    return read(b, cut(rows, second));
  }),
);

export const twoHalves = onRequest(
  onAnything([1, 4], (b, x) => {
    const [axis, size] = [x.shape.length - 1, x.shape.at(-1)!];
    const bounds = [
      [size >> 1, size],
      [0, size >> 1],
    ];
    const halves = (b.rng.chance(0.75) ? bounds : bounds.toReversed()).map(([start, end]) =>
      sliced(b, x, axis, start, end),
    );
    return b.op("Concat", halves, { axis });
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

export const threeProjections = onRequest(
  onFloats([2, 3], (b, x) => {
    const [hidden, shape] = [b.op("Tanh", [x]), [x.shape.at(-1)!, b.dim()]];
    const [query, key, value] = range(3).map(() => b.op("MatMul", [hidden, constantLike(b, x, shape)]));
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
