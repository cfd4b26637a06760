import type { Params, Span, Value } from "../../ops/draft.js";
import { OPERATORS } from "../../ops/table.js";
import { DTYPES, type DType, FLOATS } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import { need } from "../builder.js";
import type { Sketch } from "../sketch.js";

/** A subgraph that some optimizer looks for, written as it matches. The mutator makes the near misses. */
export interface Pattern {
  readonly ranks: Span;
  readonly dtypes: readonly DType[];
  /** A whole block of a model, which may have more nodes than a case is asked to. */
  readonly isBlock?: true;
  /** It is drawn only for a backend that names it, so as not to dilute the campaigns of the others. */
  readonly onRequest?: true;
  /** The opsets in which exporters write it so. Alone in a graph, it gets one of them. */
  readonly opsets?: Span;
  build(b: Sketch, x: Value): Value;
}

export const onFloats = (ranks: Span, build: Pattern["build"]): Pattern => ({ ranks, dtypes: FLOATS, build });
export const onAnything = (ranks: Span, build: Pattern["build"]): Pattern => ({ ranks, dtypes: DTYPES, build });
export const onRequest = (pattern: Pattern): Pattern => ({ ...pattern, onRequest: true });
export const since = (first: number, pattern: Pattern): Pattern => ({ ...pattern, opsets: [first, Infinity] });

/** A node that ends in an output is seldom removed, so half of them get a reader. */
export const read = (b: Sketch, x: Value): Value => (b.rng.chance(0.5) ? b.successor(x) : x);

export const scalarIndex = (b: Sketch, index: number): Value => b.constant("int64", [], [index]);

/** An input like `x` whose first `count` sides are symbolic. */
export const opened = (b: Sketch, x: Value, count = 1): Value =>
  b.input(
    b.tensor(x.dtype, x.shape),
    range(count).map(() => b.fresh("n")),
  );

/** One of `ops` on `x`, with operands and attributes drawn as for any other node. */
export function any(b: Sketch, ops: string | readonly string[], x: Value, changes: Params = {}): Value {
  const op = typeof ops === "string" ? ops : b.rng.pick(ops);
  const { takes, draw } = OPERATORS.get(op)!;
  need(x.shape.length >= (takes?.ranks?.[0] ?? 0) && x.shape.length <= (takes?.ranks?.[1] ?? 5));
  const drawn = draw!(b, x);
  need(drawn);
  return b.add(op, { ...drawn, params: { ...drawn.params, ...changes } }, true)[0];
}

export const ACTIVATIONS = [
  "Relu",
  "Relu",
  "Clip",
  "LeakyRelu",
  "Sigmoid",
  "Tanh",
  "HardSigmoid",
  "Elu",
  "Selu",
  "Softplus",
  "Softsign",
  "ThresholdedRelu",
];

export const constantLike = (b: Sketch, x: Value, shape = x.shape, span?: Span): Value =>
  b.stored(b.tensor(x.dtype, shape, span));

export const lastAxisConstant = (b: Sketch, x: Value, span?: Span): Value =>
  constantLike(b, x, x.shape.slice(-1), span);

export const channelConstant = (b: Sketch, x: Value): Value =>
  constantLike(
    b,
    x,
    x.shape.slice(1).map((dim, axis) => (axis === 0 ? dim : 1)),
  );

export const batchNormOf = (b: Sketch, x: Value): Value =>
  b.op(
    "BatchNormalization",
    [x, ...[0, 1, 2, 3].map((at) => constantLike(b, x, [x.shape[1]], at === 3 ? [0.5, 2] : undefined))],
    { epsilon: b.rng.maybe(0.1) },
  );

export const matrixFor = (b: Sketch, x: Value): Value =>
  b.weights(x.dtype, [x.shape.at(-1)!, b.has("square") ? x.shape.at(-1)! : b.dim()]);
