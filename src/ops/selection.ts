// Operators whose results' shapes depend on their operands' values.
import { type Envelope, exactly, isBounded, isExact, isExactAt, picked, reshaped } from "../tensor/envelope.js";
import { range, sameShape } from "../tensor/shape.js";
import { node } from "./draft.js";
import { divide, multiply, subtract, times } from "./interval/arithmetic.js";
import { rowsOf, selectedAlong } from "./interval/layout.js";
import { maximum, minimum, surelyAtMost, surelyBelow } from "./interval/order.js";
import { scalar } from "./interval/rounding.js";
import { add } from "./interval/sum.js";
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

/** Whether one box overlaps each of some others by more than the threshold. */
function overlapTest(
  boxes: Envelope,
  centered: boolean,
  threshold: number,
): (box: number, others: number[]) => boolean[] {
  const flat = reshaped(boxes, [boxes.lo.length / 4, 4]);
  const [first, second] = [selectedAlong(flat, 1, [0, 1]), selectedAlong(flat, 1, [2, 3])];
  defined(!centered || second.lo.every((size) => size >= 0), "a box has a negative size");
  const starts = centered ? subtract(first, times(second, 0.5)) : minimum(first, second);
  const ends = centered ? add(first, times(second, 0.5)) : maximum(first, second);
  const areasOf = (from: Envelope, to: Envelope): Envelope => {
    const sides = maximum(subtract(to, from), scalar(boxes.dtype, 0));
    return multiply(selectedAlong(sides, 1, [0]), selectedAlong(sides, 1, [1]));
  };
  const areas = areasOf(starts, ends);
  return (box, others) => {
    const pairs = (of: Envelope): [Envelope, Envelope] => {
      const rows = (which: number[]): Envelope => selectedAlong(of, 0, which);
      return [rows([box]), rows(others)];
    };
    const shared = areasOf(maximum(...pairs(starts)), minimum(...pairs(ends)));
    const union = subtract(add(...pairs(areas)), shared);
    const ratios = divide(shared, union);
    return others.map((_, at) => {
      if (shared.hi[at] === 0) return false;
      // The spec keeps a box at the threshold itself, so an exact quotient gets no allowance.
      const quotient = shared.lo[at] / union.lo[at];
      const exact = isExactAt(shared, at) && isExactAt(union, at);
      const [one, other] = exact ? [quotient, Math.fround(quotient)] : [ratios.lo[at], ratios.hi[at]];
      decided(one > threshold === other > threshold, "an overlap");
      return one > threshold;
    });
  };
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
    const overlaps = overlapTest(boxes, call.flag("center_point_box"), overlap);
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
        const hidden = overlaps(
          image * count + best,
          others.map((box) => image * count + box),
        );
        left = others.filter((_, at) => !hidden[at]);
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
