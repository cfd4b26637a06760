// The blocks of image models, as PyTorch exports them.
import type { Value } from "../../ops/draft.js";
import type { DType } from "../../tensor/dtype.js";
import type { Sketch } from "../sketch.js";
import { activations, block, gain, learned, silu, weightsFor } from "./layers.js";

/** 8 and 16 channels are those that blocked layouts take. */
const image = (b: Sketch, dtype: DType, channels: number): Value =>
  activations(b, dtype, [1, channels, b.rng.between(2, 4), b.rng.between(2, 3)]);

interface Filtering {
  readonly kernel?: number;
  readonly stride?: number;
  readonly group?: number;
}

/** An exporter may have folded the batch norm into the bias already. */
function convNorm(b: Sketch, x: Value, filters: number, { kernel = 1, stride = 1, group = 1 }: Filtering = {}): Value {
  const depth = x.shape[1] / group;
  const weights = weightsFor(b, x, [filters, depth, kernel, kernel], depth * kernel ** 2);
  const pads = Array<number>(4).fill(kernel >> 1);
  const params = { kernel_shape: [kernel, kernel], strides: [stride, stride], pads, group };
  const shift = (): Value => learned(b, x.dtype, [filters]);
  if (b.rng.chance(0.5)) return b.op("Conv", [x, weights, shift()], params);
  const sums = b.op("Conv", [x, weights], params);
  return b.op("BatchNormalization", [sums, gain(b, x, filters), shift(), shift(), gain(b, x, filters)]);
}

const relu = (b: Sketch, x: Value): Value => b.op("Relu", [x]);
const relu6 = (b: Sketch, x: Value): Value => b.op("Clip", [x], { min: 0, max: 6 });
const hardSigmoid = (b: Sketch, x: Value): Value => b.op("HardSigmoid", [x], { alpha: 1 / 6, beta: 0.5 });
const hardSwish = (b: Sketch, x: Value): Value =>
  b.opset >= 14 && b.rng.chance(0.5) ? b.op("HardSwish", [x]) : b.op("Mul", [x, hardSigmoid(b, x)]);

export const resNetBlock = block(
  (b, dtype) => {
    const { rng } = b;
    const x = image(b, dtype, rng.pick([2, 3, 4, 8]));
    const [stride, channels] = rng.chance(0.6) ? [1, x.shape[1]] : [2, rng.pick([4, 8])];
    const first = relu(b, convNorm(b, x, channels, { kernel: rng.pick([1, 3]), stride }));
    // As in ResNeXt. Blocked layouts take no such groups, so the Conv is left to other fusions.
    const group = channels % 2 === 0 && rng.chance(0.6) ? 2 : 1;
    const second = convNorm(b, first, channels, { kernel: channels < 8 || rng.chance(0.3) ? 3 : 1, group });
    const result = relu(b, b.op("Add", [second, stride === 1 ? x : convNorm(b, x, channels, { stride })]));
    return rng.chance(0.3) ? b.op("Flatten", [b.op("GlobalAveragePool", [result])]) : result;
  },
  ["float32"],
);

function excited(b: Sketch, x: Value): Value {
  const means = b.rng.chance(0.5) ? b.op("GlobalAveragePool", [x]) : b.op("ReduceMean", [x], { axes: [2, 3] });
  return b.op("Mul", [hardSigmoid(b, convNorm(b, relu(b, convNorm(b, means, 2)), x.shape[1])), x]);
}

export const mobileNetBlock = block(
  (b, dtype) => {
    const { rng } = b;
    const x = image(b, dtype, rng.pick([2, 4, 8]));
    const [wide, stride, activation] = [rng.pick([4, 8, 16]), rng.pick([1, 1, 2]), rng.pick([relu6, hardSwish, silu])];
    const expanded = activation(b, convNorm(b, x, wide));
    const filtered = activation(b, convNorm(b, expanded, wide, { kernel: 3, stride, group: wide }));
    const narrowed = convNorm(b, rng.chance(0.3) ? excited(b, filtered) : filtered, x.shape[1]);
    return stride === 1 ? b.op("Add", [x, narrowed]) : narrowed;
  },
  ["float32"],
);
