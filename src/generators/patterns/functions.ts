import type { Value } from "../../ops/draft.js";
import { range } from "../../tensor/shape.js";
import { drawCall, inFunction } from "../local-function.js";
import { ACTIVATIONS, any, onAnything, onFloats } from "./pattern.js";

/** As an exporter writes the layers of a model: one function, called with other weights and attributes each time. */
export const functionCalledTwice = onFloats([1, 4], (b, x) => {
  const [call, op, activation] = [drawCall(b), b.rng.pick(["Add", "Mul", "Sub"]), b.rng.pick(ACTIVATIONS)];
  const layer = (input: Value): Value =>
    inFunction(b, { ...call }, () => any(b, activation, b.op(op, [input, b.weights(x.dtype, x.shape.slice(-1))])));
  return b.rng.chance(0.6)
    ? layer(layer(x))
    : b.op(
        "Add",
        range(2).map(() => layer(x)),
      );
});

/** A subgraph in a function reads the function's values, which an inliner must rename there too. */
export const branchInFunction = onAnything([0, 4], (b, x) =>
  inFunction(b, drawCall(b), () => any(b, "If", b.successor(x))),
);
