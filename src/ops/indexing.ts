import { plane } from "../tensor/arrays.js";
import { isFloat } from "../tensor/dtype.js";
import {
  blank,
  copyOf,
  type Envelope,
  exactly,
  include,
  isBounded,
  joined,
  picked,
  reshaped,
  retyped,
} from "../tensor/envelope.js";
import {
  checkedSize,
  coordinatesOf,
  range,
  sameShape,
  type Shape,
  sizeOf,
  stridedIndices,
  stridesOf,
} from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import { type Draft, node, type Value } from "./draft.js";
import { times } from "./interval/arithmetic.js";
import { converted } from "./interval/convert.js";
import { endsAt, storeIntegers } from "./interval/integer.js";
import { along, selectedAlong } from "./interval/layout.js";
import { equal, maximum, where } from "./interval/order.js";
import { sumRows } from "./interval/sum.js";
import { type Call, defined, demand, exactNumbers, normalizedAxis, type Operator } from "./operator.js";
import { maxRows, meanRows, minRows, productRows } from "./reduction.js";

/** An index counted from the start, or NaN where it depends on a rounding. */
function positionAt({ lo, hi }: Envelope, index: number, dim: number): number {
  defined(lo[index] >= -dim && hi[index] < dim, "an index out of range");
  return lo[index] !== hi[index] ? NaN : lo[index] < 0 ? lo[index] + dim : lo[index];
}

function gathered(x: Envelope, shape: Shape, sources: readonly number[] | Float64Array): Envelope {
  const result = picked(x, shape, sources);
  if (!sources.some(Number.isNaN)) return result;
  // An index that depends on a rounding still picks one of the data's elements.
  const any = copyOf(picked(x, [], [0]));
  for (let i = 1; i < x.lo.length; i++) include(any, 0, x, i);
  const unsure = exactly(
    "bool",
    shape,
    Float64Array.from(sources, (source) => Number(Number.isNaN(source))),
  );
  return where(unsure, any, result);
}

/** For each element of `indices`, the element of the data that it points to along `axis`. */
function elementSources(data: Shape, indices: Envelope, axis: number): number[] {
  demand(indices.shape.length === data.length, "the indices' rank differs from the data's");
  defined(
    indices.shape.every((dim, at) => at === axis || dim <= data[at]),
    "the indices are larger than the data",
  );
  const strides = stridesOf(data);
  return Array.from(
    stridedIndices(indices.shape, strides.with(axis, 0)),
    (start, i) => start + positionAt(indices, i, data[axis]) * strides[axis],
  );
}

/** The slices that the rows of `indices` point to. */
function sliceSources(
  data: Shape,
  indices: Envelope,
  batchDims: number,
  leastDepth = 1,
): { shape: Shape; sources: number[] } {
  const depth = indices.shape.at(-1) ?? 0;
  demand(
    depth >= leastDepth && batchDims >= 0 && batchDims + depth <= data.length && batchDims < indices.shape.length,
    "the indices don't fit the data's rank",
  );
  demand(sameShape(data.slice(0, batchDims), indices.shape.slice(0, batchDims)), "the batch dimensions differ");
  const shape = [...indices.shape.slice(0, -1), ...data.slice(batchDims + depth)];
  checkedSize(shape);
  const [strides, perBatch] = [stridesOf(data), sizeOf(indices.shape.slice(batchDims, -1))];
  const within = range(sizeOf(data.slice(batchDims + depth)));
  const sources = range(sizeOf(indices.shape.slice(0, -1))).flatMap((row) => {
    let start = Math.floor(row / perBatch) * sizeOf(data.slice(batchDims));
    for (let k = 0; k < depth; k++)
      start += positionAt(indices, row * depth + k, data[batchDims + k]) * strides[batchDims + k];
    return within.map((offset) => start + offset);
  });
  return { shape, sources };
}

const indexType = ({ rng }: Draft): "int32" | "int64" => (rng.chance(0.25) ? "int32" : "int64");

const drawIndices = (draft: Draft, shape: Shape, dim: number): Value =>
  draft.given(
    indexType(draft),
    shape,
    range(sizeOf(shape)).map(() => draft.spelled(draft.rng.below(dim), dim)),
  );

export const Gather: Operator = {
  parameters: ["indices"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const [x, indices] = call.inputs;
    const axis = call.axis();
    const shape = x.shape.toSpliced(axis, 1, ...indices.shape);
    const [dim, inner] = [x.shape[axis], sizeOf(x.shape.slice(axis + 1))];
    const positions = range(indices.lo.length).map((i) => positionAt(indices, i, dim));
    const sources = plane(checkedSize(shape));
    for (let start = 0, at = 0; at < sources.length; start += dim) {
      for (const position of positions) for (let k = 0; k < inner; k++) sources[at++] = (start + position) * inner + k;
    }
    return gathered(x, shape, sources);
  },
  draw(draft, x) {
    const axis = draft.rng.chance(0.8) ? draft.axis(x.shape.length) : undefined;
    const shape = draft.rng.pick([[], [1], [draft.dim()], [draft.dim()], [2, draft.dim()]]);
    return node([x, drawIndices(draft, shape, x.shape.at(axis ?? 0)!)], { axis });
  },
};

