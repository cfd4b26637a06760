import { isFloat } from "../tensor/dtype.js";
import {
  blank,
  copyOf,
  either,
  type Envelope,
  isBounded,
  picked,
  reshaped,
  retyped,
  setAnything,
} from "../tensor/envelope.js";
import { broadcastsTo, range, type Shape, sizeOf, stridedIndices, stridesOf } from "../tensor/shape.js";
import { allowance, precisionOf } from "./allowance.js";
import { gemmBody } from "./decompositions.js";
import { type Draft, node, type Value } from "./draft.js";
import { multiply, times } from "./interval/arithmetic.js";
import { dot, type Factor, strided } from "./interval/dot.js";
import { commonShape, transposed } from "./interval/layout.js";
import { store } from "./interval/rounding.js";
import { add, sumRows } from "./interval/sum.js";
import { defined, demand, NoResult, type Operator } from "./operator.js";

export function matMul(a: Envelope, b: Envelope): Envelope {
  demand(a.shape.length > 0 && b.shape.length > 0, "it takes no scalars");
  const [m, k] = a.shape.length === 1 ? [1, a.shape[0]] : a.shape.slice(-2);
  const [depth, n] = b.shape.length === 1 ? [b.shape[0], 1] : b.shape.slice(-2);
  demand(k === depth, "the inner dimensions differ");
  const batch = commonShape([a.shape.slice(0, -2), b.shape.slice(0, -2)]);
  const factor = (of: Envelope, count: number, stride: number, step: number): Factor => {
    const own = stridesOf(of.shape);
    const lead = batch.length - Math.max(0, of.shape.length - 2);
    const batchStrides = batch.map((_, axis) => (axis < lead || of.shape[axis - lead] === 1 ? 0 : own[axis - lead]));
    return strided(
      of,
      stridedIndices(batch, batchStrides),
      stridedIndices([count], [stride]),
      stridedIndices([k], [step]),
    );
  };
  const shape = [...batch, ...(a.shape.length > 1 ? [m] : []), ...(b.shape.length > 1 ? [n] : [])];
  return dot(shape, k, factor(a, m, k, 1), factor(b, n, 1, n));
}

/** The shape of a right operand for `x`. */
export function rightShape(draft: Draft, x: Value): Shape {
  const depth = x.shape.at(-1)!;
  if (draft.rng.chance(0.1)) return [depth];
  const batch = draft.rng.chance(0.5) ? [] : x.shape.length > 2 ? draft.narrowed(x.shape.slice(0, -2)) : [draft.dim()];
  return [...batch, depth, draft.has("square") ? depth : draft.dim()];
}

export const MatMul: Operator = {
  takes: { ranks: [1, 5] },
  evaluate: ({ inputs: [a, b] }) => matMul(a, b),
  draw: (draft, x) =>
    draft.rng.chance(0.8)
      ? node([x, draft.operand(x.dtype, rightShape(draft, x))])
      : node([draft.operand(x.dtype, [draft.dim(), x.shape.at(-2) ?? x.shape[0]]), x]),
};

export const Gemm: Operator = {
  body: gemmBody,
  takes: { ranks: [2, 2] },
  evaluate(call) {
    const [a, b] = call.inputs;
    const [alpha, beta, bias] = [call.number("alpha"), call.number("beta"), call.operand("C")];
    const [rank, general] = [a.shape.length, call.signature.since >= 29];
    demand((rank === 2 || general) && b.shape.length === 2, general ? "B must be a matrix" : "it takes matrices");
    if (!isFloat(a.dtype) && !(Number.isInteger(alpha) && Number.isInteger(beta))) {
      throw new NoResult("undefined", "integers scaled by a fraction");
    }
    const product = matMul(
      call.flag("transA") && rank > 1 ? transposed(a, [...range(rank - 2), rank - 1, rank - 2]) : a,
      call.flag("transB") ? transposed(b, [1, 0]) : b,
    );
    const scaled = times(product, alpha);
    if (!bias) return scaled;
    demand(broadcastsTo(bias.shape, scaled.shape), "C doesn't broadcast to the result");
    // Before opset 29, a beta of 0 could still turn an infinite C into NaN. BLAS doesn't read C then.
    if (beta === 0 && general) return scaled;
    const result = add(scaled, times(bias, beta));
    return beta === 0 && !isBounded(bias) ? either(result, scaled) : result;
  },
  draw(draft, x) {
    const { rng } = draft;
    const [transA, transB] = [rng.maybe(0, 1), rng.maybe(0, 1)];
    const [m, k] = transA ? x.shape.toReversed() : x.shape;
    const n = draft.has("square") ? k : draft.dim();
    const bias = rng.chance(0.7) ? draft.operand(x.dtype, draft.narrowed([m, n])) : undefined;
    const scale = (): number | undefined => (isFloat(x.dtype) ? rng.maybe(0.5, 2, -1, 1, 0) : undefined);
    return node([x, draft.operand(x.dtype, transB ? [n, k] : [k, n]), bias], {
      transA,
      transB,
      alpha: scale(),
      beta: scale(),
    });
  },
};

