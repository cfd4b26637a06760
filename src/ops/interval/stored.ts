import { type Envelope, envelopeOf } from "../../tensor/envelope.js";
import type { Shape } from "../../tensor/shape.js";
import type { Tensor } from "../../tensor/tensor.js";
import { TYPES } from "../../tensor/dtype.js";
import { flushable } from "./rounding.js";

/** From this size on, a tensor may well be a table of which a model reads a few rows. */
const TABLE_ELEMENTS = 2 ** 22;

/** A stored tensor as a kernel may read it. A large one's bounds are only worked out when all of them are needed. */
export function asRead(tensor: Tensor): Envelope {
  const { dtype, data } = tensor;
  if (data.length < TABLE_ELEMENTS) return flushable(envelopeOf(tensor));
  let bounds: Envelope | undefined;
  const whole = (): Envelope => (bounds ??= flushable(envelopeOf(tensor)));
  function pick(shape: Shape, indices: ArrayLike<number>): Envelope {
    const some = new TYPES[dtype].array(indices.length);
    for (let i = 0; i < some.length; i++) if (indices[i] >= 0) some[i] = data[indices[i]];
    return flushable(envelopeOf({ dtype, shape, data: some }));
  }
  const deferred: Envelope = {
    dtype,
    shape: tensor.shape,
    get lo() {
      return whole().lo;
    },
    get hi() {
      return whole().hi;
    },
    get nan() {
      return whole().nan;
    },
    get rest() {
      return whole().rest;
    },
  };
  // Not enumerable, so that an envelope derived by spreading this one doesn't inherit it.
  return Object.defineProperty(deferred, "pick", { value: pick });
}
