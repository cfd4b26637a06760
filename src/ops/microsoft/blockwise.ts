// Weights of a few bits each, with a scale and a zero point for each block of them.
import { type DType, TYPES } from "../../tensor/dtype.js";
import { blank, type Envelope, isBounded, isExact, magnitudeAt, mayBeNaN } from "../../tensor/envelope.js";
import { range, type Shape, sizeOf } from "../../tensor/shape.js";
import { allowance, precisionOf } from "../allowance.js";
import type { Composed, Composer } from "../composition.js";
import { type Draft, node, type Value } from "../draft.js";
import { drawScale, drawWeights } from "../grids.js";
import { storeWidened } from "../interval/rounding.js";
import { type Call, demand, normalizedAxis } from "../operator.js";
import { cast, demandShape, indices, permuted, reshapedTo, sliced, summed, within } from "../parts.js";

/** Powers of two from 16 on. */
const BLOCK_SIZES = [16, 16, 16, 32, 32, 64, 128, 256, 512];

function blockSizeOf(call: Call): number {
  const size = call.number("block_size");
  demand(size >= 16 && Number.isInteger(Math.log2(size)), "block_size must be a power of two from 16 on");
  return size;
}

function bitsOf(call: Call): number {
  const bits = call.number("bits");
  demand([2, 4, 8].includes(bits), "bits must be 2, 4 or 8");
  return bits;
}

const bytesFor = (count: number, bits: number): number => Math.ceil((count * bits) / 8);

/** The first `count` numbers that the bytes of the last axis hold, low bits first. */
function unpacked(b: Composer, bytes: Value, bits: number, count: number): Value {
  if (bits === 8) return sliced(b, bytes, -1, 0, count);
  const places = range(8 / bits).map((at) => 2 ** (at * bits));
  const shifted = b.op("Div", [
    reshapedTo(b, bytes, [...bytes.shape, 1]),
    b.constant("uint8", [places.length], places),
  ]);
  const numbers = reshapedTo(
    b,
    b.op("Mod", [shifted, 2 ** bits]),
    bytes.shape.with(-1, bytes.shape.at(-1)! * places.length),
  );
  return sliced(b, numbers, -1, 0, count);
}

/** `zeros` is a number where all blocks have the same. */
function dequantized(b: Composer, x: Value, scales: Value, zeros: Value | number, axis: number, block: number): Value {
  const blocks = indices(
    b,
    range(x.shape[axis]).map((at) => Math.floor(at / block)),
  );
  const spread = (own: Value): Value => b.op("Gather", [cast(b, own, scales.dtype), blocks], { axis });
  const centered = b.op("Sub", [cast(b, x, scales.dtype), typeof zeros === "number" ? zeros : spread(zeros)]);
  return b.op("Mul", [centered, spread(scales)]);
}

/** From this many weights on, bounding each part of their unpacking takes too long. */
const MANY_WEIGHTS = 2 ** 16;

/** What `unpacked` and `dequantized` give, transposed, in one pass. It doesn't tell which products are exact. */
function largeWeights(
  { envelope: bytes }: Value,
  { envelope: scales }: Value,
  zeros: Value | number,
  { bits, block, depth }: { bits: number; block: number; depth: number },
): Envelope | undefined {
  const [width, blocks] = scales.shape;
  const centers = typeof zeros === "number" ? undefined : zeros.envelope;
  if (width * depth < MANY_WEIGHTS || !isExact(bytes) || !isBounded(scales)) return undefined;
  if (centers && (centers.dtype !== "uint8" || !isExact(centers))) return undefined;
  const [out, precision] = [blank(scales.dtype, [depth, width]), precisionOf(scales.dtype)];
  const [rowBytes, mask] = [bytes.lo.length / width, 2 ** bits - 1];
  for (let k = 0; k < depth; k++) {
    const [byte, shift, own] = [(k * bits) >> 3, (k * bits) & 7, Math.floor(k / block)];
    for (let n = 0; n < width; n++) {
      const at = n * blocks + own;
      const number = (bytes.lo[n * rowBytes + byte] >> shift) & mask;
      const zero = centers ? centers.lo[at] : (zeros as number);
      const p = (number - zero) * scales.lo[at];
      const q = (number - zero) * scales.hi[at];
      // The scale may be distributed over the difference, which makes three roundings of the larger term.
      const error = 3 * precision.unit * Math.max(number, zero) * magnitudeAt(scales, at);
      storeWidened(out, k * width + n, Math.min(p, q), Math.max(p, q), precision, allowance.product.relative, error);
    }
  }
  return out;
}

