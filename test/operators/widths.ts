// How wide each rounding operator's envelope is, on an example. An operator without a row must be exact.
import type { Attrs } from "../../src/graph/graph.js";
import type { Shape } from "../../src/tensor/shape.js";
import { type Tensor, tensorOf } from "../../src/tensor/tensor.js";
import { vector } from "../support/models.js";

export interface Example {
  /** A shape stands for floats from 0.5 to 0.9, and a hole for an omitted operand. By default, one matrix. */
  readonly operands?: readonly (Shape | Tensor | undefined)[];
  readonly attrs?: Attrs;
  /** By default, the newest. */
  readonly opset?: number;
  readonly outputs?: number;
}

/** The width is from `lo` to `hi`, in roundings (half ULPs) of the greatest element of the result. */
export type Row = readonly [op: string, width: number, example?: Example];

const of = (...operands: NonNullable<Example["operands"]>): Example => ({ operands });
const matrix = [2, 4];
const image = [1, 2, 4, 4];
const channels = [2];
const pair = of(matrix, matrix);
const negative = of(vector("float32", -0.7, -1.3));
const window = { ...of(image), attrs: { kernel_shape: [2, 2] } };
const bytes = (...shape: number[]) =>
  tensorOf(
    "uint8",
    shape,
    Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, at) => 3 + 7 * at),
  );
const scale = tensorOf("float32", [], [0.37]);
const along = of(matrix, tensorOf("int64", [], [1]));

const row = [4];
const tokens = [1, 2, 4];
const oneHead = [1, 2, 8];
const ids = (dtype: "int32" | "int64") => tensorOf(dtype, [1, 2], [0, 1]);
const zero = tensorOf("uint8", [], [0]);

const MICROSOFT_WIDTHS: readonly Row[] = [
  ["Gelu", 43],
  ["BiasGelu", 44, of(matrix, row)],
  ["FastGelu", 42],
  ["QuickGelu", 38],
  ["SkipLayerNormalization", 5130, of(matrix, matrix, row)],
  ["SkipSimplifiedLayerNormalization", 49, of(matrix, matrix, row)],
  [
    "EmbedLayerNormalization",
    3462,
    { ...of(ids("int32"), undefined, matrix, matrix, undefined, row, row), attrs: { mask_index_type: 0 } },
  ],
  ["FusedConv", 19, { ...of(image, [2, 2, 2, 2]), attrs: { activation: "Relu" } }],
  ["FusedGemm", 11, { ...of(matrix, [4, 2]), attrs: { activation: "Relu" } }],
  ["FusedMatMul", 20, { ...of(matrix, matrix), attrs: { transB: 1, alpha: 0.3 } }],
  ["Attention", 763, { ...of(tokens, [4, 6], [6]), attrs: { num_heads: 1 } }],
  ["MultiHeadAttention", 94, { ...of(tokens, tokens, tokens), attrs: { num_heads: 2 } }],
  [
    "GroupQueryAttention",
    140,
    {
      ...of(oneHead, oneHead, oneHead, undefined, undefined, vector("int32", 1), vector("int32", 2)),
      attrs: { num_heads: 1, kv_num_heads: 1 },
      outputs: 3,
    },
  ],
  ["RotaryEmbedding", 6.3, of(tokens, ids("int64"), [2, 2], [2, 2])],
  ["MatMulNBits", 27, { ...of(matrix, bytes(1, 1, 8), [1, 1]), attrs: { K: 4, N: 1, block_size: 16 } }],
  ["GatherBlockQuantized", 15, { ...of(bytes(2, 8), ids("int64"), [2, 1]), attrs: { block_size: 16 } }],
  ["DynamicQuantizeMatMul", 21, of(matrix, bytes(4, 2), scale)],
  ["MatMulIntegerToFloat", 8.4, of(bytes(2, 4), bytes(4, 2), scale, scale)],
  ["QGemm", 13, of(bytes(2, 4), scale, zero, bytes(4, 2), scale, zero)],
  ["DequantizeLinear", 4.2, of(bytes(2, 4), scale)],
];

const int = (value: number) => tensorOf("int64", [], [value]);
const heads = [1, 2, 3, 4];
const packed = [1, 3, 4];
const recurrent = (gates: number) => ({ ...of([3, 1, 2], [1, 2 * gates, 2], [1, 2 * gates, 2]), outputs: 2 });
const labelled = of(matrix, vector("int64", 1, 3));

