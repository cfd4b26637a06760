// Faults to plant in a backend. `at` lists the operators, each feeding the next, and the last one goes wrong.
// `when` narrows that down. It sees the last node's first operand and result, and the circumstances of the run.
// The rest says what goes wrong.
import { coordinatesOf } from "../../dist/tensor/shape.js";

const size = ({ lo }) => lo.length;
const rotated = (count) => Array.from({ length: count }, (_, at) => (at + 1) % count);
const tailRepeated = (width) => (count) =>
  Array.from({ length: count }, (_, at) => (at < count - (count % width) ? at : at - width));
const isNumeric = ({ dtype }) => dtype !== "bool";
/** Only the whole blocks of `width` along `axis` are read. */
const wholeBlocks = (axis, width) => (at, shape) =>
  coordinatesOf(at, shape).at(axis) < shape.at(axis) - (shape.at(axis) % width);
const several = (_, y) => size(y) > 1;

export const FAULTS = {
  // The kinds of the five founding reports.
  "varies-between-runs": { kind: "nondeterminism", at: ["Conv"], verdict: "nondeterministic", jitter: true },
  "reshape-transpose-split": { kind: "index", at: ["Reshape", "Transpose", "Split"], when: several, indices: rotated },
  "int32-read-as-float32": {
    kind: "element type",
    at: ["Relu"],
    when: (x) => x.dtype === "int32",
    everywhere: true,
    factor: 0,
  },
  "conv-transpose-throws": {
    kind: "error",
    at: ["ConvTranspose"],
    verdict: "error",
    throws: "no schedule for ConvTranspose",
  },
  "barrier-corrupts": { kind: "index", at: ["Concat", "Split"], when: several, indices: rotated },

  "transpose-into-matmul": { kind: "index", at: ["Transpose", "MatMul"], when: several, indices: rotated },
  "slice-of-pad": { kind: "index", at: ["Pad", "Slice"], when: several, indices: rotated },
  "gather-of-reshape": { kind: "index", at: ["Reshape", "Gather"], when: several, indices: rotated },
  "leaky-relu-alpha": { kind: "attribute", at: ["Conv", "LeakyRelu"], attrs: { alpha: 0.3 } },
  "softmax-axis": { kind: "attribute", at: ["Add", "Softmax"], attrs: { axis: 0 } },
  "gemm-beta": { kind: "attribute", at: ["Transpose", "Gemm"], attrs: { beta: 3 } },
  "cumsum-exclusive": { kind: "attribute", at: ["CumSum"], everywhere: true, attrs: { exclusive: 0 } },
  "sub-operands": { kind: "operand order", at: ["Mul", "Sub"], swaps: [0, 1] },
  "where-branches": { kind: "operand order", at: ["Less", "Where"], swaps: [1, 2] },
  "exp-tail": {
    kind: "vector tail",
    at: ["Exp"],
    when: (_, y) => size(y) > 16,
    everywhere: true,
    indices: tailRepeated(8),
  },
  "relu-of-add-tail": {
    kind: "vector tail",
    at: ["Add", "Relu"],
    when: (_, y) => size(y) > 8,
    indices: tailRepeated(4),
  },
  "float64-through-float32": {
    kind: "element type",
    at: ["Mul", "Add"],
    when: (x) => x.dtype === "float64",
    through: "float32",
  },
  "float32-through-float16": {
    kind: "element type",
    at: ["MatMul", "Add"],
    when: (x) => x.dtype === "float32",
    through: "float16",
  },
  "tanh-off-by-a-thousandth": {
    kind: "0.1% error",
    at: ["Mul", "Tanh"],
    when: (x) => x.dtype === "float32",
    factor: 1.001,
  },
  "erf-off-by-a-thousandth": {
    kind: "0.1% error",
    at: ["Div", "Erf"],
    when: (x) => x.dtype === "float32",
    factor: 1.001,
  },
  "stale-last-element": { kind: "stale memory", at: ["Slice", "Concat"], when: several, stale: true },
  segfault: { kind: "crash", at: ["Relu", "Clip"], verdict: "crash", dies: "SIGSEGV" },
  "endless-loop": { kind: "hang", at: ["Sigmoid", "Reshape"], verdict: "hang", hangs: true },
  "runaway-memory": { kind: "crash", at: ["Softplus", "Tanh"], verdict: "crash", leaks: true },

  "scratch-not-cleared": {
    kind: "second run",
    at: ["ReduceSum"],
    when: (_, y, { first }) => first && isNumeric(y),
    factor: 2,
  },
  "operand-cached": {
    kind: "second run",
    at: ["Sigmoid"],
    when: (x, y, { first }) =>
      first && size(y) > 1 && size(first) === size(x) && x.lo.some((value, at) => value !== first.lo[at]),
    indices: rotated,
  },
  "plan-of-the-first-shape": {
    kind: "changed shape",
    at: ["Concat"],
    when: (x, y, { first }) => first && size(first) !== size(x) && size(y) > 1,
    indices: rotated,
  },
  "symbolic-one-not-broadcast": {
    kind: "symbolic 1",
    at: ["Mul"],
    when: (_, y, { ports, operands }) =>
      operands.some(({ shape }, at) =>
        ports[at]?.shape.some(
          (dim, axis) => typeof dim === "string" && shape[axis] === 1 && y.shape.at(axis - shape.length) > 1,
        ),
      ),
    factor: 0,
  },

  "product-drops-its-tail": {
    kind: "size",
    at: ["MatMul"],
    when: (x) => x.shape.at(-1) > 256,
    reads: wholeBlocks(-1, 16),
  },
  "rows-past-the-last-tile": {
    kind: "size",
    at: ["Gemm"],
    when: (_, y) => y.shape[0] > 64,
    indices: (count, shape) => tailRepeated(64 * shape[1])(count),
  },
  "long-sum-stops-short": {
    kind: "size",
    at: ["ReduceSum"],
    when: (x, y) => size(x) > 1024 * size(y),
    everywhere: true,
    reads: (at, shape) => coordinatesOf(at, shape).some((place, axis) => place < shape[axis] - 1),
  },
  "channels-past-the-last-block": {
    kind: "size",
    at: ["Conv"],
    when: (x) => x.shape[1] > 32,
    reads: wholeBlocks(1, 8),
  },
  "tail-of-a-parallel-loop": { kind: "size", at: ["Tanh"], when: (x) => size(x) > 65_536, indices: tailRepeated(8) },
  "long-softmax-row": { kind: "size", at: ["Softmax"], when: (x) => x.shape.at(-1) > 1000, factor: 1.01 },
  "attention-never-causal": { kind: "attribute", at: ["Attention"], attrs: { is_causal: 0 } },
  "skip-norm-off-by-a-hundredth": {
    kind: "1% error",
    at: ["com.microsoft.SkipLayerNormalization"],
    factor: 1.01,
  },
};
