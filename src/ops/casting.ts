import { type DType, DTYPES, isFloat, isFloat8, isPacked, TYPES } from "../tensor/dtype.js";
import {
  copyOf,
  either,
  type Envelope,
  envelopeOf,
  include,
  isExactAt,
  mayBeNaN,
  middleOf,
  setAnything,
} from "../tensor/envelope.js";
import { bytesOf, elementsOf, type Tensor, tensorFromBytes, tensorOf } from "../tensor/tensor.js";
import { type Draft, node, type Params } from "./draft.js";
import { converted } from "./interval/convert.js";
import { toFloat8 } from "./interval/float8.js";
import { flushable } from "./interval/rounding.js";
import { type Call, defined, demand, NoResult, type Operator } from "./operator.js";

/** An integer that the spec leaves open may be kept in a wider register, and so need not fit its own type. */
function keptOpen(x: Envelope, result: Envelope): Envelope {
  if (isFloat(x.dtype) || x.dtype === "bool" || x === result) return result;
  const [least, most] = TYPES[x.dtype].range;
  const isOpen = (at: number): boolean => x.lo[at] <= least && x.hi[at] >= most;
  if (!x.lo.some((_, at) => isOpen(at))) return result;
  const out = copyOf(result);
  for (let at = 0; at < out.lo.length; at++) if (isOpen(at)) setAnything(out, at);
  return out;
}

function cast(call: Call, dtype: DType): Envelope {
  const { x } = call;
  if (isFloat8(dtype)) {
    const result = toFloat8(x, dtype, call.flag("saturate"));
    // By the table an infinity saturates even here, while backends drop a cast to the same type.
    return x.dtype === dtype ? either(x, result) : result;
  }
  if (!isFloat(x.dtype) || !isPacked(dtype)) return keptOpen(x, converted(x, dtype));
  // ONNX's page on 4-bit integers says to round to nearest, while its reference truncates as for other integers.
  const nearest = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));
  const [lo, hi] = [x.lo.map((own) => Math.min(own, nearest(own))), x.hi.map((own) => Math.max(own, nearest(own)))];
  return converted({ ...x, lo, hi }, dtype);
}

export const drawSaturate = ({ rng }: Draft, dtype: DType): Params =>
  isFloat8(dtype) ? { saturate: rng.maybe(0, 0, 1) } : {};

export const Cast: Operator = {
  evaluate(call) {
    if (call.signature.since < 6) throw new NoResult("no-envelope", "type names before opset 6");
    demand(call.number("to") !== 0, "to names no type");
    return cast(call, call.dtype("to", call.x.dtype));
  },
  draw(draft, x) {
    const dtype = draft.dtype(DTYPES);
    return node([x], { to: TYPES[dtype].code, ...drawSaturate(draft, dtype) });
  },
};

export const CastLike: Operator = {
  evaluate: (call) => cast(call, call.inputs[1].dtype),
  draw(draft, x) {
    const dtype = draft.dtype(DTYPES);
    return node([x, draft.operand(dtype, [1])], drawSaturate(draft, dtype));
  },
};

const widthOf = (dtype: DType): number => (dtype === "bool" ? 8 : TYPES[dtype].bits);

const reinterpreted = (tensor: Tensor, dtype: DType): Tensor =>
  isPacked(dtype)
    ? tensorOf(dtype, tensor.shape, elementsOf(tensor))
    : tensorFromBytes(dtype, tensor.shape, bytesOf(tensor));

/** Among floats of one sign, the bits go in order. A zero counts with both signs. */
function bitsBetween(x: Envelope, dtype: DType): Envelope {
  const ends = [x.lo.map((lo) => lo || -0), x.hi.map((hi) => hi || 0)];
  return ends.map((end) => envelopeOf(reinterpreted(tensorOf(x.dtype, x.shape, end), dtype))).reduce(either);
}

export const BitCast: Operator = {
  evaluate(call) {
    const { x } = call;
    const dtype = call.dtype("to", x.dtype);
    demand(widthOf(dtype) === widthOf(x.dtype), "the two types differ in width");
    if (dtype === x.dtype) return x;
    defined(
      dtype !== "bool" || (!isFloat(x.dtype) && x.lo.every((lo, i) => lo >= 0 && x.hi[i] <= 1)),
      "a bool is neither 0 nor 1",
    );
    const out = copyOf(flushable(envelopeOf(reinterpreted(middleOf(x), dtype))));
    const between = isFloat(x.dtype) && !isFloat(dtype) ? bitsBetween(x, dtype) : undefined;
    // The sign of a zero is open, as are the bits of a NaN.
    for (let i = 0; i < out.lo.length; i++) {
      if (isExactAt(x, i) && !(isFloat(x.dtype) && x.lo[i] === 0)) continue;
      if (between && !mayBeNaN(x, i) && (x.lo[i] > 0 || x.hi[i] < 0 || x.lo[i] === x.hi[i]))
        include(out, i, between, i);
      else setAnything(out, i);
    }
    return out;
  },
  draw(draft, x) {
    const others = DTYPES.filter(
      (dtype) => dtype !== x.dtype && dtype !== "bool" && widthOf(dtype) === widthOf(x.dtype),
    );
    return node([x], { to: TYPES[draft.dtype(others)].code });
  },
};
