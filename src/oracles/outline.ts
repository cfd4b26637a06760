// The types and shapes of a graph's values, at a small part of the cost of bounding them. Small values are evaluated,
// as shapes and indices are computed from them. A large one, and all that depends on it, is hollow: only its type is kept.
import { resultTypes } from "../graph/element-types.js";
import { allNodes, type Graph, hasBranches, hasSubgraphs, type Node, readsOf, subgraphsOf } from "../graph/graph.js";
import { signatureOf } from "../graph/signature.js";
import { nodeLabel } from "../graph/text.js";
import { Call, InvalidNode, NoResult } from "../ops/operator.js";
import { isFloat } from "../tensor/dtype.js";
import { anything, type Envelope, envelopeFrom, isExact } from "../tensor/envelope.js";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";
import { checkedSize, sizeOf, TooLarge, withElementLimit } from "../tensor/shape.js";
import type { Tensor, Tensors, TensorType } from "../tensor/tensor.js";
import { evaluateNode, type Gap, storedEnvelope } from "./envelopes.js";
import { shapeRuleOf } from "./outline-rules.js";

const ELEMENTS = {
  /** A larger value is hollow. */
  small: 2 ** 12,
  /** A hollow operand is read as unbounded up to here, and past it as zeros, which take no memory. */
  unbounded: 2 ** 16,
  /** An operator without a shape rule is evaluated up to here. */
  evaluated: 2 ** 22,
};

const READS_ONLY_SHAPES = /^(Shape|Size)$/;
const COPIES_NOTHING = /^(Reshape|Flatten|Squeeze|Unsqueeze)$/;
/** Zeros in place of their operand would give a wrong shape. */
const SHAPED_BY_DATA = /^(NonZero|Compress|Unique|NonMaxSuppression)$/;

type Value = Envelope | TensorType;
type Lookup = (name: string) => Value | undefined;

/** These keep their items, whose shapes are all that counts. */
const hollowContainers = new WeakSet<Value>();

const isHollow = (value?: Value): boolean => value !== undefined && (!("lo" in value) || hollowContainers.has(value));

function hollow(value: Value): Value {
  if (!value.container) return { dtype: value.dtype, shape: value.shape };
  hollowContainers.add(value);
  return value;
}

const stored = (tensor: Tensor): Value =>
  tensor.data.length > ELEMENTS.small ? hollow(tensor) : storedEnvelope(tensor);

/** Unwritten pages take no memory, but they do count against a limit on it. So all stand-ins share theirs. */
let sharedZeros = new WeakRef(new Float64Array(0));

function zerosOf(size: number): Float64Array {
  const kept = sharedZeros.deref();
  if (kept && kept.length >= size) return kept.subarray(0, size);
  const zeros = new Float64Array(size);
  sharedZeros = new WeakRef(zeros);
  return zeros;
}

/** An envelope of its type. That of a hollow value is unbounded, or past so many elements zero. */
export function standIn(value: Value, unbounded = ELEMENTS.unbounded): Envelope {
  if ("lo" in value) return value;
  const [{ dtype, shape }, size] = [value, sizeOf(value.shape)];
  if (size <= unbounded) return anything(dtype, shape);
  const zeros = zerosOf(size);
  return envelopeFrom(dtype, shape, zeros, zeros);
}

function byRule(node: Node, opset: number, lookup: Lookup): (Value | undefined)[] | undefined {
  const [rule, signature] = [shapeRuleOf(node), signatureOf(node.op, opset)];
  // Before opset 7, broadcasting had other rules.
  if (!rule || !signature || opset < 7) return undefined;
  const operands = node.inputs.map((name) => (name ? lookup(name) : undefined));
  const dtypes = resultTypes(
    node,
    signature,
    operands.map((operand) => operand?.dtype),
  );
  if (node.outputs.some((name, at) => name && !dtypes[at])) return undefined;
  const standIns = operands.map((operand) => operand && standIn(operand, ELEMENTS.small));
  const call = new Call(node, signature, standIns as Envelope[]);
  return dtypes.map((dtype, position) => {
    const shape = rule(call, position);
    checkedSize(shape);
    return dtype && { dtype, shape };
  });
}

function evaluated(node: Node, opset: number, lookup: Lookup, limit: number): Envelope[] | undefined {
  const operands = new Map(readsOf(node).map((name) => [name, standIn(lookup(name)!)]));
  try {
    return withElementLimit(limit, () => evaluateNode(node, opset, (name) => operands.get(name), { remember: false }));
  } catch (error) {
    if (error instanceof TooLarge) return undefined;
    throw error;
  }
}