/** Quantizers have written these operands both flat and with their shape. */
function shapedAs(b: Composer, x: Value, shape: Shape, name: string): Value {
  demandShape(x, x.shape.length === 1 ? [sizeOf(shape)] : shape, name);
  return reshapedTo(b, x, shape);
}

/** At accuracy level 4 a kernel may round each row, or each part of one, to 127 steps either side of zero. A NaN has no step. */
function asInt8(b: Composer, x: Value): Value {
  const length = x.shape.at(-1)!;
  const reachAt = (at: number): number => (mayBeNaN(x.envelope, at) ? Infinity : magnitudeAt(x.envelope, at));
  const steps = range(sizeOf(x.shape) / length).map(
    (row) => range(length).reduce((most, at) => Math.max(most, reachAt(row * length + at)), 0) / 127,
  );
  return within(b, x, (i) => 0.51 * steps[Math.floor(i / length)]);
}

function drawZeros(draft: Draft, dtype: DType, shape: Shape): Value | undefined {
  return draft.rng.chance(0.6) ? drawWeights(draft, dtype, shape) : undefined;
}

export const MatMulNBits: Composed = {
  takes: { ranks: [1, 4] },
  rigid: ["B", "scales", "zero_points", "bias"],
  body(b, call, [x, bytes, scales, zeros, groups, bias]) {
    const [depth, width, level] = ["K", "N", "accuracy_level"].map((name) => call.number(name));
    const [bits, block] = [bitsOf(call), blockSizeOf(call)];
    demand(!groups && !call.flag("weight_prepacked"), "reordered or prepacked weights");
    demand([0, 1, 4].includes(level), "sums in a 16-bit type");
    demand(depth > 0 && width > 0 && x.shape.at(-1) === depth, "K or N doesn't fit");
    const blocks = Math.ceil(depth / block);
    demandShape(bytes, [width, blocks, bytesFor(block, bits)], "B");
    demandShape(bias, [width], "bias");
    const zeroPoints = (): Value | number => {
      if (!zeros) return 2 ** (bits - 1);
      if (zeros.dtype === x.dtype) return shapedAs(b, zeros, [width, blocks], "zero_points");
      demand(zeros.dtype === "uint8", "zero_points must be packed, or of A's type");
      return unpacked(b, shapedAs(b, zeros, [width, bytesFor(blocks, bits)], "zero_points"), bits, blocks);
    };
    const [steps, centers] = [shapedAs(b, scales, [width, blocks], "scales"), zeroPoints()];
    const parts = (): Value => {
      const numbers = unpacked(b, reshapedTo(b, bytes, [width, sizeOf(bytes.shape) / width]), bits, depth);
      return permuted(b, dequantized(b, numbers, steps, centers, 1, block), [1, 0]);
    };
    const weights = b.shortcut(parts, () => largeWeights(bytes, steps, centers, { bits, block, depth }));
    return summed(b, b.op("MatMul", [level === 4 ? asInt8(b, x) : x, weights]), bias);
  },
  draw(draft, subject) {
    const { rng } = draft;
    const { dtype } = subject;
    const [bits, block_size, N] = [rng.pick([4, 4, 4, 8, 2]), rng.pick(BLOCK_SIZES), rng.pick([1, 2, 3, 4, 5, 8])];
    const isLong = block_size <= 64 && rng.chance(0.5);
    const K = isLong ? block_size * rng.between(1, 3) + rng.pick([0, 0, -1, 1, 8]) : subject.shape.at(-1)!;
    const x = isLong ? draft.operand(dtype, [rng.pick([1, 1, 2, 3]), K]) : subject;
    const blocks = Math.ceil(K / block_size);
    const zeros = rng.chance(0.15)
      ? draft.weights(dtype, [N, blocks], [1, 2 ** bits - 1])
      : drawZeros(draft, "uint8", [N, bytesFor(blocks, bits)]);
    return node(
      [
        x,
        drawWeights(draft, "uint8", [N, blocks, bytesFor(block_size, bits)]),
        drawScale(draft, dtype, rng.chance(0.3) ? [N * blocks] : [N, blocks]),
        zeros,
        undefined,
        rng.chance(0.3) ? draft.weights(dtype, [N]) : undefined,
      ],
      { K, N, bits, block_size, accuracy_level: rng.maybe(0, 1, 1, 4) },
    );
  },
};