/** One label an axis. The axes of an ellipsis are numbered from the right. */
function labelsOf(term: string, rank: number): string[] {
  demand(/^[a-zA-Z]*(\.\.\.)?[a-zA-Z]*$/.test(term), "the equation is malformed");
  const [before, after] = term.split("...").map((letters) => letters.split(""));
  const hidden = after ? rank - before.length - after.length : 0;
  return [...before, ...range(Math.max(0, hidden)).map((at) => `.${hidden - at}`), ...(after ?? [])];
}

function openWhereNotFinite(x: Envelope): Envelope {
  if (isBounded(x)) return x;
  const out = copyOf(x);
  for (let i = 0; i < out.lo.length; i++) if (!Number.isFinite(x.hi[i] - x.lo[i])) setAnything(out, i);
  return out;
}

export const Einsum: Operator = {
  takes: { ranks: [1, 4] },
  evaluate(call) {
    const { inputs } = call;
    const [left, right] = (call.attribute("equation") as string).replaceAll(" ", "").split("->");
    const terms = left.split(",");
    demand(terms.length === inputs.length, "the equation needs a term an operand");
    const labels = terms.map((term, at) => labelsOf(term, inputs[at].shape.length));
    const sizes = new Map<string, number>();
    labels.forEach((own, at) => {
      demand(own.length === inputs[at].shape.length, "a term doesn't match its operand's rank");
      own.forEach((label, axis) =>
        sizes.set(label, commonShape([[sizes.get(label) ?? 1], [inputs[at].shape[axis]]])[0]),
      );
    });
    const ellipses = labels
      .filter((_, at) => terms[at].includes("..."))
      .map((own) => own.filter((label) => label[0] === ".").length);
    // NumPy lets them differ, and the spec doesn't.
    defined(new Set(ellipses).size <= 1, "its ellipses stand for different numbers of axes");
    const isStretched = (own: readonly string[], at: number): boolean =>
      own.some((label, axis) => label[0] !== "." && inputs[at].shape[axis] !== sizes.get(label));
    // NumPy and some backends broadcast a letter's axis too, but the spec has that only for an ellipsis.
    if (labels.some(isStretched)) throw new NoResult("no-envelope", "a letter with two sizes");
    const letters = labels.flat().filter((label) => label[0] !== ".");
    const once = letters.filter((letter) => letters.indexOf(letter) === letters.lastIndexOf(letter));
    const output = right ?? `...${once.sort().join("")}`;
    const hidden = [...sizes.keys()].filter((label) => label[0] === ".").length;
    const kept = labelsOf(output, output.replace("...", "").length + hidden);
    demand(
      kept.every((label) => sizes.has(label)) && new Set(kept).size === kept.length,
      "the output's labels are wrong",
    );
    const summed = [...sizes.keys()].filter((label) => !kept.includes(label));
    const shapeOf = (group: readonly string[]): Shape => group.map((label) => sizes.get(label)!);
    const indices = (at: number, group: readonly string[]): Int32Array => {
      const { shape } = inputs[at];
      const strides = stridesOf(shape).map((stride, axis) => (shape[axis] === 1 ? 0 : stride));
      const strideOf = (label: string): number =>
        strides.reduce((sum, stride, axis) => sum + (labels[at][axis] === label ? stride : 0), 0);
      return stridedIndices(shapeOf(group), group.map(strideOf));
    };
    // A sum that doesn't involve every operand may be taken first, and its sign then decides that of an infinity.
    const isFactored = summed.some((label) => labels.some((own) => !own.includes(label)));
    const opened = (result: Envelope): Envelope => (isFactored ? openWhereNotFinite(result) : result);
    if (inputs.length === 2) {
      const own = [1, 0].map((other) => kept.filter((label) => !labels[other].includes(label)));
      const shared = kept.filter((label) => !own.flat().includes(label));
      const [a, b] = inputs.map((of, at) =>
        strided(of, indices(at, shared), indices(at, own[at]), indices(at, summed)),
      );
      const order = [...shared, ...own.flat()];
      return transposed(
        opened(dot(shapeOf(order), sizeOf(shapeOf(summed)), a, b)),
        kept.map((label) => order.indexOf(label)),
      );
    }
    const rows = [sizeOf(shapeOf(kept)), sizeOf(shapeOf(summed))];
    const factors = inputs.map((of, at) => picked(retyped(of, of.dtype), rows, indices(at, [...kept, ...summed])));
    return reshaped(opened(sumRows(factors.reduce(multiply))), shapeOf(kept));
  },
  draw(draft, x) {
    const { rng } = draft;
    const own = x.shape.map((_, axis) =>
      axis > 0 && x.shape[axis] === x.shape[0] && rng.chance(0.15) ? "a" : "abcd"[axis],
    );
    const sizeOfLabel = new Map([...own.map((label, axis) => [label, x.shape[axis]] as const), ["k", draft.dim()]]);
    const others = range(rng.pick([0, 1, 1, 1, 2])).map(() => rng.shuffled(rng.subset([...sizeOfLabel.keys()])));
    const kept = rng.shuffled([...new Set([...own, ...others.flat()])].filter(() => rng.chance(0.6)));
    let equation =
      [own, ...others].map((term) => term.join("")).join(",") + (rng.chance(0.85) ? `->${kept.join("")}` : "");
    if (kept.includes("a") && own.lastIndexOf("a") === 0 && rng.chance(0.2)) equation = equation.replaceAll("a", "...");
    return node(
      [
        x,
        ...others.map((term) =>
          draft.operand(
            x.dtype,
            term.map((label) => sizeOfLabel.get(label)!),
          ),
        ),
      ],
      { equation },
    );
  },
};

