// Sequences and optionals, as far as they stay inside a graph.
import { optionalOf, sequenceOf } from "../tensor/container.js";
import { TYPES } from "../tensor/dtype.js";
import { type Envelope, exactly, reshaped } from "../tensor/envelope.js";
import { checkedSize, range } from "../tensor/shape.js";
import { emptySequence } from "./control-draws.js";
import { bodyOf } from "./control.js";
import { type Draft, type Drawn, node, type Value } from "./draft.js";
import { selectedAlong } from "./interval/layout.js";
import { type Call, defined, demand, exactNumbers, NoResult, type Operator } from "./operator.js";
import { concatenation, partition } from "./shaping.js";

const itemsOf = ({ x }: Call): readonly Envelope[] => x.items!;

/** The position, counted from the start. It may be `slack` past the last item. */
function positionOf(call: Call, slack = 0): number {
  const { length } = itemsOf(call);
  const position = call.number("position", length - 1 + slack);
  defined(position >= -length && position < length + slack, "a position out of range");
  return position < 0 ? position + length : position;
}

function drawSplit(draft: Draft, x: Value): Drawn {
  const { rng } = draft;
  const axis = rng.maybe(draft.axis(x.shape.length));
  const total = x.shape.at(axis ?? 0)!;
  const count = rng.between(1, Math.min(3, Math.max(1, total)));
  const split = rng.maybe<number | number[]>(count, partition(rng, total, count));
  return node([x], { axis, split, keepdims: split === undefined || rng.chance(0.1) ? rng.maybe(0, 0, 1) : undefined });
}

const drawItems = (draft: Draft, x: Value): Value[] => [
  x,
  ...range(draft.rng.below(3)).map(() => draft.operand(x.dtype, x.shape)),
];

const drawConstructed = (draft: Draft, x: Value): Value => draft.op("SequenceConstruct", drawItems(draft, x));

/** A sequence that is made of `x`. */
function drawSequence(draft: Draft, x: Value): Value {
  const { rng } = draft;
  return x.shape.length > 0 && rng.chance(0.5)
    ? draft.add("SplitToSequence", drawSplit(draft, x))[0]
    : drawConstructed(draft, x);
}

function drawPosition(draft: Draft, sequence: Value, slack = 0): Value {
  const { rng } = draft;
  const { length } = sequence.envelope.items!;
  return draft.given(rng.pick(["int64", "int64", "int32"]), [], [draft.spelled(rng.below(length + slack), length)]);
}

function drawJoining(draft: Draft, sequence: Value): Drawn {
  const rank = sequence.envelope.items![0]?.shape.length ?? 0;
  const new_axis = rank === 0 ? 1 : draft.rng.maybe(0, 1);
  return node([sequence], { new_axis, axis: draft.axis(rank + (new_axis ?? 0)) });
}

/** Adds the nodes that make a tensor of a container, as only tensors leave a generated graph. */
export function unpacked(draft: Draft, value: Value): Value {
  if (!value.container) return value;
  if (value.container === "optional") return unpacked(draft, draft.op("OptionalGetElement", [value]));
  if (value.envelope.items!.length === 0) return draft.op("SequenceLength", [value]);
  return draft.rng.chance(0.4)
    ? draft.op("SequenceAt", [value, drawPosition(draft, value)])
    : draft.add("ConcatFromSequence", drawJoining(draft, value))[0];
}

export const SequenceEmpty: Operator = {
  takes: { result: true },
  evaluate: (call) => sequenceOf(call.dtype("dtype", "float32"), []),
  draw: (_, { dtype }) => node([], { dtype: TYPES[dtype].code }),
};

export const SequenceConstruct: Operator = {
  evaluate: ({ x, inputs }) => sequenceOf(x.dtype, inputs),
  draw: (draft, x) => node(drawItems(draft, x)),
};

export const SplitToSequence: Operator = {
  parameters: ["split"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { x } = call;
    const [axis, split] = [call.axis(), call.operand("split")];
    const [total, given] = [x.shape[axis], split ? exactNumbers(split, "split") : [1]];
    const even = !split || split.shape.length === 0;
    demand(even ? given[0] > 0 : split.shape.length === 1 && given.every((size) => size >= 0), "split is out of range");
    const sizes = even
      ? range(checkedSize([Math.ceil(total / given[0])])).map((at) => Math.min(given[0], total - at * given[0]))
      : given;
    demand(sizes.reduce((sum, size) => sum + size, 0) === total, "the parts don't add up to the axis");
    let end = 0;
    const items = sizes.map((size) => {
      const start = (end += size) - size;
      const item = selectedAlong(
        x,
        axis,
        range(size).map((at) => start + at),
      );
      return split || call.flag("keepdims") ? item : reshaped(item, x.shape.toSpliced(axis, 1));
    });
    return sequenceOf(x.dtype, items);
  },
  draw: drawSplit,
};

