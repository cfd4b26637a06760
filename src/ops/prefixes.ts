import { magnitudeAt } from "../tensor/envelope.js";
import { sizeOf } from "../tensor/shape.js";
import { allowance, innerUnit } from "./allowance.js";
import type { Composed } from "./composition.js";
import { node } from "./draft.js";
import { affordable, cast, counting, reshapedTo, widened, within } from "./parts.js";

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
    return cast(b, reshapedTo(b, results, x.shape), x.dtype);
  },
  draw: (draft, x) => node([x], { axis: draft.rng.maybe(draft.axis(x.shape.length)) }),
};
