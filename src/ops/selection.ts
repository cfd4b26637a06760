// Operators whose results' shapes depend on their operands' values.
import { type Envelope, exactly, isBounded, isExact, isExactAt, picked, reshaped } from "../tensor/envelope.js";
import { range, sameShape } from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import { node, type Span } from "./draft.js";
import { rowsOf, selectedAlong } from "./interval/layout.js";
import { surelyAtMost, surelyBelow } from "./interval/order.js";
import { defined, demand, normalizedAxis, NoResult, type Operator } from "./operator.js";

function decided(condition: boolean, what: string): void {
  if (!condition) throw new NoResult("undecidable", `${what} depends on a rounding`);
}

const vector = (values: readonly number[]): Envelope => exactly("int64", [values.length], values);

export const Unique: Operator = {
  takes: { ranks: [1, 4], span: [0, 2] },
  evaluate(call) {
    const x = call.attribute("axis") === undefined ? reshaped(call.x, [call.x.lo.length]) : call.x;
    const axis = normalizedAxis(call.number("axis", 0), x.shape.length);
    defined(!x.nan?.includes(1), "the spec doesn't say whether NaNs are equal");
    defined(x.lo.length > 0 || x.shape[axis] === 0, "the slices are empty");
    decided(isExact(x), "which values are equal");
    const slices = rowsOf(x, range(x.shape.length).toSpliced(axis, 1));
    const length = slices.shape[1];
    const compare = (a: number, b: number): number => {
      for (let i = a * length, j = b * length; i < (a + 1) * length; i++, j++) {
        if (surelyBelow(slices, i, slices, j)) return -1;
        if (surelyBelow(slices, j, slices, i)) return 1;
      }
      return 0;
    };
    const groups: number[][] = [];
    for (const at of range(x.shape[axis]).sort(compare)) {
      const last = groups.at(-1);
      if (last && compare(last[0], at) === 0) last.push(at);
      else groups.push([at]);
    }
    if (!call.flag("sorted")) groups.sort(([a], [b]) => a - b);
    const [firsts, inverse] = [groups.map(([first]) => first), range(x.shape[axis])];
    groups.forEach((group, place) => group.forEach((at) => (inverse[at] = place)));
    return [
      selectedAlong(x, axis, firsts),
      vector(firsts),
      vector(inverse),
      vector(groups.map((group) => group.length)),
    ];
  },
  draw(draft, x) {
    const { rng } = draft;
    // Drawn values all differ, which would leave nothing to merge.
    const repeating = (): number[] => Array.from(x.envelope.lo, () => rng.below(x.dtype === "bool" ? 2 : 3));
    return node(
      [rng.chance(0.5) ? x : draft.given(x.dtype, x.shape, repeating())],
      { axis: rng.maybe(draft.axis(x.shape.length)), sorted: rng.maybe(0, 0, 1) },
      rng.between(1, 4),
    );
  },
};

interface Box {
  /** The least and greatest coordinate along each axis. */
  readonly sides: readonly Span[];
  /** How far each of those may be off, in a kernel's arithmetic too. */
  readonly doubt: number;
}

function boxAt(boxes: Envelope, index: number, centered: boolean): Box {
  const places = range(4).map((at) => 4 * index + at);
  const numbers = places.map((at) => boxes.lo[at]);
  defined(!centered || Math.min(numbers[2], numbers[3]) >= 0, "a box has a negative size");
  const sides = [0, 1].map((axis): Span => {
    const [a, b] = [numbers[axis], numbers[axis + 2]];
    return centered ? [a - b / 2, a + b / 2] : [Math.min(a, b), Math.max(a, b)];
  });
  const reach = Math.max(...numbers.map(Math.abs));
  // The areas of such boxes, and their sums, fit float32.
  const exact = reach <= 128 && places.every((at) => isExactAt(boxes, at) && Number.isInteger(4 * boxes.lo[at]));
  const width = Math.max(...places.map((at) => boxes.hi[at] - boxes.lo[at]));
  return { sides, doubt: exact ? 0 : 2 * width + 8 * reach * precisionOf(boxes.dtype).unit };
}