export const GatherElements: Operator = {
  parameters: ["indices"],
  takes: { ranks: [1, 5] },
  evaluate: (call) => gathered(call.x, call.inputs[1].shape, elementSources(call.x.shape, call.inputs[1], call.axis())),
  draw(draft, x) {
    const axis = draft.axis(x.shape.length);
    const shape = x.shape.map((dim) => (dim > 1 && draft.rng.chance(0.2) ? dim - 1 : dim)).with(axis, draft.dim());
    return node([x, drawIndices(draft, shape, x.shape.at(axis)!)], { axis });
  },
};

export const GatherND: Operator = {
  parameters: ["indices"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { shape, sources } = sliceSources(call.x.shape, call.inputs[1], call.number("batch_dims", 0));
    return gathered(call.x, shape, sources);
  },
  draw(draft, x) {
    const { rng } = draft;
    const batch = draft.opset >= 12 && rng.chance(0.3) ? rng.below(x.shape.length) : 0;
    const dims = x.shape.slice(batch, rng.between(batch + 1, x.shape.length));
    const rows = [...x.shape.slice(0, batch), ...rng.pick([[], [draft.dim()], [2, 2]])];
    const values = range(sizeOf(rows)).flatMap(() => dims.map((dim) => draft.spelled(rng.below(dim), dim)));
    return node([x, draft.given("int64", [...rows, dims.length], values)], { batch_dims: batch || undefined });
  },
};

/** Rounded down. */
function meanOfIntegers(rows: Envelope): Envelope {
  const [count, length] = rows.shape;
  const [out, terms] = [blank(rows.dtype, [count]), BigInt(length)];
  for (let row = 0; row < count; row++) {
    const [lo, hi] = [0, -1].map((end) => {
      const sum = range(length).reduce((total, k) => total + endsAt(rows, row * length + k).at(end)!, 0n);
      return (sum - (((sum % terms) + terms) % terms)) / terms;
    });
    storeIntegers(out, row, lo, hi);
  }
  return out;
}

/** Only the quotient is converted to the type, so the sum never overflows. */
function meanOfGroups(rows: Envelope): Envelope {
  if (!isFloat(rows.dtype)) return meanOfIntegers(rows);
  const wide = converted(rows, rows.dtype === "float64" ? "float64" : "float32");
  const room = 2 ** Math.ceil(Math.log2(2 * rows.shape[1]));
  const scale = isBounded(wide, precisionOf(wide.dtype).max / room) ? 1 : room;
  return converted(times(retyped(meanRows(times(wide, 1 / scale)), wide.dtype), scale), rows.dtype);
}

/** Each reduces a row that holds an element of the data and its updates, and is known from an opset on. */
const REDUCTIONS = {
  none: { since: 0, rule: (rows: Envelope) => selectedAlong(rows, 1, [1]) },
  add: { since: 16, rule: sumRows },
  mul: { since: 16, rule: productRows },
  max: { since: 18, rule: maxRows },
  min: { since: 18, rule: minRows },
  mean: { since: 29, rule: meanOfGroups },
};

const reductionsAt = (opset: number): (keyof typeof REDUCTIONS)[] =>
  (Object.keys(REDUCTIONS) as (keyof typeof REDUCTIONS)[]).filter((name) => REDUCTIONS[name].since <= opset);

/** The elements that get equally many updates are reduced together. */
function scattered(call: Call, targets: readonly number[]): Envelope {
  const [x, , updates] = call.inputs;
  const reduction = call.choice("reduction", reductionsAt(call.signature.since));
  defined(!targets.some(Number.isNaN), "its indices depend on a rounding");
  defined(reduction === "none" || x.dtype !== "bool", "arithmetic on bools");
  const size = x.lo.length;
  const groups = new Map<number, number[]>();
  targets.forEach((target, update) => {
    if (!groups.get(target)?.push(size + update)) groups.set(target, [target, size + update]);
  });
  defined(reduction !== "none" || groups.size === targets.length, "duplicate Scatter indices");
  const byLength = new Map<number, number[][]>();
  for (const group of groups.values())
    if (!byLength.get(group.length)?.push(group)) byLength.set(group.length, [group]);
  const operands = joined([x, updates]);
  const sources = range(size);
  let next = size;
  const results = [...byLength].map(([length, rows]) => {
    for (const [target] of rows) sources[target] = next++;
    return REDUCTIONS[reduction].rule(picked(operands, [rows.length, length], rows.flat()));
  });
  return picked(joined([x, ...results]), x.shape, sources);
}

const drawReduction = ({ rng, opset }: Draft): string | undefined =>
  opset >= 16 ? rng.maybe(...reductionsAt(opset)) : undefined;

