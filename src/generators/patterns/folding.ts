// Nodes that an optimizer evaluates in part, although not all of their operands are constant.
import { node, type Value } from "../../ops/draft.js";
import { partition } from "../../ops/shaping.js";
import { FLOATS } from "../../tensor/dtype.js";
import { range } from "../../tensor/shape.js";
import { drawCall, inFunction } from "../local-function.js";
import type { Sketch } from "../sketch.js";
import { any, constantLike, onAnything, onFloats, onRequest, read, scalarIndex, since } from "./pattern.js";

const flag = (b: Sketch, isSet: boolean): Value => b.constant("bool", [], [Number(isSet)]);

function branched(b: Sketch, condition: Value, branches: readonly (() => Value)[]): Value {
  const [then_branch, else_branch] = branches.map((build) => b.subgraph([], () => [build()]));
  return b.op("If", [condition], { then_branch, else_branch });
}

/** A flag of the model's configuration, which tracing has made a constant. */
export const constantBranch = onRequest(
  onAnything([0, 3], (b, x) => {
    const layer = (): Value => b.successor(x);
    const [isThen, skipped] = [b.rng.chance(0.5), b.rng.chance(0.5) ? layer : () => inFunction(b, drawCall(b), layer)];
    return read(b, branched(b, flag(b, isThen), isThen ? [layer, skipped] : [skipped, layer]));
  }),
);

function unpacked(b: Sketch, sequence: Value, axis: number, stacks = false): Value {
  const { length } = sequence.envelope.items!;
  return b.rng.chance(0.5)
    ? b.op("SequenceAt", [sequence, scalarIndex(b, b.spelled(b.rng.below(length), length))])
    : b.op("ConcatFromSequence", [sequence], { axis, new_axis: stacks ? 1 : b.rng.maybe(0) });
}

/** `torch.split`, `torch.chunk` and `torch.unbind` */
export const splitIntoSequence = onRequest(
  onAnything([1, 3], (b, x) => {
    const axis = b.axis(x.shape.length);
    const total = x.shape.at(axis)!;
    const count = b.rng.between(1, Math.min(3, Math.max(1, total)));
    const split = b.rng.pick([count, Math.max(1, total - 1), partition(b.rng, total, count)]);
    const params = b.rng.chance(0.2) ? { split: b.rng.maybe(1), keepdims: 0 } : { split };
    return unpacked(b, b.op("SplitToSequence", [x], { axis, ...params }), "keepdims" in params ? 0 : axis);
  }),
);

/** `torch.cat` and `torch.stack` of a list */
export const listOfTensors = onRequest(
  onAnything([1, 3], (b, x) => {
    const items = [x, ...range(b.rng.between(1, 2)).map(() => b.fed(x.dtype, x.shape))];
    return read(b, unpacked(b, b.op("SequenceConstruct", items), b.axis(x.shape.length), b.rng.chance(0.5)));
  }),
);

/** `len` of a list, and a test for `None` */
export const questionOfContainer = onRequest(
  since(
    15,
    onAnything([0, 3], (b, x) => {
      const ask = b.rng.pick([
        () => b.op("SequenceLength", [b.op("SequenceConstruct", [x, b.fed(x.dtype, x.shape)])]),
        () => b.op("OptionalHasElement", [b.op("Optional", [x])]),
        () => b.op("OptionalGetElement", [b.op("Optional", [x])]),
      ]);
      return b.successor(ask());
    }),
  ),
);

/** `for _ in range(3)` */
export const countedLoop = onRequest(
  onAnything([0, 3], (b, x) => {
    const [rounds, goesOn] = [scalarIndex(b, b.rng.between(1, 3)), flag(b, true)];
    const body = b.subgraph([scalarIndex(b, 0), goesOn, x], ([, condition, carried]) => [
      b.op("Identity", [condition]),
      b.successor(carried),
    ]);
    return read(b, b.op("Loop", [rounds, b.rng.chance(0.3) ? goesOn : undefined, x], { body }));
  }),
);

/** A cache that is still empty. */
export const concatWithEmpty = onRequest(
  onAnything([1, 3], (b, x) => {
    const axis = b.axis(x.shape.length);
    const shape = x.shape.with(axis, 0);
    const empty = b.rng.chance(0.5) ? constantLike(b, x, shape) : b.fed(x.dtype, shape);
    return read(b, b.op("Concat", [empty, x, ...(b.rng.chance(0.4) ? [b.fed(x.dtype, x.shape)] : [])], { axis }));
  }),
);

/** A Python number beside a tensor. */
export const scalarCastLike = onRequest(
  since(
    15,
    onFloats([0, 3], (b, x) =>
      b.op("Mul", [x, b.op("CastLike", [b.constant(b.dtype(FLOATS), [], [b.rng.pick([0.5, 2, 3])]), x])]),
    ),
  ),
);

export const dropoutWithMode = onRequest(
  since(
    12,
    onFloats([0, 3], (b, x) => {
      const isTraining = b.rng.chance(0.5);
      const operands = [x, b.constant("float32", [], [isTraining ? 0 : 0.5]), flag(b, isTraining)];
      return read(b, b.add("Dropout", node(operands, {}, b.rng.between(1, 2)))[0]);
    }),
  ),
);

/** Weights that were stored in another layout, which a layer turns before it uses them. */
export const preparedWeights = onRequest(
  onFloats([2, 3], (b, x) => {
    const shape = [b.dim(), x.shape.at(-1)!];
    const layer = (): Value => {
      const weights = b.op("Transpose", [constantLike(b, x, shape)], { perm: [1, 0] });
      return b.op("MatMul", [x, b.rng.chance(0.5) ? weights : any(b, ["Neg", "Abs"], weights)]);
    };
    return b.rng.pick([
      layer,
      () => inFunction(b, drawCall(b), layer),
      () => branched(b, b.fed("bool", []), [layer, layer]),
    ])();
  }),
);