function determinant(rows: number[][]): number {
  let result = 1;
  for (let column = 0; column < rows.length; column++) {
    let pivot = column;
    for (let row = column; row < rows.length; row++)
      if (Math.abs(rows[row][column]) > Math.abs(rows[pivot][column])) pivot = row;
    [rows[column], rows[pivot]] = [rows[pivot], rows[column]];
    result *= pivot === column ? rows[column][column] : -rows[column][column];
    if (result === 0) return 0;
    for (let row = column + 1; row < rows.length; row++) {
      const factor = rows[row][column] / rows[column][column];
      rows[row] = rows[row].map((value, at) => value - factor * rows[column][at]);
    }
  }
  return result;
}

export const Det: Operator = {
  takes: { ranks: [2, 4] },
  evaluate({ x }) {
    const size = x.shape.at(-1)!;
    demand(x.shape.length >= 2 && size === x.shape.at(-2) && size > 0, "it takes square matrices");
    const out = blank(x.dtype, x.shape.slice(0, -2));
    const precision = precisionOf(x.dtype);
    for (let i = 0; i < out.lo.length; i++) {
      const matrix = (element: (at: number) => number): number[][] =>
        range(size).map((row) => range(size).map((column) => element((i * size + row) * size + column)));
      const middles = matrix((at) => (x.nan?.[at] ? NaN : x.lo[at] / 2 + x.hi[at] / 2));
      // Elimination mixes the rows, so each may be off by a share of the longest.
      const longest = Math.max(...middles.map((row) => Math.hypot(...row)));
      const radius = Math.max(...matrix((at) => x.hi[at] - x.lo[at]).map((row) => Math.hypot(...row)));
      const drift = radius + longest * allowance.determinant.relative * precision.unit;
      const error = (longest + drift) ** size - longest ** size + precision.normal;
      const value = determinant(middles);
      if (longest ** size + error < precision.max) store(out, i, value - error, value + error, precision);
      else setAnything(out, i);
    }
    return out;
  },
  draw(draft, x) {
    const square = x.shape.at(-1) === x.shape.at(-2);
    const size = draft.rng.between(1, 3);
    return node([square ? x : draft.operand(x.dtype, [...x.shape.slice(0, -2), size, size])]);
  },
};
