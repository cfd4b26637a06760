// Two graphs are told apart without running either: where their envelopes don't meet, no result is legal for both.
import { allNodes, type Graph, isGraph, type Node, storedBy, subgraphsOf } from "../../graph/graph.js";
import { precisionOf } from "../../ops/allowance.js";
import { storeWidened } from "../../ops/interval/rounding.js";
import { isFloat, TYPES } from "../../tensor/dtype.js";
import { copyOf, type Envelope, envelopeOf, firstDisjoint, holds, meetAt, middleAt } from "../../tensor/envelope.js";
import { InputError } from "../../tensor/input-error.js";
import { sameType, type Scalar, type Tensor, tensorOf, type Tensors } from "../../tensor/tensor.js";
import { sameBytes } from "../compare.js";
import { analyze, readAs } from "../envelopes.js";

/** Folding a normalization into weights adds an epsilon, takes a root, divides and multiplies. */
const FOLDING_ROUNDINGS = 4;

export type Envelopes = ReadonlyMap<string, Envelope>;

const constantsOf = (graph: Graph): Tensor[] => [
  ...[graph, ...allNodes(graph).flatMap(subgraphsOf)].flatMap(({ constants }) => [...constants.values()]),
  ...allNodes(graph).flatMap((node) => storedBy(node) ?? []),
];

function asRounded(tensor: Tensor): Tensor {
  const [bounds, precision] = [copyOf(envelopeOf(tensor)), precisionOf(tensor.dtype)];
  for (let i = 0; i < bounds.lo.length; i++)
    if (Number.isFinite(bounds.lo[i]))
      storeWidened(bounds, i, bounds.lo[i], bounds.hi[i], precision, FOLDING_ROUNDINGS);
  return readAs(tensor, bounds);
}

/** `graph`, where each float constant that isn't one of `given` stands for all that may have been rounded to it. */
function withRoundedConstants(graph: Graph, given: readonly Tensor[]): Graph {
  const constants = new Map(graph.constants);
  const nodes = graph.nodes.flatMap((node): Node[] => {
    const stored = storedBy(node);
    if (stored) return (constants.set(node.outputs[0], stored), []);
    const attrs = Object.entries(node.attrs).map(
      ([name, value]) => [name, isGraph(value) ? withRoundedConstants(value, given) : value] as const,
    );
    return [{ ...node, attrs: Object.fromEntries(attrs) }];
  });
  for (const [name, tensor] of constants)
    if (isFloat(tensor.dtype) && !given.some((other) => sameBytes(other, tensor)))
      constants.set(name, asRounded(tensor));
  return { ...graph, constants, nodes };
}

/** The envelopes of `after`. Those that miss the original's are widened by the rounding of its folded constants. */
export function allowingForFolding(
  [before, after]: readonly [Graph, Graph],
  [legal, own]: readonly [Envelopes, Envelopes],
  inputs: Tensors,
): Envelopes {
  const missing = before.outputs.filter(({ name }) => {
    const [a, b] = [legal.get(name), own.get(name)];
    return a && b && sameType(a, b) && firstDisjoint(a, b) >= 0;
  });
  if (missing.length === 0) return own;
  try {
    const { envelopes } = analyze(withRoundedConstants(after, constantsOf(before)), inputs, { outputsOnly: true });
    return new Map([...own, ...[...envelopes].filter(([name]) => missing.some((port) => port.name === name))]);
  } catch (error) {
    // A constant that decides a shape, such as a scale, has to be taken as it is.
    if (error instanceof InputError) return own;
    throw error;
  }
}

/** A value of the type that lies in the element's interval. */
function legalAt(envelope: Envelope, index: number): Scalar {
  const [middle, { round }] = [middleAt(envelope, index), TYPES[envelope.dtype]];
  if (!round) return middle;
  if (holds(envelope, index, round(Number(middle)))) return middle;
  return [envelope.hi[index], envelope.lo[index], NaN].find((end) => holds(envelope, index, round(end))) ?? middle;
}

/**
 * A tensor that stands for `own` before all that judges tensors: it lies outside `legal` only where the whole of `own`
 * does, and there it holds what the optimized graph computes.
 */
export function standIn(legal: Envelope, own = legal): Tensor {
  const isAlike = sameType(legal, own);
  const values = Array.from(own.lo, (_, i) => legalAt(isAlike && meetAt(legal, own, i) ? legal : own, i));
  return tensorOf(own.dtype, own.shape, values);
}
