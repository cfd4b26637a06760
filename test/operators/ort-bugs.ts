// Where a single node may disagree with ONNX Runtime. Each row is a bug of ONNX Runtime, checked against the spec, and
// its condition is as narrow as the bug. Most have a finding in findings/confirmed.
import type { Attrs } from "../../src/graph/graph.js";
import { isFloat, isWideInteger } from "../../src/tensor/dtype.js";
import { elementsOf, type Tensor } from "../../src/tensor/tensor.js";

interface Disagreement {
  readonly attrs: Attrs;
  readonly operands: readonly (Tensor | undefined)[];
  readonly outputs: readonly string[];
  /** Such as "wrong-result: ..." or "error: ...". */
  readonly fault: string;
}

type Condition = (disagreement: Disagreement) => unknown;

const bug = (ops: string, what: string, when: Condition) => ({ ops: new RegExp(`^(${ops})$`), what, when });

const holding = (tensor: Tensor | undefined, test: (value: number) => boolean) =>
  tensor && elementsOf(tensor).some((value) => test(Number(value)));
const says =
  (words: string): Condition =>
  ({ fault }) =>
    fault.includes(words);
const empty: Condition = ({ operands }) => operands.some((operand) => operand?.data.length === 0);
const pastBits =
  (bits: number): Condition =>
  ({ operands }) =>
    operands.some(
      (operand) => operand && isWideInteger(operand.dtype) && holding(operand, (value) => Math.abs(value) >= 2 ** bits),
    );

