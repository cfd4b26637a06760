// Matrix products of envelopes. Each operand is split into middles and radii, so that the bounds come from a few plain
// products of doubles. Vectors are gathered a panel at a time, so a convolution never holds all of its windows.
import { indexArray, plane } from "../../tensor/arrays.js";
import { isFloat, TYPES } from "../../tensor/dtype.js";
import {
  anything,
  blank,
  type Envelope,
  isExact,
  type OpenEnvelope,
  setAnything,
  exactly,
  setInteger,
  setNaN,
} from "../../tensor/envelope.js";
import { type Shape, sizeOf } from "../../tensor/shape.js";
import { charge } from "../../tensor/work.js";
import { endsAt, IntegerSum } from "./integer.js";
import { FloatSum } from "./sum.js";

/** One side of a product: `count` vectors in each batch, made of the elements of `of`. */
export interface Factor {
  readonly of: Envelope;
  readonly count: number;
  /** Writes the indices of a vector's elements, and -1 for a zero that isn't stored. */
  locate(batch: number, vector: number, into: Int32Array): void;
}

/** Element k of a vector lies at `batches[batch] + vectors[vector] + terms[k]`. */
export const strided = (of: Envelope, batches: Int32Array, vectors: Int32Array, terms: Int32Array): Factor => ({
  of,
  count: vectors.length,
  locate(batch, vector, into) {
    const start = batches[batch] + vectors[vector];
    for (let k = 0; k < terms.length; k++) into[k] = start + terms[k];
  },
});

/** Two panels should stay in a core's cache. */
const PANEL_ELEMENTS = 2 ** 17;
const PANEL_VECTORS = 258;
const PRODUCTS_PER_UNIT = 4;
const BIGINT_UNITS = 50;

/** Some vectors of a factor, one after another. */
class Panel {
  readonly capacity: number;
  readonly middle: Float64Array;
  readonly magnitude: Float64Array;
  /** Absent when the factor is exact. */
  readonly radius?: Float64Array;
  /** The magnitude plus the radius. */
  readonly reach: Float64Array;
  readonly indices: Int32Array;
  batch = -1;
  first = 0;
  count = 0;

  constructor(
    readonly factor: Factor,
    length: number,
  ) {
    this.capacity = Math.min(factor.count, PANEL_VECTORS, Math.ceil(PANEL_ELEMENTS / length));
    const size = this.capacity * length;
    this.middle = plane(size);
    this.magnitude = plane(size);
    this.radius = isExact(factor.of) ? undefined : plane(size);
    this.reach = this.radius ? plane(size) : this.magnitude;
    this.indices = indexArray(length);
  }

  load(batch: number, first: number): void {
    if (batch === this.batch && first === this.first) return;
    const { factor, middle, magnitude, radius, reach, indices } = this;
    const { lo, hi, nan } = factor.of;
    this.batch = batch;
    this.first = first;
    this.count = Math.min(this.capacity, factor.count - first);
    for (let vector = 0, at = 0; vector < this.count; vector++) {
      factor.locate(batch, first + vector, indices);
      for (let k = 0; k < indices.length; k++, at++) {
        const i = indices[k];
        const low = i < 0 ? 0 : lo[i];
        if (!radius) {
          magnitude[at] = Math.abs((middle[at] = low));
          continue;
        }
        const high = i < 0 ? 0 : hi[i];
        middle[at] = nan && i >= 0 && nan[i] !== 0 ? NaN : low / 2 + high / 2;
        reach[at] = (magnitude[at] = Math.abs(middle[at])) + (radius[at] = high / 2 - low / 2);
      }
    }
  }
}

/** The dot product of each of `m` vectors with each of `n`. They go three by three, which fills the registers. */
function multiply(out: Float64Array, a: Float64Array, m: number, b: Float64Array, n: number, length: number): void {
  for (let i0 = 0; i0 < m; i0 += 3) {
    // At an edge, the last vector is taken again.
    const i1 = Math.min(i0 + 1, m - 1);
    const i2 = Math.min(i0 + 2, m - 1);
    for (let j0 = 0; j0 < n; j0 += 3) {
      const j1 = Math.min(j0 + 1, n - 1);
      const j2 = Math.min(j0 + 2, n - 1);
      // prettier-ignore
      const a0 = i0 * length, a1 = i1 * length, a2 = i2 * length, b0 = j0 * length, b1 = j1 * length, b2 = j2 * length;
      // prettier-ignore
      let s00 = 0, s01 = 0, s02 = 0, s10 = 0, s11 = 0, s12 = 0, s20 = 0, s21 = 0, s22 = 0;
      // prettier-ignore
      for (let k = 0; k < length; k++) {
        const y0 = b[(b0 + k) | 0], y1 = b[(b1 + k) | 0], y2 = b[(b2 + k) | 0];
        const x0 = a[(a0 + k) | 0]; s00 += x0 * y0; s01 += x0 * y1; s02 += x0 * y2;
        const x1 = a[(a1 + k) | 0]; s10 += x1 * y0; s11 += x1 * y1; s12 += x1 * y2;
        const x2 = a[(a2 + k) | 0]; s20 += x2 * y0; s21 += x2 * y1; s22 += x2 * y2;
      }
      // prettier-ignore
      {
        out[i0 * n + j0] = s00; out[i0 * n + j1] = s01; out[i0 * n + j2] = s02;
        out[i1 * n + j0] = s10; out[i1 * n + j1] = s11; out[i1 * n + j2] = s12;
        out[i2 * n + j0] = s20; out[i2 * n + j1] = s21; out[i2 * n + j2] = s22;
      }
    }
  }
}

