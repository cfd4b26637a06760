// ONNX Runtime defines this operator in ONNX's own domain.
import type { Composed } from "../composition.js";
import { node } from "../draft.js";
import { demand } from "../operator.js";
import { demandShape } from "../parts.js";

export const SimplifiedLayerNormalization: Composed = {
  takes: { ranks: [1, 5] },
  body(b, call, [x, scale]) {
    demand(call.node.outputs.length === 1, "its output for training");
    demandShape(scale, x.shape.slice(call.axis()), "the scale");
    const params = { axis: call.axis(), epsilon: call.number("epsilon"), stash_type: call.number("stash_type") };
    return b.op("RMSNormalization", [x, scale], params);
  },
  draw(draft, x) {
    const axis = draft.rng.chance(0.3) ? draft.axis(x.shape.length) : undefined;
    const scale = draft.weights(x.dtype, x.shape.slice(axis ?? -1), [0.25, 2]);
    return node([x, scale], { axis, epsilon: draft.rng.maybe(1e-6, 1e-3, 0.1) });
  },
};