export const BUGS = [
  bug("Sign|Max|Min|Clip|ReduceMin|ReduceMax", "int64 comparisons go wrong past 32 bits", pastBits(31)),
  bug("Reduce(Sum|SumSquare|L1|Prod|Mean)|Einsum|Pow", "int64 has the precision of float64", pastBits(24)),
  bug("Shrink", "float64 has the precision of float32", ({ operands }) => operands[0]?.dtype === "float64"),
  bug("OneHot", "float indices aren't truncated", ({ operands }) => holding(operands[0], (value) => value % 1 !== 0)),
  bug(
    "Gemm|MatMul|MatMulInteger|QLinearMatMul|Einsum|.*(Fused(Gemm|MatMul)|QGemm|QuantizeMatMul|ToFloat|QLinearSoftmax)",
    "an empty operand is mishandled",
    empty,
  ),
  bug("Reduce.*", "an empty tensor's negative axes are ignored, and its bools refused", empty),
  bug(
    "Col2Im|MaxUnpool|Pad|GroupNormalization|Split",
    "an empty tensor is refused",
    (it) => empty(it) && says("error: ")(it),
  ),
  bug("MaxPool|GlobalMaxPool", "-Infinity gives the least finite number", ({ operands }) =>
    holding(operands[0], (value) => value === -Infinity),
  ),
  bug(
    "QuantizeLinear",
    "a float16 Infinity doesn't saturate",
    ({ operands: [x] }) => x?.dtype === "float16" && holding(x, (value) => !Number.isFinite(value)),
  ),
  bug("ReduceMax|ReduceMin", "beside a NaN it gives neither NaN nor the extreme", ({ operands }) =>
    holding(operands[0], Number.isNaN),
  ),
  bug("LogSoftmax", "a float64 row with a NaN gives 46.05, from a sum that is clamped to 1e-20", says("is 46.05")),
  bug("ReduceLogSumExp", "integers are rounded before the sum", ({ operands }) => !isFloat(operands[0]!.dtype)),
  bug("ReduceLogSum", "unsigned integers are refused", says("This is an invalid model")),
  bug(
    "(Max|Average|Lp)Pool",
    "SAME padding ignores dilations",
    ({ attrs }) => attrs.dilations && /SAME/.test(attrs.auto_pad as string),
  ),
  bug(
    "Resize",
    "the region of interest is ignored where the size stays",
    ({ attrs }) => attrs.coordinate_transformation_mode === "tf_crop_and_resize",
  ),
  bug("Resize", "an antialiased axis is skipped if its size stays", ({ attrs }) => attrs.antialias),
  bug(
    "Resize",
    "an aspect ratio policy ignores negative axes",
    ({ attrs }) => attrs.keep_aspect_ratio_policy && (attrs.axes as number[]).some((axis) => axis < 0),
  ),
  bug("ConvTranspose", "an output_padding from the stride up to the dilation is refused", says("inconsistent")),
  bug("com.microsoft.Attention", "it crashes without its optional bias", ({ operands }) => !operands[2]),
  bug(
    "com.microsoft.FusedMatMul",
    "transA is mishandled beside a vector",
    ({ attrs, operands }) => attrs.transA && operands[1]!.shape.length === 1,
  ),
  bug(
    "com.microsoft.QLinearAveragePool",
    "a window that ceil_mode lets overhang is divided by its whole size",
    ({ attrs }) => attrs.ceil_mode && attrs.count_include_pad,
  ),
  bug("com.microsoft.QLinearSoftmax", "the reciprocal of the result's scale is rounded down", ({ operands }) =>
    holding(operands[3], (scale) => !Number.isInteger(1 / scale)),
  ),
  bug("com.microsoft.QLinearSoftmax", "a row of one element overflows", ({ attrs, operands: [x] }) =>
    x!.shape.slice(attrs.axis as number).every((dim, at) => dim === 1 || (at > 0 && attrs.opset === 13)),
  ),
  bug("Attention", "the windows of opset 25 are unknown to it", says("_window_size for operator Attention")),
  bug("Attention", "a mask that broadcasts over the queries, or is short, is refused", says("(between attn_mask and")),
  bug(
    "Attention",
    "one causal query after a past sees all the new keys",
    ({ attrs, operands: [query, key, , , past] }) =>
      attrs.is_causal && past && query?.shape.at(-2) === 1 && key?.shape.at(-2) !== 1,
  ),
  bug("Attention", "a hidden key's score is the least finite number", says("but must be -Infinity")),
  bug(
    "Attention",
    "in float64, a query that sees no key gives NaN",
    (it) => it.operands[0]?.dtype === "float64" && says("NaN, but must be 0")(it),
  ),
  bug(
    "Attention",
    "in float64, a causal mask beside another and nonpad_kv_seqlen are refused",
    says("(tensor(double) and tensor(float)"),
  ),
  bug(
    "DFT",
    "a float64 inverse is scaled by a float32",
    ({ operands, attrs }) => attrs.inverse && operands[0]?.dtype === "float64",
  ),
  bug(
    "DFT",
    "a one-sided inverse reads bins past dft_length",
    ({ operands, attrs }) => attrs.inverse && attrs.onesided && operands[1],
  ),
  bug(
    "SplitToSequence",
    "keepdims isn't ignored beside a scalar split",
    ({ operands, attrs }) => attrs.keepdims === 0 && operands[1]?.shape.length === 0,
  ),
  bug(
    "Scan",
    "moving the axis of an empty output divides by zero",
    ({ attrs, fault }) => attrs.scan_output_axes && fault.includes("SIGFPE"),
  ),
  bug("SequenceMap", "a body with an operator that is a function is refused", says("topologically sorted")),
  bug(
    "If|Loop",
    "an omitted result, which ONNX's checker takes, is refused or ends the process",
    ({ outputs, fault }) => outputs.includes("") && /^(error|crash)/.test(fault),
  ),
  bug("Pad", "reflecting by more than the axis holds is refused", says("Pad reflect")),
];

/** The generated operators that ONNX Runtime runs in no type at all. */
export const NO_KERNEL: readonly string[] = [
  "CausalConvWithState",
  "Expm1",
  "GeGLU",
  "GroupedMatMul",
  "LinearAttention",
  "Log1p",
  "LogCumSumExp",
  "SwiGLU",
];