export const GatherBlockQuantized: Composed = {
  takes: { result: true },
  parameters: ["indices"],
  rigid: ["data", "scales", "zero_points"],
  body(b, call, [data, rows, scales, zeros]) {
    const rank = data.shape.length;
    const [gathered, quantized] = ["gather_axis", "quantize_axis"].map((name) =>
      normalizedAxis(call.number(name), rank),
    );
    const [bits, block, isPacked] = [bitsOf(call), blockSizeOf(call), data.dtype === "uint8"];
    demand(rank > 1, "its data needs two axes or more");
    demand(
      isPacked ? gathered === 0 && quantized === rank - 1 : TYPES[data.dtype].bits === bits && bits === 4,
      "this type of data, with these axes and bits",
    );
    const length = isPacked ? (data.shape[quantized] * 8) / bits : data.shape[quantized];
    const blocks = Math.ceil(length / block);
    demandShape(scales, data.shape.with(quantized, blocks), "scales");
    demandShape(zeros, isPacked ? scales.shape.with(-1, bytesFor(blocks, bits)) : scales.shape, "zero_points");
    const gather = (x: Value): Value => b.op("Gather", [x, rows], { axis: gathered });
    if (gathered === quantized) return gather(dequantized(b, data, scales, zeros ?? 0, quantized, block));
    // Of a table of embeddings, only the rows that are asked for are worth dequantizing.
    const numbers = (x: Value, count: number): Value =>
      isPacked ? unpacked(b, gather(x), bits, count) : gather(cast(b, x, scales.dtype));
    const zeroPoints = zeros ? numbers(zeros, blocks) : isPacked ? 2 ** (bits - 1) : 0;
    const axis = quantized < gathered ? quantized : quantized + rows.shape.length - 1;
    return dequantized(b, numbers(data, length), gather(scales), zeroPoints, axis, block);
  },
  draw(draft, { dtype }) {
    const { rng } = draft;
    const stored = rng.pick<DType>(["uint8", "uint8", "int4", "uint4"]);
    const isPacked = stored === "uint8";
    const [bits, block_size] = [isPacked ? rng.pick([4, 4, 8, 2]) : 4, rng.pick([16, 16, 32])];
    const rank = rng.pick([2, 2, 3]);
    const [gathered, quantized] = isPacked ? [0, rank - 1] : [rng.below(rank), rng.below(rank)];
    const length = block_size * rng.between(1, 3) - rng.pick([0, 0, 4, 12]);
    const shape = range(rank).map((axis) => (axis === quantized ? length : rng.between(1, 3)));
    const blocks = shape.with(quantized, Math.ceil(length / block_size));
    const packed = (own: Shape): Shape => (isPacked ? own.with(-1, bytesFor(own.at(-1)!, bits)) : own);
    const picks = range(rng.below(3)).map(() => rng.between(1, 2));
    const rows = range(sizeOf(picks)).map(() => draft.spelled(rng.below(shape[gathered]), shape[gathered]));
    return node(
      [
        drawWeights(draft, stored, packed(shape)),
        draft.given(rng.pick(["int64", "int32"]), picks, rows),
        drawScale(draft, dtype, blocks),
        drawZeros(draft, stored, packed(blocks)),
      ],
      {
        bits: bits === 4 ? undefined : bits,
        block_size,
        gather_axis: draft.spelled(gathered, rank),
        quantize_axis: draft.spelled(quantized, rank),
      },
    );
  },
};