/** Stores one result from the sum of its terms' middles, of their radii, and of their greatest magnitudes. */
type Settle = (index: number, total: number, radius: number, mass: number) => void;

function isWhole(x: Envelope): boolean {
  for (let i = 0; i < x.lo.length; i++) if (!Number.isInteger(x.lo[i])) return false;
  return isExact(x);
}

/** Calls `visit` with the two elements of each term of one result, until it returns true. */
type Terms = (index: number, visit: (left: number, right: number) => boolean | void) => void;

function termsOf(a: Factor, b: Factor, length: number): Terms {
  const [left, right] = [indexArray(length), indexArray(length)];
  return (index, visit) => {
    const row = Math.floor(index / b.count);
    a.locate(Math.floor(row / a.count), row % a.count, left);
    b.locate(Math.floor(row / a.count), index % b.count, right);
    for (let k = 0; k < length; k++) if (left[k] >= 0 && right[k] >= 0 && visit(left[k], right[k])) return;
  };
}

const isNeverFiniteAt = ({ lo, hi }: Envelope, index: number): boolean =>
  lo[index] === Infinity || hi[index] === -Infinity;

/** 1 or -1, NaN for an element that must be NaN, and 0 for one that may be zero. */
const signAt = ({ lo, hi }: Envelope, index: number): number =>
  lo[index] > hi[index] ? NaN : lo[index] > 0 ? 1 : hi[index] < 0 ? -1 : 0;

/** Kernels may skip zeros and padding, so a result is open unless an infinity or a NaN meets something else. */
function settleUnbounded(out: OpenEnvelope, a: Envelope, b: Envelope, terms: Terms): (index: number) => void {
  let poisoned: boolean | undefined;
  return (index) => {
    setAnything(out, index);
    poisoned ??= [a, b].some((x) => x.lo.some((_, i) => isNeverFiniteAt(x, i)));
    if (!poisoned) return;
    terms(index, (i, j) => {
      if (!(isNeverFiniteAt(a, i) || isNeverFiniteAt(b, j)) || signAt(a, i) === 0 || signAt(b, j) === 0) return false;
      const product = signAt(a, i) * signAt(b, j) * Infinity;
      if (Number.isNaN(product)) setNaN(out, index);
      else out.lo[index] = out.hi[index] = product;
      return true;
    });
  };
}

/** In a shorter sum, counting the zeros gains too little. */
const LONG_SUM = 1024;

/** The most terms of any vector that may round. A zero doesn't, and behind a Relu or in padding most terms are zeros. */
function termCount(factor: Factor, batches: number, length: number): number {
  if (length < LONG_SUM) return length;
  const [{ lo, hi }, indices] = [factor.of, indexArray(length)];
  let most = 1;
  for (let at = 0; at < batches * factor.count && most < length; at++) {
    factor.locate(Math.floor(at / factor.count), at % factor.count, indices);
    let count = 0;
    for (const i of indices) if (i >= 0 && (lo[i] !== 0 || hi[i] !== 0)) count++;
    most = Math.max(most, count);
  }
  return most;
}

function settleFloats(out: OpenEnvelope, a: Factor, b: Factor, length: number): Settle {
  // The products' roundings add up to at most two of the reach.
  const batches = out.lo.length / (a.count * b.count);
  const sum = new FloatSum(out, Math.min(termCount(a, batches, length), termCount(b, batches, length)) + 1);
  const whole = isWhole(a.of) && isWhole(b.of);
  const unbounded = settleUnbounded(out, a.of, b.of, termsOf(a, b, length));
  return (index, total, radius, mass) => {
    if (!(mass < Infinity)) return unbounded(index);
    sum.lo = total - radius;
    sum.hi = total + radius;
    sum.mass = mass;
    sum.whole = whole;
    sum.store(index);
    sum.clear();
  };
}

/** Up to here, doubles hold every sum of products of halves. */
const EXACT_MASS = 2 ** 50;

