import type { Composed, Composer } from "../composition.js";
import { node, type Value } from "../draft.js";
import { demand } from "../operator.js";
import { demandShape, summed } from "../parts.js";

export const Gelu: Composed = {
  body: (b, _, [x]) => b.op("Gelu", [x]),
  draw: (_, x) => node([x]),
};

const biasedGelu = (gelu: (b: Composer, x: Value) => Value, biasChance: number): Composed => ({
  takes: { ranks: [1, 5] },
  body(b, _, [x, bias]) {
    demand(x.shape.length > 0, "it takes no scalar");
    demandShape(bias, x.shape.slice(-1), "the bias");
    return gelu(b, summed(b, x, bias));
  },
  draw: (draft, x) => node([x, draft.rng.chance(biasChance) ? draft.weights(x.dtype, x.shape.slice(-1)) : undefined]),
});

export const BiasGelu = biasedGelu((b, x) => b.op("Gelu", [x]), 1);

/** Kernels have the exact factors, and the documentation and the function body have them to six digits. */
export const FastGelu = biasedGelu((b, x) => {
  const documented = (): Value => {
    const slope = b.op("Add", [b.op("Mul", [b.op("Mul", [x, x]), 0.035677]), 0.797885]);
    return b.op("Mul", [b.op("Mul", [x, 0.5]), b.op("Add", [b.op("Tanh", [b.op("Mul", [x, slope])]), 1])]);
  };
  return b.either(() => b.op("Gelu", [x], { approximate: "tanh" }), documented);
}, 0.5);

export const QuickGelu: Composed = {
  body: (b, call, [x]) => b.op("Mul", [x, b.op("Sigmoid", [b.op("Mul", [x, call.number("alpha")])])]),
  draw: ({ rng }, x) => node([x], { alpha: rng.maybe(1, 1.702, 0.5, -1) }),
};
