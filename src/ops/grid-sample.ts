import { type DType, isFloat } from "../tensor/dtype.js";
import { blank, include, isBounded, isExactAt, mayBeNaN, setAnything } from "../tensor/envelope.js";
import { sizeOf, stridesOf } from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import { node } from "./draft.js";
import { roundHalfToEven } from "./interval/curve.js";
import { greatestMagnitude } from "./interval/dot.js";
import { cubicWeight, linearWeight, storeInterpolated, type Tap, tapsAround } from "./interval/interpolate.js";
import { scalar, store } from "./interval/rounding.js";
import { defined, demand, NoResult, type Operator } from "./operator.js";

const PADDINGS = ["zeros", "border", "reflection"] as const;
const MODES = { 16: ["bilinear", "nearest", "bicubic"], 20: ["linear", "nearest", "cubic"] } as const;

function reflected(at: number, least: number, most: number): number {
  const period = 2 * (most - least);
  const phase = period === 0 ? 0 : Math.abs(at - least) % period;
  return least + Math.min(phase, period - phase);
}

/** Whether each step from a grid's coordinate to a position on a side has few enough digits for the grid's type. */
function scalesExactly(coordinate: number, size: number, dtype: DType): boolean {
  const denominator = [1, 2, 4, 8, 16].find((own) => Number.isInteger(coordinate * own)) ?? Infinity;
  return denominator * (Math.abs(coordinate) + 1) * size * precisionOf(dtype).unit <= 1;
}

export const GridSample: Operator = {
  takes: { ranks: [4, 4] },
  evaluate(call) {
    const [x, grid] = call.inputs;
    const sizes = x.shape.slice(2);
    const rank = sizes.length;
    demand(
      rank > 0 && grid.shape.length === rank + 2 && grid.shape.at(-1) === rank && grid.shape[0] === x.shape[0],
      "the grid doesn't match the input",
    );
    defined(sizeOf(sizes) > 0, "sampling nothing");
    if (!isFloat(x.dtype)) throw new NoResult("no-envelope", "sampling integers");
    const mode = MODES[call.signature.since < 20 ? 16 : 20].indexOf(
      call.choice("mode", MODES[call.signature.since < 20 ? 16 : 20]) as "nearest",
    );
    const [padding, margin] = [call.choice("padding_mode", PADDINGS), call.flag("align_corners") ? 0 : 0.5];
    const [strides, points, zero] = [stridesOf(sizes), sizeOf(grid.shape.slice(1, -1)), scalar(x.dtype, 0)];
    const out = blank(x.dtype, [x.shape[0], x.shape[1], ...grid.shape.slice(1, -1)]);
    // Wherever a finite point falls, the weights' magnitudes add up to less than 1.5 an axis.
    const reach = isBounded(x) && isBounded(grid, 1e6) ? 1.5 ** rank * greatestMagnitude(x) : Infinity;
    for (let i = 0; i < out.lo.length; i++) {
      const channel = Math.floor(i / points);
      const point = (Math.floor(channel / x.shape[1]) * points + (i % points)) * rank;
      let taps: Tap[] = [[channel * sizeOf(sizes), 1]];
      let drift = 0;
      for (let axis = 0; axis < rank && drift < 0.25; axis++) {
        const [size, at] = [sizes[axis], point + rank - 1 - axis];
        const source = ((grid.lo[at] + 1) / 2) * (size - 1 + 2 * margin) - margin;
        const exact = isExactAt(grid, at) && scalesExactly(grid.lo[at], size, grid.dtype);
        const doubt = exact
          ? 0
          : size * (grid.hi[at] - grid.lo[at]) + 4 * (Math.abs(source) + size) * precisionOf(grid.dtype).unit;
        // Whether a point outside is moved in before or after its neighbours are chosen is open.
        const unsettled = mode === 2 && padding === "border" && (source < -margin || source > size - 1 + margin);
        drift += mayBeNaN(grid, at) || unsettled || !(Math.abs(source) < 1e6) ? Infinity : doubt;
        if (!(drift < 0.25)) break;
        const tie = padding === "reflection" ? 1e-9 : 0;
        const own: Tap[] =
          mode === 1
            ? [-1, 1].map((side) => [roundHalfToEven(source + side * (doubt + tie)), 1])
            : tapsAround(
                source,
                mode === 2 ? 2 : 1,
                mode === 2 ? (distance) => cubicWeight(distance, -0.75) : linearWeight,
              );
        // A point that is first moved onto the border has that border's neighbours, with no weight.
        const folded = padding === "reflection" ? reflected(source, -margin, size - 1 + margin) : source;
        const clamped = (place: number): number => Math.min(Math.max(place, 0), size - 1);
        const movedIn = clamped(folded);
        if (mode === 0 && padding !== "zeros" && movedIn !== folded) own.push(...tapsAround(movedIn, 1, () => 0));
        const placed = (tap: number): number =>
          padding === "reflection"
            ? reflected(tap, -margin, size - 1 + margin)
            : padding === "border"
              ? clamped(tap)
              : tap >= 0 && tap < size
                ? tap
                : NaN;
        taps = taps.flatMap(([start, weight]) =>
          own.map(([tap, more]): Tap => [start + placed(tap) * strides[axis], weight * more]),
        );
      }
      if (!(drift < 0.25) && reach < Infinity) store(out, i, -reach, reach, precisionOf(x.dtype));
      else if (!(drift < 0.25)) setAnything(out, i);
      else if (mode !== 1)
        storeInterpolated(
          out,
          i,
          x,
          taps.filter(([at]) => at >= 0),
          Math.max(...sizes) * rank,
          4 * drift,
        );
      else {
        [out.lo[i], out.hi[i]] = [Infinity, -Infinity];
        for (const [at] of taps) include(out, i, at >= 0 ? x : zero, at >= 0 ? at : 0);
      }
    }
    return out;
  },
  draw: (draft, x) =>
    isFloat(x.dtype)
      ? node(
          [x, draft.weights(x.dtype, [x.shape[0], draft.rng.between(1, 3), draft.rng.between(1, 3), 2], [-1.3, 1.3])],
          {
            mode: draft.rng.maybe<string>(...MODES[draft.opset < 20 ? 16 : 20]),
            padding_mode: draft.rng.maybe(...PADDINGS),
            align_corners: draft.rng.maybe(0, 1),
          },
        )
      : undefined,
};