/** Each element's low `bits`, as a signed number. */
function lowBitsOf({ shape, lo, rest }: Envelope, bits: number): Envelope {
  const lowOf = (value: number, i: number): number => (((value | 0) + (rest?.[i] ?? 0)) << (32 - bits)) >> (32 - bits);
  return exactly("int64", shape, lo.map(lowOf));
}

/**
 * A large sum in doubles is right but for its low bits, and a second product, of the operands' low bits, gives those.
 * That leaves BigInt for the few sums that come too close to overflowing to tell.
 */
function settleIntegers(out: OpenEnvelope, a: Factor, b: Factor, length: number): Settle {
  const [least, most] = TYPES[out.dtype].range;
  const [sum, terms] = [new IntegerSum(out), termsOf(a, b, length)];
  const bits = Math.floor((Math.log2(EXACT_MASS / length) + 2) / 2);
  const lowFactor = (factor: Factor): Factor => ({ ...factor, of: lowBitsOf(factor.of, bits) });
  let low: Envelope | undefined;
  return (index, total, radius, mass) => {
    const [lo, hi] = [total - radius, total + radius];
    const error = mass <= EXACT_MASS ? 0 : (length + 2) * 2 ** -53 * mass;
    // How far the positive or the negative terms alone go past the type's range.
    const excess = Math.max((mass + hi) / 2 - most, least < 0 ? least - (lo - mass) / 2 : -Infinity);
    if (excess > 2 * error) return setAnything(out, index);
    if (error === 0) {
      out.lo[index] = Math.max(Math.ceil(lo), least) + 0;
      out.hi[index] = Math.floor(hi) + 0;
    } else if (radius === 0 && excess < -2 * error && error < 2 ** (bits - 1)) {
      low ??= dot(out.shape, length, lowFactor(a), lowFactor(b));
      setInteger(out, index, BigInt(total) + BigInt.asIntN(bits, BigInt(low.lo[index]) - BigInt(total)));
    } else {
      charge(length * BIGINT_UNITS);
      terms(index, (i, j) => sum.addAnyOf(endsAt(a.of, i).flatMap((x) => endsAt(b.of, j).map((y) => x * y))));
      sum.store(index);
      sum.clear();
    }
  };
}

export function greatestMagnitude({ lo, hi }: Envelope): number {
  let greatest = 0;
  for (let i = 0; i < lo.length; i++) {
    if (hi[i] > greatest) greatest = hi[i];
    if (-lo[i] > greatest) greatest = -lo[i];
  }
  return greatest;
}

const isAllOpen = ({ lo, hi }: Envelope): boolean =>
  lo.length > 0 && lo.every((least, i) => least < hi[i] && hi[i] - least === Infinity);

/** The dot products of vectors of `length` terms, in the order of batch, vector of `a`, and vector of `b`. */
export function dot(shape: Shape, length: number, a: Factor, b: Factor): Envelope {
  const { dtype } = a.of;
  // Deep in a model that is the rule, and there is no need to multiply it all out.
  if (isAllOpen(a.of) || isAllOpen(b.of)) return anything(dtype, shape);
  charge((sizeOf(shape) * length) / PRODUCTS_PER_UNIT + (sizeOf(shape) / Math.min(a.count, b.count) || 0) * length);
  const out = blank(dtype, shape);
  const [rows, columns] = [new Panel(a, length), new Panel(b, length)];
  const settle = (isFloat(dtype) ? settleFloats : settleIntegers)(out, a, b, length);
  // Integers need their mass only to tell whether they overflow.
  const weighs =
    isFloat(dtype) ||
    length * greatestMagnitude(a.of) * greatestMagnitude(b.of) > Math.min(TYPES[dtype].range[1], EXACT_MASS);
  const tile = (): Float64Array => plane(rows.capacity * columns.capacity);
  const [totals, masses, rowRadii, columnRadii] = [tile(), tile(), tile(), tile()];
  for (let batch = 0; batch * a.count * b.count < out.lo.length; batch++) {
    for (let column = 0; column < b.count; column += columns.capacity) {
      columns.load(batch, column);
      for (let row = 0; row < a.count; row += rows.capacity) {
        rows.load(batch, row);
        const [m, n] = [rows.count, columns.count];
        multiply(totals, rows.middle, m, columns.middle, n, length);
        if (weighs) multiply(masses, rows.magnitude, m, columns.magnitude, n, length);
        if (rows.radius) multiply(rowRadii, rows.radius, m, columns.reach, n, length);
        if (columns.radius) multiply(columnRadii, rows.magnitude, m, columns.radius, n, length);
        for (let i = 0, at = 0; i < m; i++) {
          const start = (batch * a.count + row + i) * b.count + column;
          for (let j = 0; j < n; j++, at++) {
            const radius = rowRadii[at] + columnRadii[at];
            settle(start + j, totals[at], radius, masses[at] + radius);
          }
        }
      }
    }
  }
  return out;
}