const areaOf = (sides: readonly Span[], margin: number): number =>
  sides.reduce((area, [from, to]) => area * Math.max(0, to - from + margin), 1);

/** Whether their intersection over their union is above the threshold. The spec keeps a box that is exactly at it. */
function overlaps(a: Box, b: Box, threshold: number): boolean {
  const common = a.sides.map(([from, to], axis): Span => [
    Math.max(from, b.sides[axis][0]),
    Math.min(to, b.sides[axis][1]),
  ]);
  const [least, most] = [-2, 2].map((times) => {
    const margin = times * Math.max(a.doubt, b.doubt);
    const shared = areaOf(common, margin);
    return shared && shared / Math.max(0, areaOf(a.sides, -margin) + areaOf(b.sides, -margin) - shared);
  });
  const answers = [least, most, Math.fround(most)].map((ratio) => ratio > threshold);
  decided(new Set(answers).size === 1, "an overlap");
  return answers[0];
}

export const NonMaxSuppression: Operator = {
  parameters: ["max_output_boxes_per_class"],
  rigid: ["max_output_boxes_per_class", "iou_threshold", "score_threshold"],
  takes: { ranks: [3, 3], position: 1, span: [0, 1] },
  evaluate(call) {
    const [boxes, scores] = call.inputs;
    const [batch, classes, count] = scores.shape;
    demand(scores.shape.length === 3 && sameShape(boxes.shape, [batch, count, 4]), "the boxes don't match the scores");
    const [most, overlap] = [call.number("max_output_boxes_per_class", 0), call.number("iou_threshold", 0)];
    const least = call.number("score_threshold", -Infinity);
    defined(most >= 0 && overlap >= 0 && overlap <= 1, "a limit is out of range");
    defined(isBounded(boxes, 1e18) && isBounded(scores), "a box or a score isn't finite");
    // The text keeps a score that equals the threshold, and the reference drops it.
    decided(
      scores.lo.every((lo, i) => lo > least || scores.hi[i] < least),
      "whether a score passes",
    );
    const all = range(batch * count).map((at) => boxAt(boxes, at, call.flag("center_point_box")));
    const chosen: number[] = [];
    for (let row = 0; row < batch * classes; row++) {
      const [image, own] = [
        Math.floor(row / classes),
        picked(
          scores,
          [count],
          range(count).map((box) => row * count + box),
        ),
      ];
      let left = range(count)
        .filter((box) => own.lo[box] > least)
        .sort((a, b) => own.lo[b] - own.lo[a]);
      for (let taken = 0; taken < most && left.length > 0; taken++) {
        const [best, ...others] = left;
        // Of equal scores the first wins, as in ONNX's tests.
        decided(
          others.every((box) => (box > best ? surelyAtMost : surelyBelow)(own, box, own, best)),
          "the scores' order",
        );
        chosen.push(image, row % classes, best);
        left = others.filter((box) => !overlaps(all[image * count + best], all[image * count + box], overlap));
      }
    }
    return exactly("int64", [chosen.length / 3, 3], chosen);
  },
  draw(draft, scores) {
    const { rng } = draft;
    const [batch, , count] = scores.shape;
    const center_point_box = rng.maybe(0, 1);
    const boxes = draft.operand("float32", [batch, count, 4], center_point_box ? [1, 4] : [0, 4]);
    const one = (dtype: "int64" | "float32", value: number) => draft.given(dtype, [1], [value]);
    return node(
      [
        boxes,
        scores,
        one("int64", rng.pick([1, 2, 3, 100])),
        rng.chance(0.8) ? one("float32", rng.pick([0.1, 0.25, 0.5, 1])) : undefined,
        rng.chance(0.5) ? one("float32", rng.pick([0.1, 0.4])) : undefined,
      ],
      { center_point_box },
    );
  },
};
