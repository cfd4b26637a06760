// The layers that blocks are made of. Their sizes and values keep envelopes tight through a few dozen nodes.
import type { Span, Value } from "../../ops/draft.js";
import type { DType } from "../../tensor/dtype.js";
import { range, type Shape } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import * as spelledOut from "../../ops/decompositions.js";
import { drawTensor } from "../inputs.js";
import type { Pattern } from "../patterns/pattern.js";
import type { Sketch } from "../sketch.js";

/** A block brings its own inputs, and takes only their type from the graph. */
export const block = (
  build: (b: Sketch, dtype: DType) => Value,
  dtypes: readonly DType[] = ["float32", "float16"],
): Pattern => ({ ranks: [0, 5], dtypes, isBlock: true, build: (b, { dtype }) => build(b, dtype) });

export const activations = (b: Sketch, dtype: DType, shape: Shape, symbols?: readonly string[]): Value =>
  b.input(drawTensor(b.rng, dtype, shape, undefined, b.has("allNegative") ? [-2, 0] : [-2, 2]), symbols);

export const learned = (b: Sketch, dtype: DType, shape: Shape, span: Span = [-1, 1]): Value =>
  b.stored(drawTensor(b.rng, dtype, shape, undefined, span));

/** Weights that leave a sum of `terms` products about as large as one operand. */
export const weightsFor = (b: Sketch, x: Value, shape: Shape, terms: number): Value =>
  learned(b, x.dtype, shape, [-1.5 / Math.sqrt(terms), 1.5 / Math.sqrt(terms)]);

export const widthOf = (x: Value): number => x.shape.at(-1)!;

export const gain = (b: Sketch, x: Value, length = widthOf(x)): Value => learned(b, x.dtype, [length], [0.5, 1.5]);

export const projected = (b: Sketch, x: Value, width: number): Value =>
  b.op("MatMul", [x, weightsFor(b, x, [widthOf(x), width], widthOf(x))]);

export const linear = (b: Sketch, x: Value, width: number): Value =>
  b.op("Add", [projected(b, x, width), learned(b, x.dtype, [width])]);

const epsilonFor = (b: Sketch, x: Value): number =>
  x.dtype === "float16" ? 1e-4 : b.rng.pick([1e-5, 1e-5, 1e-6, 1e-12]);

export function layerNorm(b: Sketch, x: Value): Value {
  const [scale, bias, epsilon] = [gain(b, x), learned(b, x.dtype, [widthOf(x)]), epsilonFor(b, x)];
  return b.opset >= 17 && b.rng.chance(0.8)
    ? b.op("LayerNormalization", [x, scale, bias], { axis: -1, epsilon })
    : spelledOut.layerNorm(b, x, scale, bias, -1, epsilon);
}

export function rmsNorm(b: Sketch, x: Value): Value {
  const [scale, epsilon] = [gain(b, x), epsilonFor(b, x)];
  return b.opset >= 23 && b.rng.chance(0.5)
    ? b.op("RMSNormalization", [x, scale], { epsilon })
    : spelledOut.rmsNorm(b, x, scale, -1, epsilon);
}

export const silu = (b: Sketch, x: Value): Value => b.op("Mul", [x, b.op("Sigmoid", [x])]);

export function gelu(b: Sketch, x: Value): Value {
  if (b.opset >= 20 && b.rng.chance(0.5)) return b.op("Gelu", [x], { approximate: b.rng.maybe("tanh") });
  return b.rng.pick([spelledOut.gelu, spelledOut.tanhGelu])(b, x);
}

/** The names of the first two dimensions, which most exports leave open. */
export const drawSymbols = (b: Sketch): string[] => (b.rng.chance(0.75) ? ["batch", "tokens"] : []);

/** [batch, tokens, width] */
export const hiddenStates = (
  b: Sketch,
  dtype: DType,
  width = b.rng.pick([4, 4, 6, 8]),
  symbols?: readonly string[],
): Value => activations(b, dtype, [b.rng.pick([1, 1, 2]), b.rng.between(1, 4), width], symbols);

/** Ones for tokens and zeros for padding, which is on the right or on the left. */
export function paddingMask(b: Sketch, batch: number, length: number, symbols?: readonly string[]): Value {
  const onLeft = b.rng.chance(0.3);
  const rows = range(batch).flatMap(() => {
    const tokens = b.rng.between(1, length);
    return range(length).map((at) => Number(onLeft ? at >= length - tokens : at < tokens));
  });
  return b.input(tensorOf(b.rng.pick(["int64", "int64", "int32"]), [batch, length], rows), symbols);
}

/** The sum of the embeddings of words, positions and mostly segments, normalized. */
export function embedded(b: Sketch, dtype: DType): Value {
  const { rng } = b;
  const [batch, tokens, width] = [rng.pick([1, 1, 2]), rng.between(1, 4), rng.pick([4, 6, 8])];
  const idType = rng.pick(["int64", "int64", "int32"] as const);
  const lookedUp = (rows: number): Value => {
    const first = b.has("negativeAxes") && rng.chance(0.1) ? -rows : 0;
    const ids = range(batch * tokens).map(() => rng.between(first, rows - 1));
    return b.op("Gather", [learned(b, dtype, [rows, width]), b.input(tensorOf(idType, [batch, tokens], ids))]);
  };
  const rows = rng.pick([1, batch, batch]);
  const positions = b.constant(
    "int64",
    [rows, tokens],
    range(rows).flatMap(() => range(tokens)),
  );
  const words = lookedUp(7);
  const placed = b.op("Add", [words, b.op("Gather", [learned(b, dtype, [tokens + rng.below(3), width]), positions])]);
  return layerNorm(b, rng.chance(0.8) ? b.op("Add", [placed, lookedUp(2)]) : placed);
}
