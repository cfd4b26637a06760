import { copyOf, type Envelope, magnitudeAt, mayBeNaN, setNaN } from "../tensor/envelope.js";
import { sizeOf } from "../tensor/shape.js";
import { allowance, innerUnit } from "./allowance.js";
import type { Composed } from "./composition.js";
import { node } from "./draft.js";
import { affordable, cast, counting, reshapedTo, widened, within } from "./parts.js";

/** `results`, but exact where the spec's rules for NaN and the infinities decide a prefix of `x`. */
function withSpecialPrefixes(results: Envelope, x: Envelope, length: number, inner: number): Envelope {
  const out = copyOf(results);
  // The greatest of each prefix is at least this, and NaN once it has one.
  const [least, most] = [x.lo.slice(), x.hi.slice()];
  const unsure = x.lo.map((_, i) => Number(mayBeNaN(x, i)));
  for (let i = 0; i < least.length; i++) {
    if (x.lo[i] > x.hi[i]) least[i] = NaN;
    if (Math.floor(i / inner) % length > 0)
      for (const running of [least, most, unsure]) running[i] = Math.max(running[i], running[i - inner]);
    if (Number.isNaN(least[i])) setNaN(out, i);
    else if (least[i] === Infinity || most[i] === -Infinity) {
      out.lo[i] = out.hi[i] = least[i];
      if (out.nan) out.nan[i] = unsure[i];
    }
  }
  return out;
}

export const LogCumSumExp: Composed = {
  takes: { ranks: [1, 4] },
  body(b, call, [x]) {
    const axis = call.axis();
    const [length, inner] = [x.shape[axis], sizeOf(x.shape.slice(axis + 1))];
    if (affordable([...x.shape, length]) === 0) return x;
    const rows = reshapedTo(b, widened(b, x), [sizeOf(x.shape.slice(0, axis)), 1, length, inner]);
    const later = b.op("Less", [counting(b, [length, 1, 1]), counting(b, [length, 1])]);
    const prefixes = b.op("Where", [later, -Infinity, rows]);
    // The spec demands a stable sum, which ReduceLogSumExp needn't be.
    const greatest = b.op("ReduceMax", [prefixes], { axes: [2] });
    const top = b.op("Where", [b.op("Less", [b.op("Abs", [greatest]), Infinity]), greatest, 0]);
    const logarithms = b.op("Add", [b.op("ReduceLogSumExp", [b.op("Sub", [prefixes, top])], { axes: [2] }), top]);
    // Added up one element at a time, each step has a logarithm of its own.
    const error = length * allowance.log.relative * innerUnit(rows.dtype);
    const results = within(b, logarithms, (i) => error * (1 + magnitudeAt(logarithms.envelope, i)));
    const rounded = cast(b, reshapedTo(b, results, x.shape), x.dtype);
    return b.allowing(rounded, (own) => withSpecialPrefixes(own, x.envelope, length, inner));
  },
  draw: (draft, x) => node([x], { axis: draft.rng.maybe(draft.axis(x.shape.length)) }),
};
