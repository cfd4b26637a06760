import type { Rng } from "../../tensor/rng.js";
import { Drawing } from "../graph.js";
import { drawnOpsOf } from "../grow.js";
import type { CaseSpace } from "../space.js";
import { COSTLY_SCALE } from "./sides.js";
import type { LargeSketch } from "./sketch.js";

/** How many elements a case is drawn for, and how often. */
const SCALES = [
  [2 ** 12, 0.42],
  [2 ** 14, 0.06],
  [2 ** 15, 0.32],
  [2 ** 16, 0.185],
  [2 ** 18, 0.012],
  [2 ** 20, 0.003],
] as const;
const MOST_NODES = 4;
const MOST_IN_PATTERN = 8;
/** A draw may be invalid, loose or too costly, and the operators that matter most are so most often. */
const TRIES = 8;

const words = (...lines: string[]): string[] => lines.flatMap((line) => line.split(" "));

/** These touch each element about once, so most of the largest cases keep to them. */
const STREAMING_OPS = words(
  "Add Add Sub Mul Div Max Min Pow Relu Relu LeakyRelu Clip Sigmoid Tanh Erf Exp Log Sqrt Neg Abs Where Cast",
  "Transpose Transpose Reshape Concat Split Slice Gather Pad ReduceSum ReduceMean ReduceMax ArgMax",
);
/** Where real models spend their time. Those whose kernels have the most paths stand there several times. */
const BUSY_OPS = words(
  "MatMul MatMul MatMul MatMul Gemm Gemm Conv Conv Conv Conv ConvTranspose Einsum MatMulInteger Attention Attention LSTM GRU",
  "ReduceSum ReduceMean ReduceMin ReduceL2 ArgMin CumSum TopK Softmax Softmax Softmax LogSoftmax Gelu",
  "LayerNormalization LayerNormalization LayerNormalization BatchNormalization InstanceNormalization RMSNormalization",
  "MaxPool MaxPool AveragePool GlobalAveragePool Resize Expand Tile QuantizeLinear DequantizeLinear",
);

function drawScale(rng: Rng): number {
  let share = rng.unit();
  return (SCALES.find(([, own]) => (share -= own) < 0) ?? SCALES[0])[0];
}

/** A large graph in the making. `begin` adds what the case is built around, if anything. */
export function largeDrawing(rng: Rng, space: CaseSpace, begin: (drawing: Drawing) => void): Drawing {
  const scale = drawScale(rng);
  const drawing = new Drawing(rng, { ...space, nodes: Math.min(space.nodes, MOST_IN_PATTERN) }, undefined, scale);
  const streams = scale >= COSTLY_SCALE && rng.chance(0.7);
  if (!streams) begin(drawing);
  const nodes = Math.min(space.nodes, rng.between(2, MOST_NODES));
  for (let draws = 0; drawing.sketch.nodes.length < nodes && draws < 2 * MOST_NODES; draws++) {
    // The first node gets an input that is drawn for its ranks, which the busy operators need most.
    const isBusy = rng.chance(drawing.sketch.nodes.length === 0 ? 0.75 : 0.4);
    const op = rng.pick(
      space.ops ??
        (streams ? STREAMING_OPS : isBusy ? BUSY_OPS : rng.chance(0.3) ? STREAMING_OPS : drawnOpsOf(space.support)),
    );
    (drawing.sketch as LargeSketch).aimAt(op);
    for (let tries = 0; tries < TRIES && !drawing.addNode(op); tries++);
  }
  return drawing;
}
