// A node's envelope under a profile. The operator's own rule is run in the type that the backend really computes in.
import { operandAt } from "../graph/signature.js";
import { type DType, isFloat, TYPES } from "../tensor/dtype.js";
import { blank, copyOf, type Envelope, magnitudeAt, mayBeNaN, setAnything } from "../tensor/envelope.js";
import { sameShape } from "../tensor/shape.js";
import { precisionOf } from "./allowance.js";
import { loosened } from "./interval/leeway.js";
import { roundedOrNot } from "./interval/rounding.js";
import { massAt, reachOf } from "./interval/sum.js";
import type { Call, Operator } from "./operator.js";
import type { Profile } from "./profile.js";

/**
 * The operators that a profile's accumulator serves, unless it names others.
 * Those with a `stash_type` have their own, and the spec has them round before they scale and shift.
 */
const SUMMING = new Set([
  "MatMul",
  "Gemm",
  "Einsum",
  "Conv",
  "ConvTranspose",
  "Sum",
  "Mean",
  "CumSum",
  "Softmax",
  "LogSoftmax",
  ...["Sum", "Mean", "SumSquare", "L1", "L2", "LogSum", "LogSumExp"].map((name) => `Reduce${name}`),
  ...["Average", "Lp"].flatMap((name) => [`${name}Pool`, `Global${name}Pool`]),
  ...["Instance", "Lp"].map((name) => `${name}Normalization`),
]);

/** The type in which the backend keeps values of `dtype`. */
const heldAs = (dtype: DType, { narrowed }: Profile): DType => narrowed?.[dtype] ?? dtype;

/** The float type in which `op` computes on values of `dtype`. */
function computedIn(dtype: DType, op: string, profile: Profile): DType {
  const { accumulator, accumulating } = profile;
  const held = heldAs(dtype, profile);
  const accumulates = accumulator && (accumulating?.includes(op) ?? SUMMING.has(op));
  return accumulates && TYPES[accumulator].bits > TYPES[held].bits ? accumulator : held;
}

/** `x` after the backend has put it in a narrower type. An integer that doesn't fit may wrap or saturate. */
function held(x: Envelope, dtype: DType): Envelope {
  if (dtype === x.dtype) return x;
  if (isFloat(dtype)) return roundedOrNot(x, dtype);
  const [least, most] = TYPES[dtype].range;
  const out = copyOf(x);
  for (let i = 0; i < out.lo.length; i++) if (x.lo[i] < least || x.hi[i] > most) setAnything(out, i);
  return out;
}

/** `x`, or `x` brought into the finite range of the narrower float type that it is kept in. */
function clampedOrNot(x: Envelope, profile: Profile): Envelope {
  const dtype = heldAs(x.dtype, profile);
  if (!profile.clampsNarrowed || dtype === x.dtype || !isFloat(dtype)) return x;
  const [out, { max }] = [copyOf(x), precisionOf(dtype)];
  for (let i = 0; i < out.lo.length; i++)
    if (x.lo[i] <= x.hi[i]) [out.lo[i], out.hi[i]] = [Math.min(x.lo[i], max), Math.max(x.hi[i], -max)];
  return out;
}

/** A value that the backend keeps or hands on, without computing it. */
export const asKept = (x: Envelope, profile?: Profile): Envelope =>
  profile?.narrowed && !x.container ? held(clampedOrNot(x, profile), heldAs(x.dtype, profile)) : x;

/** An unsigned integer that doesn't fit its narrower signed type is negative there, and a Cast shows that. */
function signedOrNot(x: Envelope, dtype: DType): Envelope {
  if (dtype === x.dtype || isFloat(dtype)) return x;
  const [least, most] = TYPES[dtype].range;
  return { ...x, lo: x.lo.map((lo, i) => (x.hi[i] > most ? Math.min(lo, least) : lo)) };
}

/** A result of a wide accumulator, stored in `dtype`. As a sum that may merge with others, it counts few roundings. */
function accumulated(wide: Envelope, dtype: DType): Envelope {
  const { mass, terms: wideTerms = 0 } = wide;
  if (!mass || precisionOf(wide.dtype).unit >= precisionOf(dtype).unit) return held(wide, dtype);
  const { unit } = precisionOf(dtype);
  const terms = Math.ceil((wideTerms * precisionOf(wide.dtype).unit) / unit);
  // Rounding the count up must not claim more than the bounds allow for.
  const paid = terms > 1 ? loosened(wide, (i) => unit * reachOf(mass[i], magnitudeAt(wide, i))) : wide;
  return { ...held(paid, dtype), terms };
}

function approximated(x: Envelope, { relative = 0, absolute = 0 }): Envelope {
  const finite = (bound: number): number => (Number.isFinite(bound) ? Math.abs(bound) : 0);
  return loosened(x, (i) => absolute + relative * Math.max(finite(x.lo[i]), finite(x.hi[i])));
}

/**
 * By the side of the output tile: how much larger than the greatest weight times the greatest input the terms of one
 * output can add up to, along one axis. It follows from the usual points 0, ±1, ±2 and ±1/2.
 */
const WINOGRAD_GROWTH = { 2: 8, 4: 48, 6: 68 };