export const ScatterElements: Operator = {
  parameters: ["indices"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const [x, indices, updates] = call.inputs;
    demand(sameShape(indices.shape, updates.shape), "the indices and the updates differ in shape");
    return scattered(call, elementSources(x.shape, indices, call.axis()));
  },
  draw(draft, x) {
    const { rng } = draft;
    const [axis, reduction] = [draft.axis(x.shape.length), drawReduction(draft)];
    const dim = x.shape.at(axis)!;
    const shape = x.shape.map((size) => rng.between(Math.min(1, size), size));
    const order = rng.permutation(dim);
    const distinct = range(sizeOf(shape)).map((at) =>
      draft.spelled(order[coordinatesOf(at, shape).reduce((sum, value) => sum + value) % dim], dim),
    );
    const indices =
      (reduction ?? "none") === "none"
        ? draft.given(indexType(draft), shape, distinct)
        : drawIndices(draft, shape, dim);
    return node([x, indices, draft.operand(x.dtype, shape)], { axis, reduction });
  },
};

export const Scatter: Operator = {
  parameters: ["indices"],
  evaluate: ScatterElements.evaluate,
};

export const ScatterND: Operator = {
  parameters: ["indices"],
  takes: { ranks: [1, 5] },
  evaluate(call) {
    const { shape, sources } = sliceSources(call.x.shape, call.inputs[1], 0, call.signature.since < 29 ? 1 : 0);
    demand(sameShape(shape, call.inputs[2].shape), "the updates' shape doesn't match the indices");
    return scattered(call, sources);
  },
  draw(draft, x) {
    const { rng } = draft;
    const reduction = drawReduction(draft);
    const dims = x.shape.slice(0, rng.between(1, x.shape.length));
    const distinct = rng.permutation(sizeOf(dims)).slice(0, rng.between(1, 4));
    const rows = (reduction ?? "none") === "none" ? distinct : distinct.map(() => rng.pick(distinct));
    const values = rows.flatMap((row) => coordinatesOf(row, dims).map((at, axis) => draft.spelled(at, dims[axis])));
    const updates = draft.operand(x.dtype, [rows.length, ...x.shape.slice(dims.length)]);
    return node([x, draft.given("int64", [rows.length, dims.length], values), updates], { reduction });
  },
};

export const OneHot: Operator = {
  parameters: ["depth"],
  rigid: ["depth", "values"],
  takes: { ranks: [1, 4], span: [0, 4] },
  evaluate(call) {
    const [x, , values] = call.inputs;
    const depth = Math.trunc(call.number("depth"));
    demand(String(values.shape) === "2" && depth > 0, "it takes a positive depth and a list of two values");
    demand(x.shape.length > 0, "the indices must have rank 1 or more");
    const rank = x.shape.length + 1;
    const axis = call.axis(rank);
    const indices = reshaped(converted(x, "int64"), x.shape.toSpliced(axis, 0, 1));
    const classes = range(checkedSize([depth]));
    const is = (shift: number): Envelope =>
      equal(
        indices,
        along(
          exactly(
            "int64",
            [depth],
            classes.map((at) => at - shift),
          ),
          axis,
          rank,
        ),
      );
    return where(
      call.signature.since < 11 ? is(0) : maximum(is(0), is(depth)),
      picked(values, [], [1]),
      picked(values, [], [0]),
    );
  },
  draw: (draft, x) =>
    node(
      [
        x,
        draft.constant("int64", [], [draft.rng.between(1, 5)]),
        draft.weights(isFloat(x.dtype) ? "int64" : "float32", [2]),
      ],
      {
        axis: draft.rng.maybe(draft.axis(x.shape.length + 1)),
      },
    ),
};

const truePositions = (mask: Envelope): number[] =>
  exactNumbers(mask, "condition").flatMap((bit, at) => (bit ? [at] : []));

export const Compress: Operator = {
  takes: { ranks: [1, 5] },
  evaluate(call) {
    demand(call.x.shape.length > 0, "it takes no scalar");
    const flat = call.attribute("axis") === undefined;
    const x = flat ? reshaped(call.x, [call.x.lo.length]) : call.x;
    const axis = normalizedAxis(call.number("axis", 0), x.shape.length);
    demand(call.inputs[1].shape.length === 1, "the condition must have rank 1");
    defined(call.inputs[1].lo.length <= x.shape[axis], "the condition is longer than the axis");
    return selectedAlong(x, axis, truePositions(call.inputs[1]));
  },
  draw(draft, x) {
    const axis = draft.rng.maybe(draft.axis(x.shape.length));
    const length = axis === undefined ? sizeOf(x.shape) : x.shape.at(axis)!;
    return node([x, draft.operand("bool", [Math.max(0, length - draft.rng.below(2))])], { axis });
  },
};

export const NonZero: Operator = {
  takes: { ranks: [1, 5] },
  evaluate({ x }) {
    defined(x.shape.length > 0, "the spec and numpy disagree on a scalar");
    const found = truePositions(converted(x, "bool")).map((at) => coordinatesOf(at, x.shape));
    return exactly(
      "int64",
      [x.shape.length, found.length],
      x.shape.flatMap((_, axis) => found.map((at) => at[axis])),
    );
  },
  draw: (_, x) => node([x]),
};