interface Walk {
  readonly gaps: Gap[];
  /** Whether the branches that aren't taken are looked into as well. */
  readonly allBranches?: boolean;
}

function resultsOf(node: Node, opset: number, lookup: Lookup, walk: Walk): readonly (Value | undefined)[] {
  const reads = readsOf(node).map(lookup);
  if (reads.includes(undefined)) return [];
  if (node.op === "If") {
    const condition = standIn(reads[0]!);
    const branch = isExact(condition)
      ? (node.attrs[condition.lo[0] ? "then_branch" : "else_branch"] as Graph)
      : undefined;
    for (const other of walk.allBranches ? subgraphsOf(node) : [])
      if (other !== branch) valuesOf(other, new Map(), walk, lookup);
    if (!branch) return [];
    const values = valuesOf(branch, new Map(), walk, lookup);
    return branch.outputs.map(({ name }) => values.get(name));
  }
  const readsHollow = reads.some(isHollow) && !READS_ONLY_SHAPES.test(node.op);
  if (readsHollow && (hasSubgraphs(node) || SHAPED_BY_DATA.test(node.op))) return [];
  return (
    (readsHollow ? undefined : evaluated(node, opset, lookup, ELEMENTS.small)) ??
    byRule(node, opset, lookup) ??
    evaluated(node, opset, lookup, COPIES_NOTHING.test(node.op) ? LIMITS.elements : ELEMENTS.evaluated)?.map(
      (result) => (readsHollow || sizeOf(result.shape) > ELEMENTS.small ? hollow(result) : result),
    ) ??
    []
  );
}

function valuesOf(graph: Graph, inputs: Tensors, walk: Walk, outer?: Lookup): Map<string, Value> {
  const values = new Map([...graph.constants].map(([name, tensor]) => [name, stored(tensor)]));
  for (const { name } of graph.inputs) if (inputs.has(name)) values.set(name, stored(inputs.get(name)!));
  const lookup: Lookup = (name) => values.get(name) ?? outer?.(name);
  for (const node of graph.nodes) {
    try {
      resultsOf(node, graph.opset, lookup, walk).forEach(
        (result, at) => result && values.set(node.outputs[at], result),
      );
    } catch (error) {
      if (!(error instanceof NoResult))
        throw error instanceof InputError ? new InvalidNode(`${nodeLabel(node)}: ${error.message}`) : error;
      // The integers that stand in for hollow ones may be no valid indices or divisors.
      const isGuess = readsOf(node)
        .map(lookup)
        .some((value) => isHollow(value) && !isFloat(value!.dtype));
      walk.gaps.push({
        node,
        kind: isGuess && error.kind === "undefined" ? "undecidable" : error.kind,
        reason: error.message,
      });
    }
  }
  return values;
}

export interface Outline {
  /** A value whose shape can't be told cheaply has none. */
  readonly types: ReadonlyMap<string, TensorType>;
  /** The same, with an envelope for each small value. */
  readonly values: ReadonlyMap<string, Value>;
  /** Those that were met. Bounding the graph may meet more. */
  readonly gaps: readonly Gap[];
}

const outlines = new WeakMap<Tensors, WeakMap<Graph, Outline>>();

/** Throws an InputError when it finds the graph invalid on these inputs. */
export function outline(graph: Graph, inputs: Tensors): Outline {
  const known = outlines.get(inputs) ?? new WeakMap<Graph, Outline>();
  if (!known.has(graph)) {
    const gaps: Gap[] = [];
    const tensors = [...valuesOf(graph, inputs, { gaps })].filter(([, { container }]) => !container);
    const types = new Map(tensors.map(([name, value]) => [name, hollow(value)]));
    outlines.set(inputs, known.set(graph, { types, values: new Map(tensors), gaps }));
  }
  return known.get(graph)!;
}

/** Whether a branch that isn't taken doesn't fit its operands' shapes. A backend that infers those may reject it. */
export function hasInvalidBranch(graph: Graph, inputs: Tensors): boolean {
  try {
    if (allNodes(graph).some(hasBranches)) valuesOf(graph, inputs, { gaps: [], allBranches: true });
    return false;
  } catch (error) {
    if (error instanceof InvalidNode) return true;
    throw error;
  }
}