/** The greatest magnitude in each plane of a tensor of rank 4. */
function planePeaks(x: Envelope): Float64Array {
  const peaks = new Float64Array(x.shape[0] * x.shape[1]);
  for (let i = 0, size = x.shape[2] * x.shape[3]; i < x.lo.length; i++) {
    const at = Math.floor(i / size);
    peaks[at] = Math.max(peaks[at], mayBeNaN(x, i) ? Infinity : magnitudeAt(x, i));
  }
  return peaks;
}

/** Winograd's transforms mix the elements of a tile, so an output's error scales with more than its own terms. */
function byWinograd(call: Call, result: Envelope, tile: 2 | 4 | 6): Envelope {
  const [x, weights] = call.inputs;
  const dense = ["strides", "dilations"].every((name) => call.numbers(name)?.every((step) => step === 1) ?? true);
  if (!dense || !sameShape(weights.shape.slice(2), [3, 3])) return result;
  const [[filters, channels], groups] = [weights.shape, call.number("group", 1)];
  const [inputPeaks, weightPeaks] = [planePeaks(x), planePeaks(weights)];
  // The sum over the channels, and the three transforms along two axes each.
  const roundings = channels + 4 * (tile + 2) + 8;
  const errors = new Float64Array(x.shape[0] * filters).map((_, at) => {
    const [first, filter] = [Math.floor(at / (filters / groups)) * channels, at % filters];
    let mass = 0;
    for (let c = 0; c < channels; c++) mass += inputPeaks[first + c] * weightPeaks[filter * channels + c];
    return roundings * precisionOf(result.dtype).unit * WINOGRAD_GROWTH[tile] ** 2 * mass;
  });
  return loosened(result, (i) => errors[Math.floor(i / (result.shape[2] * result.shape[3]))]);
}

/**
 * Regrouped, a product's terms are made of its operands' own terms, and its error scales with all of those.
 * Each partial product is a tensor, and so is rounded to the `stored` type however wide the accumulator is.
 */
function regrouped(operator: Operator, call: Call, result: Envelope, stored: DType): Envelope {
  if (!call.inputs.some((x) => x?.mass)) return result;
  const masses = call.inputs.map((x) => {
    const mass = x?.lo.map((_, i) => (mayBeNaN(x, i) ? Infinity : massAt(x, i)));
    return x && { ...blank("float64", x.shape), lo: mass, hi: mass };
  });
  const [whole] = resultsOf(operator, call.with(masses, {}));
  const [{ unit }, { unit: storedUnit, max }] = [precisionOf(result.dtype), precisionOf(stored)];
  const terms = call.inputs.reduce((sum, x) => sum + ((x?.terms ?? 0) * storedUnit) / unit, result.terms ?? 1);
  const mass = result.lo.map((_, i) => (mayBeNaN(whole, i) || massAt(whole, i) > max ? Infinity : massAt(whole, i)));
  return { ...loosened(result, (i) => terms * unit * mass[i]), mass, terms };
}

/** Most profiles leave most nodes to their operator's own rule. */
function concerns({ node: { op }, inputs }: Call, profile: Profile): boolean {
  if (profile.narrowed || profile.winograd || profile.regroupsProducts || profile.approximate?.[op]) return true;
  return inputs.some((x) => x && isFloat(x.dtype) && computedIn(x.dtype, op, profile) !== x.dtype);
}

function resultsOf(operator: Operator, call: Call): Envelope[] {
  const results = operator.evaluate(call);
  return Array.isArray(results) ? results : [results];
}

/** The results of `operator`, as a backend with this profile may compute them. */
export function evaluateProfiled(operator: Operator, call: Call, declared: Profile): Envelope[] {
  const { node, signature, inputs } = call;
  const profile = declared.accumulating?.includes(`!${node.op}`) ? { ...declared, accumulator: undefined } : declared;
  if (!concerns(call, profile)) return resultsOf(operator, call.with(inputs, profile));
  const operands = inputs.map((x, at) => {
    if (!x || operator.parameters?.includes(operandAt(signature.inputs, at)!.name)) return x;
    const stored = asKept(x, profile);
    const read = node.op.startsWith("Cast") ? signedOrNot(stored, heldAs(x.dtype, profile)) : stored;
    const dtype = isFloat(x.dtype) ? computedIn(x.dtype, node.op, profile) : x.dtype;
    return dtype === x.dtype ? read : { ...read, dtype };
  });
  return resultsOf(operator, call.with(operands, profile)).map((result, at) => {
    const { variable } = operandAt(signature.outputs, at)!;
    const like = inputs.findIndex(
      (x, place) => x && variable && operandAt(signature.inputs, place)!.variable === variable,
    );
    // A result may take an operand's type though the spec doesn't tie them, as a dequantized value takes its scale's.
    const mayBeNarrowed =
      like < 0 && inputs.some((x) => x && heldAs(x.dtype, profile) === result.dtype && x.dtype !== result.dtype);
    const { dtype } = inputs[like] ?? (mayBeNarrowed ? resultsOf(operator, call)[at] : result);
    if (!isFloat(dtype)) return held(result, heldAs(dtype, profile));
    if (profile.winograd && node.op.endsWith("Conv")) result = byWinograd(call, result, profile.winograd);
    if (profile.regroupsProducts && (node.op === "MatMul" || node.op === "Gemm"))
      result = regrouped(operator, call, result, heldAs(dtype, profile));
    const error = profile.approximate?.[node.op];
    const stored = accumulated(error ? approximated(result, error) : result, heldAs(dtype, profile));
    return clampedOrNot(stored.dtype === dtype ? stored : { ...stored, dtype }, profile);
  });
}