export const WIDTHS: readonly Row[] = [
  ["Add", 2.2, pair],
  ["Sub", 2.2, of(vector("float32", 3.3), vector("float32", 1e-3))],
  ["Mul", 4.3, pair],
  ["Div", 6.4, pair],
  ["Pow", 25, pair],
  ["Mod", 4.3, { ...pair, attrs: { fmod: 1 } }],
  ["Sum", 4.3, of(matrix, matrix, matrix)],
  ["Mean", 15, of(matrix, matrix, matrix)],
  ["Cast", 2.2, { ...of(vector("float64", 0.1)), attrs: { to: 1 } }],
  ["CastLike", 2.2, of(vector("float64", 0.1), vector("float32", 1))],
  ["Range", 8.5, of(...[0.1, 1, 0.2].map((value) => tensorOf("float32", [], [value])))],

  ["Reciprocal", 6.4],
  ["Sqrt", 8.5],
  ["Exp", 21],
  ["Log", 23],
  ["Erf", 44],
  ["Sin", 27],
  ["Cos", 24],
  ["Tan", 29],
  ["Asin", 30],
  ["Acos", 30],
  ["Atan", 33],
  ["Sinh", 40],
  ["Cosh", 33],
  ["Tanh", 35],
  ["Asinh", 41],
  ["Acosh", 37, of(vector("float32", 1.7))],
  ["Atanh", 42],

  ["Sigmoid", 35],
  ["Softplus", 34],
  ["Softsign", 8.1],
  ["Mish", 51],
  ["HardSwish", 13],
  ["HardSigmoid", 3.3],
  ["Swish", 39],
  ["Gelu", 43],
  ["Gelu", 42, { attrs: { approximate: "tanh" } }],
  ["LeakyRelu", 4.6, negative],
  ["Elu", 15, negative],
  ["Selu", 36, negative],
  ["Celu", 17, negative],
  ["PRelu", 4.3, of(vector("float32", -0.7), vector("float32", 0.3))],
  ["Shrink", 2.2, { attrs: { bias: Math.fround(0.001) } }],
  ["Softmax", 70],
  ["LogSoftmax", 50],

  ["ReduceSum", 15],
  ["ReduceMean", 26],
  ["ReduceProd", 30],
  ["ReduceL1", 15],
  ["ReduceL2", 18],
  ["ReduceSumSquare", 19],
  ["ReduceLogSum", 28],
  ["ReduceLogSumExp", 31],
  ["CumSum", 6.4, along],
  ["CumProd", 4, along],
  ["ScatterElements", 7.4, { ...of([2], vector("int64", 0, 0, 0), [3]), attrs: { reduction: "add" } }],
  ["ScatterND", 3, { ...of([2], tensorOf("int64", [3, 1], [0, 0, 0]), [3]), attrs: { reduction: "mul" } }],

  ["MatMul", 11, of(matrix, [4, 3])],
  ["Gemm", 13, of(matrix, [4, 3], [3])],
  ["Einsum", 11, { ...pair, attrs: { equation: "ab,cb->ac" } }],
  ["Det", 84, of(tensorOf("float32", [2, 2], [0.9, 0.1, -0.3, 0.7]))],
  ["Conv", 22, of(image, [3, 2, 2, 2], [3])],
  ["ConvTranspose", 22, of(image, [2, 3, 2, 2], [3])],
  ["Col2Im", 6.4, of([1, 4, 4], vector("int64", 3, 3), vector("int64", 2, 2))],
  ["AveragePool", 17, window],
  ["LpPool", 14, window],
  ["GlobalAveragePool", 43, of(image)],
  ["GlobalLpPool", 27, of(image)],

  ["LayerNormalization", 1100, of(matrix, [4], [4])],
  ["RMSNormalization", 31, of(matrix, [4])],
  ["InstanceNormalization", 2300, of(image, channels, channels)],
  ["GroupNormalization", 2300, { ...of(image, channels, channels), attrs: { num_groups: 2 } }],
  ["BatchNormalization", 24, of(image, channels, channels, channels, channels)],
  ["MeanVarianceNormalization", 91, { ...of(vector("float32", -0.7, 0.3, 0.9)), attrs: { axes: [0] } }],
  ["LpNormalization", 20],
  ["LRN", 38, { ...of(image), attrs: { size: 3 } }],

  ["Resize", 760, { ...of(image, undefined, vector("float32", 1, 1, 1.5, 1.5)), attrs: { mode: "linear" } }],
  ["Upsample", 750, { ...of(image, vector("float32", 1, 1, 2, 2)), attrs: { mode: "linear" }, opset: 9 }],
  ["GridSample", 1100, of(image, [1, 2, 2, 2])],
  ["DequantizeLinear", 4.3, of(bytes(2, 4), scale)],
  ["DynamicQuantizeLinear", 13, { outputs: 3 }],
  ["SimplifiedLayerNormalization", 31, of(matrix, row)],
  ...MICROSOFT_WIDTHS.map(([op, ...rest]): Row => [`com.microsoft.${op}`, ...rest]),
  ["Expm1", 24],
  ["Log1p", 17],
  ["LogCumSumExp", 83],
  ["SwiGLU", 44, pair],
  ["GeGLU", 47, pair],
  ["GroupedMatMul", 10.5, of(matrix, [2, 4, 3], tensorOf("int64", [2, 1], [1, 0]))],
  ["Attention", 129, of(heads, heads, heads)],
  ["RotaryEmbedding", 6.3, of(heads, [1, 3, 2], [1, 3, 2])],
  [
    "LinearAttention",
    27,
    { ...of(packed, packed, packed), attrs: { q_num_heads: 2, kv_num_heads: 2, update_rule: "linear" }, outputs: 2 },
  ],
  ["CausalConvWithState", 8.4, { ...of(packed, [3, 1, 3]), outputs: 2 }],
  ["RNN", 37, recurrent(1)],
  ["GRU", 424, recurrent(3)],
  ["LSTM", 123, recurrent(4)],
  ["NegativeLogLikelihoodLoss", 12.6, labelled],
  ["SoftmaxCrossEntropyLoss", 90, labelled],
  ["DFT", 61, of([1, 8, 1])],
  ["STFT", 49, of([1, 8, 1], int(2), [4])],
  ["HannWindow", 49, of(int(8))],
  ["HammingWindow", 48, of(int(8))],
  ["BlackmanWindow", 59, of(int(8))],
  [
    "MelWeightMatrix",
    5.3,
    of(int(3), int(50), int(8000), tensorOf("float32", [], [20]), tensorOf("float32", [], [3600])),
  ],
  ["AffineGrid", 28, of([1, 2, 3], vector("int64", 1, 1, 3, 3))],
  ["RoiAlign", 572, of(image, tensorOf("float32", [1, 4], [0.3, 0.6, 2.9, 3.2]), vector("int64", 0))],
  ["DeformConv", 264, of(image, [1, 2, 2, 2], [1, 8, 3, 3])],
];
