import type { Composed } from "../composition.js";
import { node } from "../draft.js";
import { demand } from "../operator.js";
import { demandShape, summed } from "../parts.js";

export const Gelu: Composed = {
  body: (b, _, [x]) => b.op("Gelu", [x]),
  draw: (_, x) => node([x]),
};

const biasedGelu = (approximate: "tanh" | undefined, biasChance: number): Composed => ({
  takes: { ranks: [1, 5] },
  body(b, _, [x, bias]) {
    demand(x.shape.length > 0, "it takes no scalar");
    demandShape(bias, x.shape.slice(-1), "the bias");
    return b.op("Gelu", [summed(b, x, bias)], { approximate });
  },
  draw: (draft, x) => node([x, draft.rng.chance(biasChance) ? draft.weights(x.dtype, x.shape.slice(-1)) : undefined]),
});

export const BiasGelu = biasedGelu(undefined, 1);
export const FastGelu = biasedGelu("tanh", 0.5);

export const QuickGelu: Composed = {
  body: (b, call, [x]) => b.op("Mul", [x, b.op("Sigmoid", [b.op("Mul", [x, call.number("alpha")])])]),
  draw: ({ rng }, x) => node([x], { alpha: rng.maybe(1, 1.702, 0.5, -1) }),
};
