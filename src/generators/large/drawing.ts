import type { Rng } from "../../tensor/rng.js";
import { Drawing } from "../graph.js";
import { drawnOpsOf } from "../grow.js";
import type { CaseSpace } from "../space.js";
import type { LargeSketch } from "./sketch.js";

/** How many elements a case is drawn for, and how often. Each size takes a like share of the time. */
const SCALES = [
  [2 ** 12, 0.66],
  [2 ** 14, 0.22],
  [2 ** 16, 0.1],
  [2 ** 18, 0.016],
  [2 ** 20, 0.004],
] as const;
const MOST_NODES = 4;
const MOST_IN_PATTERN = 8;
/** A draw may be invalid, loose or too costly, and the operators that matter most are so most often. */
const TRIES = 8;

/** Where real models spend their time. Those whose kernels have the most paths stand there several times. */
const BUSY_OPS = [
  "MatMul MatMul MatMul MatMul Gemm Gemm Conv Conv Conv Conv ConvTranspose Einsum MatMulInteger Attention Attention LSTM GRU",
  "ReduceSum ReduceSum ReduceMean ReduceMax ReduceMin ReduceL2 ArgMax ArgMin CumSum TopK Softmax Softmax LogSoftmax",
  "LayerNormalization BatchNormalization InstanceNormalization RMSNormalization MaxPool AveragePool GlobalAveragePool",
  "Transpose Transpose Reshape Concat Split Slice Gather Pad Resize Expand Tile Where Cast QuantizeLinear DequantizeLinear",
  "Add Add Sub Mul Div Max Min Pow Relu LeakyRelu Clip Sigmoid Tanh Gelu Erf Exp Sqrt Neg Abs",
].flatMap((line) => line.split(" "));

function drawScale(rng: Rng): number {
  let share = rng.unit();
  return (SCALES.find(([, own]) => (share -= own) < 0) ?? SCALES[0])[0];
}

/** A large graph in the making. `begin` adds what the case is built around, if anything. */
export function largeDrawing(rng: Rng, space: CaseSpace, begin: (drawing: Drawing) => void): Drawing {
  const drawing = new Drawing(
    rng,
    { ...space, nodes: Math.min(space.nodes, MOST_IN_PATTERN) },
    undefined,
    drawScale(rng),
  );
  begin(drawing);
  const nodes = Math.min(space.nodes, rng.between(2, MOST_NODES));
  for (let draws = 0; drawing.sketch.nodes.length < nodes && draws < 2 * MOST_NODES; draws++) {
    const op = rng.pick(space.ops ?? (rng.chance(0.6) ? BUSY_OPS : drawnOpsOf(space.support)));
    (drawing.sketch as LargeSketch).aimAt(op);
    for (let tries = 0; tries < TRIES && !drawing.addNode(op); tries++);
  }
  return drawing;
}
