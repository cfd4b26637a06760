// Judges the values that one run showed. Each is bounded from the nearest values before it that the same run showed,
// so an envelope spans only the stretch of nodes between them.
import { type Node, readsOf } from "../../graph/graph.js";
import { storeWidened } from "../../ops/interval/rounding.js";
import { type GapKind, NoResult } from "../../ops/operator.js";
import { TYPES } from "../../tensor/dtype.js";
import { copyOf, type Envelope, isExact } from "../../tensor/envelope.js";
import { InputError } from "../../tensor/input-error.js";
import { sameType, type Tensor, type Tensors } from "../../tensor/tensor.js";
import { tightShare } from "../../tensor/tightness.js";
import { isInside } from "../compare.js";
import { evaluateNode, storedEnvelope } from "../envelopes.js";
import { MOSTLY } from "../verdict.js";
import type { Probe } from "./probe.js";

/** A value that the run showed, with the envelope that it must lie in. */
export interface Bound {
  readonly kind: "inside" | "outside";
  readonly node: Node;
  readonly name: string;
  readonly actual: Tensor;
  readonly envelope: Envelope;
}

/** A node that can't be bounded. `invalid` ones don't take the operands that the backend gave them. */
export interface Unbound {
  readonly kind: GapKind | "invalid";
  readonly node: Node;
  readonly reason: string;
}

export const isBound = (step: Bound | Unbound): step is Bound => "envelope" in step;

export const isTight = ({ envelope }: Bound): boolean => tightShare(envelope) >= MOSTLY;

export function boundOf(node: Node, name: string, actual: Tensor, envelope: Envelope): Bound {
  const kind = sameType(actual, envelope) && isInside(actual, envelope) ? "inside" : "outside";
  return { kind, node, name, actual, envelope };
}

/** A kernel may read a result before it is rounded, although the output shows it rounded. */
function beforeRounding(stored: Envelope): Envelope {
  const { precision } = TYPES[stored.dtype];
  if (!precision) return stored;
  const loose = copyOf(stored);
  const underflow = 2 * precision.unit * precision.normal;
  for (let i = 0; i < loose.lo.length; i++) {
    const [lo, hi] = [stored.lo[i], stored.hi[i]];
    if (lo > hi) continue;
    storeWidened(loose, i, Math.min(lo, precision.max), Math.max(hi, -precision.max), precision, 2, underflow);
  }
  return loose;
}

function* bounds(
  { graph, inputs, levels, runner }: Probe,
  shown: Tensors,
  targets: readonly string[],
  mayBeUnrounded: (name: string) => boolean,
): Generator<Bound | Unbound> {
  const nodes = levels.stretchOf(targets, (name) => shown.has(name));
  const wanted = new Set(targets);
  const lastReaders = new Map(nodes.flatMap((node) => readsOf(node).map((name) => [name, node] as const)));
  const computed = new Map<string, Envelope>();
  for (const node of nodes) {
    const operands = new Map<string, Envelope>();
    for (const name of readsOf(node)) {
      const tensor = shown.get(name) ?? graph.constants.get(name) ?? inputs.get(name);
      const envelope = tensor ? storedEnvelope(tensor) : computed.get(name);
      if (envelope) operands.set(name, tensor && mayBeUnrounded(name) ? beforeRounding(envelope) : envelope);
      if (lastReaders.get(name) === node) computed.delete(name);
    }
    if (!readsOf(node).every((name) => operands.has(name))) continue;
    let results: Envelope[];
    try {
      results = evaluateNode(node, graph.opset, (name) => operands.get(name), {
        remember: false,
        profile: runner.profile,
      });
    } catch (error) {
      if (!(error instanceof NoResult || error instanceof InputError)) throw error;
      yield { kind: error instanceof NoResult ? error.kind : "invalid", node, reason: error.message };
      continue;
    }
    for (const [at, envelope] of results.entries()) {
      const name = node.outputs[at];
      const actual = shown.get(name);
      if (!actual && lastReaders.has(name)) computed.set(name, envelope);
      if (!actual || !wanted.has(name)) continue;
      yield boundOf(node, name, actual, envelope);
    }
  }
}

/**
 * Bounds `targets`, which are among the `shown` values of one run. `unrounded` holds the values that are known to
 * involve no rounding, and gains those that the walk finds.
 */
export function* walk(
  probe: Probe,
  shown: Tensors,
  targets: readonly string[],
  unrounded = new Set<string>(),
): Generator<Bound | Unbound> {
  const rounds = (name: string): boolean => {
    const tensor = shown.get(name);
    return tensor !== undefined && TYPES[tensor.dtype].precision !== undefined && !unrounded.has(name);
  };
  const isPlain = (name: string): boolean => {
    const producer = probe.levels.producerOf(name);
    return !producer || producer.op === "Constant" || (shown.has(name) && !rounds(name));
  };
  // Exact operands are quicker and tighter, so the others are tried only before an alarm.
  for (const step of bounds(probe, shown, targets, () => false)) {
    if (isBound(step) && readsOf(step.node).every(isPlain) && isExact(step.envelope)) unrounded.add(step.name);
    if (step.kind === "outside") yield* bounds(probe, shown, [step.name], rounds);
    else yield step;
  }
}
