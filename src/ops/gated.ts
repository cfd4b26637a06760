// The feed-forward layers of today's transformers.
import { range } from "../tensor/shape.js";
import type { Composed } from "./composition.js";
import { type Draft, node, type Params, type Value } from "./draft.js";
import { defined, demand } from "./operator.js";
import { cast, demandShape, isWithin, reshapedTo, summed, swapLastAxes, widened } from "./parts.js";

/** `isWide`: the spec has it computed in float32 at least. */
const gated = (activation: string, params: (draft: Draft) => Params, isWide = false): Composed => ({
  body(b, call, [gate, linear]) {
    demandShape(linear, gate.shape, "B");
    const product = (left: Value, right: Value): Value =>
      b.op("Mul", [b.op(activation, [left], call.node.attrs), right]);
    return b.shortcut(
      () => product(gate, linear),
      () => (isWide ? cast(b, product(widened(b, gate), widened(b, linear)), gate.dtype).envelope : undefined),
    );
  },
  draw: (draft, x) => node([x, draft.operand(x.dtype, x.shape)], params(draft)),
});

export const SwiGLU = gated("Swish", ({ rng }) => ({ alpha: rng.maybe(0.5, 1.702) }));
export const GeGLU = gated("Gelu", ({ rng }) => ({ approximate: rng.maybe("none", "tanh") }), true);

export const GroupedMatMul: Composed = {
  parameters: ["group_indices"],
  takes: { ranks: [2, 2] },
  body(b, call, [x, stored, groups, bias]) {
    demand(
      x.shape.length === 2 && stored.shape.length === 3 && groups.shape.length === 2,
      "an operand's rank is wrong",
    );
    const weights = call.number("transB") !== 0 ? swapLastAxes(b, stored) : stored;
    const [[rows, depth], [count, , width], choices] = [x.shape, weights.shape, groups.shape[1]];
    demandShape(groups, [rows, choices], "group_indices");
    demandShape(bias, [count, width], "bias");
    defined(isWithin(groups, 0, count - 1), "a group is out of range");
    const products = b.op("MatMul", [reshapedTo(b, x, [rows, 1, 1, depth]), b.op("Gather", [weights, groups])]);
    return summed(b, reshapedTo(b, products, [rows, choices, width]), bias && b.op("Gather", [bias, groups]));
  },
  draw(draft, x) {
    const { rng } = draft;
    const [[rows, depth], count, choices, width] = [x.shape, rng.between(1, 4), rng.between(1, 2), draft.dim()];
    const transB = rng.maybe(0, 1);
    return node(
      [
        x,
        draft.weights(x.dtype, transB ? [count, width, depth] : [count, depth, width]),
        draft.given(
          rng.pick(["int32", "int64"]),
          [rows, choices],
          range(rows * choices).map(() => rng.below(count)),
        ),
        rng.chance(0.5) ? draft.weights(x.dtype, [count, width]) : undefined,
      ],
      { transB },
    );
  },
};
