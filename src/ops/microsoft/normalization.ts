import { anything } from "../../tensor/envelope.js";
import { range, sameShape, type Shape, sizeOf } from "../../tensor/shape.js";
import type { Composed, Composer } from "../composition.js";
import { type Draft, type Drawn, node, type Value } from "../draft.js";
import { type Call, defined, demand, exactNumbers } from "../operator.js";
import { counting, demandShape, filled, isWithin, summed } from "../parts.js";

const drawGain = (draft: Draft, x: Value): Value => draft.weights(x.dtype, x.shape.slice(-1), [0.25, 2]);
const drawEpsilon = ({ rng }: Draft): number | undefined => rng.maybe(1e-5, 1e-3, 0.1);

/** The norm of a residual sum, and as the fourth result that sum. */
function skipNorm(b: Composer, call: Call, op: string, [x, skip, bias]: readonly Value[], affine: Value[]): Value[] {
  demand(!call.node.outputs[1] && !call.node.outputs[2], "its outputs for training");
  demand(x.shape.length === 2 || x.shape.length === 3, "it takes rank 2 or 3");
  const tokens = x.shape.slice(-2);
  demand(
    [x.shape, ...(x.shape.length === 3 ? [tokens, [1, ...tokens]] : [])].some((own) => sameShape(own, skip.shape)),
    "skip must have the input's shape, or that of one of its sequences",
  );
  for (const vector of [bias, ...affine]) demandShape(vector, x.shape.slice(-1), "a vector");
  const sum = summed(b, x, skip, bias);
  const result = b.op(op, [sum, ...affine], { epsilon: call.number("epsilon") });
  return [result, result, result, sum];
}

function drawSkipNorm(draft: Draft, x: Value, vectors: number): Drawn {
  const { rng } = draft;
  const tokens = x.shape.slice(-2);
  const skip = draft.operand(
    x.dtype,
    x.shape.length === 3 ? rng.pick([x.shape, x.shape, tokens, [1, ...tokens]]) : tokens,
  );
  const rest = range(vectors).map(() => (rng.chance(0.6) ? draft.weights(x.dtype, x.shape.slice(-1)) : undefined));
  const drawn = node([x, skip, drawGain(draft, x), ...rest], { epsilon: drawEpsilon(draft) });
  return rng.chance(0.4) ? { ...drawn, outputs: 4, omitted: [1, 2] } : drawn;
}

export const SkipLayerNormalization: Composed = {
  takes: { ranks: [2, 3] },
  body: (b, call, [x, skip, gamma, beta, bias]) =>
    skipNorm(b, call, "LayerNormalization", [x, skip, bias], [gamma, beta]),
  draw: (draft, x) => drawSkipNorm(draft, x, 2),
};

export const SkipSimplifiedLayerNormalization: Composed = {
  takes: { ranks: [2, 3] },
  body: (b, call, [x, skip, gamma, bias]) => skipNorm(b, call, "RMSNormalization", [x, skip, bias], [gamma]),
  draw: (draft, x) => drawSkipNorm(draft, x, 1),
};

/** Documented as the position of the first 0, and computed as the number of 1s. They agree for padding on the right. */
function maskIndex(b: Composer, [batch, tokens]: Shape, mask?: Value): Value {
  const open = (x: Value): Value => b.allowing(x, () => anything("int32", [batch]));
  if (!mask) return open(filled(b, "int32", [batch], 0));
  const counts = b.op("ReduceSum", [mask], { axes: [1], keepdims: 0 });
  const flags = exactNumbers(mask.envelope, "mask");
  return isWithin(mask, 0, 1) && flags.every((flag, at) => at % tokens === 0 || flag <= flags[at - 1])
    ? counts
    : open(counts);
}

export const EmbedLayerNormalization: Composed = {
  takes: { ranks: [2, 2], position: 2 },
  parameters: ["input_ids", "segment_ids", "mask", "position_ids"],
  body(b, call, [ids, segmentIds, words, places, segments, gamma, beta, mask, positions]) {
    demand(ids.shape.length === 2 && sizeOf(ids.shape) > 0, "input_ids must be a matrix");
    demand(!segmentIds === !segments, "it takes both operands for segments, or neither");
    demand(call.node.outputs.length > 1 || call.number("mask_index_type", 1) === 0, "mask_index is missing");
    const width = gamma.shape[0];
    for (const operand of [segmentIds, mask]) demandShape(operand, ids.shape, "segment_ids and mask");
    for (const vector of [gamma, beta]) demandShape(vector, [width], "gamma and beta");
    demandShape(positions, positions?.shape[0] === 1 ? ids.shape.with(0, 1) : ids.shape, "position_ids");
    const lookedUp = (table: Value, rows: Value): Value => {
      demandShape(table, [table.shape[0], width], "an embedding");
      defined(isWithin(rows, 0, table.shape[0] - 1), "an id is out of range");
      return b.op("Gather", [table, rows]);
    };
    const placed = summed(b, lookedUp(words, ids), lookedUp(places, positions ?? counting(b, [ids.shape[1]])));
    const sum = summed(b, placed, segments && lookedUp(segments, segmentIds));
    return [
      b.op("LayerNormalization", [sum, gamma, beta], { epsilon: call.number("epsilon") }),
      maskIndex(b, ids.shape, mask),
      // The documentation leaves the segments out of this sum, and the fusion that asks for it has them in.
      b.either(
        () => sum,
        () => placed,
      ),
    ];
  },
  draw(draft, words) {
    const { rng } = draft;
    const [rows, width] = words.shape;
    const [batch, tokens] = [draft.dim(), draft.dim()];
    const ids = (below: number, count = batch): Value =>
      draft.given(
        "int32",
        [count, tokens],
        range(count * tokens).map(() => rng.below(below)),
      );
    const [places, hasSegments, outputs] = [tokens + rng.below(3), rng.chance(0.6), rng.pick([1, 2, 2, 3])];
    const lengths = range(batch).map(() => rng.between(0, tokens));
    const mask = lengths.flatMap((length) => range(tokens).map((at) => Number(at < length)));
    return node(
      [
        ids(rows),
        hasSegments ? ids(2) : undefined,
        words,
        draft.weights(words.dtype, [places, width]),
        hasSegments ? draft.weights(words.dtype, [2, width]) : undefined,
        drawGain(draft, words),
        draft.weights(words.dtype, [width]),
        outputs > 1 ? draft.given("int32", [batch, tokens], mask) : undefined,
        rng.chance(0.3) ? ids(places, rng.pick([1, batch])) : undefined,
      ],
      { epsilon: drawEpsilon(draft), mask_index_type: outputs > 1 ? rng.maybe(1) : 0 },
      outputs,
    );
  },
};