export const ConcatFromSequence: Operator = {
  evaluate(call) {
    const items = itemsOf(call);
    defined(items.length > 0, "it joins nothing");
    const stacks = call.flag("new_axis");
    const axis = call.axis(items[0].shape.length + Number(stacks));
    return concatenation(stacks ? items.map((item) => reshaped(item, item.shape.toSpliced(axis, 0, 1))) : items, axis);
  },
  draw: (draft, x) => drawJoining(draft, drawSequence(draft, x)),
};

export const SequenceLength: Operator = {
  evaluate: (call) => exactly("int64", [], [itemsOf(call).length]),
  draw: (draft, x) => node([drawSequence(draft, x)]),
};

const POSITIONED = { parameters: ["position"], rigid: ["position"] };

export const SequenceAt: Operator = {
  ...POSITIONED,
  evaluate: (call) => itemsOf(call)[positionOf(call)],
  draw(draft, x) {
    const sequence = drawSequence(draft, x);
    return node([sequence, drawPosition(draft, sequence)]);
  },
};

export const SequenceErase: Operator = {
  ...POSITIONED,
  evaluate: (call) => sequenceOf(call.x.dtype, itemsOf(call).toSpliced(positionOf(call), 1)),
  draw(draft, x) {
    const sequence = drawSequence(draft, x);
    return node([sequence, draft.rng.chance(0.7) ? drawPosition(draft, sequence) : undefined]);
  },
};

export const SequenceInsert: Operator = {
  ...POSITIONED,
  evaluate(call) {
    const [{ dtype }, item] = call.inputs;
    demand(item.dtype === dtype, "the tensor's type differs from the sequence's");
    return sequenceOf(dtype, itemsOf(call).toSpliced(positionOf(call, 1), 0, item));
  },
  draw(draft, x) {
    const sequence = draft.rng.chance(0.2) ? emptySequence(draft, x.dtype) : drawSequence(draft, x);
    const item = draft.operand(x.dtype, (sequence.envelope.items![0] ?? x).shape);
    return node([sequence, item, draft.rng.chance(0.7) ? drawPosition(draft, sequence, 1) : undefined]);
  },
};

export const SequenceMap: Operator = {
  evaluate(call) {
    const { inputs } = call;
    const [body, { length }] = [bodyOf(call, inputs.length), itemsOf(call)];
    demand(
      inputs.every((input) => input && (input.items?.length ?? length) === length),
      "the sequences differ in length",
    );
    if (length === 0) throw new NoResult("no-envelope", "of an empty sequence");
    const rounds = range(length).map((round) =>
      call.run(
        body,
        inputs.map((input) => input.items?.[round] ?? input),
      ),
    );
    return rounds[0].map(({ dtype }, at) =>
      sequenceOf(
        dtype,
        rounds.map((results) => results[at]),
      ),
    );
  },
  draw(draft, x) {
    const sequence = drawConstructed(draft, x);
    const others = draft.rng.chance(0.5) ? [draft.rng.pick([sequence, draft.operand(x.dtype, x.shape)])] : [];
    const body = draft.subgraph([x, ...others.map(() => x)], (items) => [draft.successor(items[0], items)]);
    return node([sequence, ...others], { body });
  },
};

export const Optional: Operator = {
  evaluate({ x }) {
    demand(x, "it takes an input or a type");
    return optionalOf(x);
  },
  draw: (draft, x) => node([draft.rng.chance(0.3) ? drawSequence(draft, x) : x]),
};

/** From opset 18, these two take a plain value as well. */
const drawReader = (draft: Draft, x: Value): Drawn =>
  node([draft.opset >= 18 && draft.rng.chance(0.3) ? x : draft.op("Optional", [x])]);

export const OptionalGetElement: Operator = {
  evaluate: ({ x }) => (x.container === "optional" ? x.items![0] : x),
  draw: drawReader,
};

export const OptionalHasElement: Operator = {
  evaluate: ({ x }) => exactly("bool", [], [x ? 1 : 0]),
  draw: drawReader,
};
