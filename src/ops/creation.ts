import { storedBy } from "../graph/graph.js";
import { isFloat, TYPES } from "../tensor/dtype.js";
import { type Envelope, envelopeOf, exactly, joined, reshaped } from "../tensor/envelope.js";
import { checkedSize, range } from "../tensor/shape.js";
import { type Tensor, tensorOf } from "../tensor/tensor.js";
import { precisionOf } from "./allowance.js";
import { node } from "./draft.js";
import { converted } from "./interval/convert.js";
import { integerwise } from "./interval/integer.js";
import { expanded, selectedAlong } from "./interval/layout.js";
import { flushable } from "./interval/rounding.js";
import { runningSums } from "./interval/sum.js";
import { defined, demand, NoResult, type Operator } from "./operator.js";

export const Constant: Operator = {
  takes: { result: true },
  evaluate({ node: own }): Envelope {
    const [names, tensor] = [Object.keys(own.attrs), storedBy(own)];
    demand(names.length === 1, "it takes exactly one attribute");
    if (!tensor) throw new NoResult("no-envelope", names[0]);
    return flushable(envelopeOf(tensor));
  },
  draw: ({ rng }, { dtype, shape, envelope }) =>
    node([], {
      value: tensorOf(
        dtype,
        shape,
        Array.from(envelope.lo, () => rng.below(dtype === "bool" ? 2 : 9)),
      ),
    }),
};

export const ConstantOfShape: Operator = {
  parameters: ["input"],
  takes: { result: true },
  evaluate(call) {
    const value = (call.attribute("value") as Tensor | undefined) ?? tensorOf("float32", [1], [0]);
    demand(value.data.length === 1, "value must have one element");
    return expanded(reshaped(flushable(envelopeOf(value)), []), call.list("input"));
  },
  draw: ({ rng }, { dtype, shape }) =>
    node([], {
      input: shape,
      value:
        dtype === "float32" && rng.chance(0.3)
          ? undefined
          : tensorOf(dtype, [1], [rng.below(dtype === "bool" ? 2 : 4)]),
    }),
};

export const Shape: Operator = {
  evaluate(call) {
    const dims = call.x.shape.slice(call.number("start", 0), call.number("end", Infinity));
    return exactly("int64", [dims.length], dims);
  },
  draw: ({ rng }, x) =>
    node([x], rng.chance(0.6) ? {} : { start: rng.maybe(-7, -2, -1, 0, 1), end: rng.maybe(-1, 1, 2, 7) }),
};

export const Size: Operator = {
  evaluate: ({ x }) => exactly("int64", [], [x.lo.length]),
  draw: (_, x) => node([x]),
};

export const Range: Operator = {
  rigid: ["start", "limit", "delta"],
  evaluate(call) {
    const [start, limit, delta] = ["start", "limit", "delta"].map((name) => call.number(name));
    const { dtype } = call.x;
    defined(delta !== 0 && Number.isFinite(start + limit + delta), "the range doesn't end");
    const steps = (limit - start) / delta;
    const close = Math.abs(steps - Math.round(steps)) < steps * Math.max(4 * precisionOf(dtype).unit, 1e-6);
    if (
      call.inputs.some(({ rest }) => rest) ||
      (isFloat(dtype) && close && ![start, limit, delta].every((value) => Number.isInteger(value * 8)))
    ) {
      throw new NoResult("undecidable", "its length depends on a rounding");
    }
    const count = checkedSize([Math.max(0, Math.ceil(steps))]);
    if (!isFloat(dtype))
      return integerwise(
        exactly(dtype, [count], range(count)),
        call.inputs[2],
        (at, step) => BigInt(start) + at * step,
      );
    // The spec's own body adds delta again and again.
    const terms = selectedAlong(
      joined([call.x, call.inputs[2]]),
      0,
      range(count).map((at) => Math.min(at, 1)),
    );
    const stash = TYPES[dtype].bits < 32 ? call.dtype("stash_type", dtype) : dtype;
    demand(isFloat(stash), "stash_type must be a float type");
    return converted(reshaped(runningSums(reshaped(converted(terms, stash), [1, count])), [count]), dtype);
  },
  draw(draft, { dtype }) {
    const { rng } = draft;
    const [start, delta] = [rng.between(-3, 3), rng.pick(isFloat(dtype) ? [1, 0.5, -1, 0.75, 2] : [1, 1, 2, -1, -3])];
    const limit = start + delta * draft.dim() - (Math.abs(delta) > 1 ? Math.sign(delta) * rng.below(2) : 0);
    return node(
      [start, limit, delta].map((value) =>
        draft.has("runtimeOperands") ? draft.given(dtype, [], [value]) : draft.constant(dtype, [], [value]),
      ),
    );
  },
};

export const EyeLike: Operator = {
  takes: { ranks: [2, 2] },
  evaluate(call) {
    const { x } = call;
    demand(x.shape.length === 2, "it takes a matrix");
    const k = call.number("k");
    return exactly(
      call.dtype("dtype", x.dtype),
      x.shape,
      range(x.lo.length).map((at) => Number((at % x.shape[1]) - Math.floor(at / x.shape[1]) === k)),
    );
  },
  draw: ({ rng }, x) => node([x], { k: rng.maybe(-1, 0, 1, 4), dtype: rng.maybe(TYPES[x.dtype].code) }),
};
