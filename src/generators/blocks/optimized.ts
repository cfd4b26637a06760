// Blocks that ONNX Runtime's offline tools have already fused in part. Its optimizers go on from there.
import { node, type Value } from "../../ops/draft.js";
import { drawWeights } from "../../ops/grids.js";
import { cast } from "../../ops/parts.js";
import { range } from "../../tensor/shape.js";
import { tensorOf } from "../../tensor/tensor.js";
import type { Sketch } from "../sketch.js";
import {
  activations,
  block,
  drawSymbols,
  embedded,
  gain,
  hiddenStates,
  learned,
  linear,
  paddingMask,
  projected,
  weightsFor,
  widthOf,
} from "./layers.js";

export const fusedEncoder = block(
  (b, dtype) => {
    const x = embedded(b, dtype);
    const [batch, tokens, width] = x.shape;
    const projection = [weightsFor(b, x, [width, 3 * width], width), learned(b, dtype, [3 * width])];
    const mask = cast(b, paddingMask(b, batch, tokens), "int32");
    const context = b.op("com.microsoft.Attention", [x, ...projection, mask], { num_heads: b.rng.pick([1, 2]) });
    return b.op("Add", [linear(b, context, width), x]);
  },
  ["float32"],
);

export const fusedFeedForward = block(
  (b, dtype) => {
    const x = hiddenStates(b, dtype, undefined, drawSymbols(b));
    const inner = b.op(`com.microsoft.${b.rng.pick(["Gelu", "FastGelu"])}`, [linear(b, x, b.rng.pick([4, 8, 9]))]);
    const terms = b.rng.shuffled([linear(b, inner, widthOf(x)), x]);
    return b.op("com.microsoft.SkipLayerNormalization", [...terms, gain(b, x), learned(b, dtype, [widthOf(x)])]);
  },
  ["float32"],
);

function projectedIn4Bits(b: Sketch, x: Value, N: number): Value {
  const weights = [drawWeights(b, "uint8", [N, 1, 8]), learned(b, x.dtype, [N, 1], [0.02, 0.06])];
  return b.op("com.microsoft.MatMulNBits", [x, ...weights], { K: widthOf(x), N, bits: 4, block_size: 16 });
}

export const fusedDecoder = block(
  (b, dtype) => {
    const { rng } = b;
    const [size, heads, tokens, past] = [8, rng.between(1, 2), rng.between(1, 3), rng.between(1, 3)];
    const [x, residual] = range(2).map(() => activations(b, dtype, [1, tokens, 4]));
    const norm = { ...node([x, residual, gain(b, x)], { epsilon: 1e-5 }, 4), omitted: [1, 2] };
    const [normalized, sum] = b.add("com.microsoft.SkipSimplifiedLayerNormalization", norm);
    const project = rng.pick([projected, projectedIn4Bits]);
    const [queries, keys, values] = [heads, 1, 1].map((count) => project(b, normalized, count * size));
    const positions = b.input(tensorOf("int64", [1, tokens], range(past + tokens).slice(past)));
    const tables = range(2).map(() => learned(b, dtype, [past + tokens, size / 2]));
    const turned = [queries, keys].map((own) => b.op("com.microsoft.RotaryEmbedding", [own, positions, ...tables]));
    const cache = range(2).map(() => activations(b, dtype, [1, 1, past, size]));
    const lengths = [tensorOf("int32", [1], [past + tokens - 1]), tensorOf("int32", [], [past + tokens])];
    const operands = [...turned, values, ...cache, ...lengths.map((length) => b.input(length))];
    const params = { num_heads: heads, kv_num_heads: 1, local_window_size: rng.maybe(-1, 2, 3) };
    const [context] = b.add("com.microsoft.GroupQueryAttention", node(operands, params, 3));
    return b.op("Add", [project(b, context, 4), sum]);
  },
  ["float32"],
);
