import { type Node, readsOf } from "../../graph/graph.js";
import { nameText } from "../../graph/text.js";
import { sameType, type Tensors, typeText } from "../../tensor/tensor.js";
import { witnessOf, witnessText } from "../compare.js";
import type { Fault } from "../verdict.js";
import { excessOf, typicalOf } from "./distance.js";
import type { Probe } from "./probe.js";
import type { Bound } from "./walk.js";

/** A value, and the stretch of nodes that computed it from other values of the same run. */
export interface Site {
  readonly name: string;
  readonly stretch: readonly Node[];
  /** What the stretch read, and the value itself. */
  readonly shown: Tensors;
}

export function siteOf({ levels }: Probe, shown: Tensors, name: string): Site {
  const stretch = levels.stretchOf([name], (other) => shown.has(other));
  const names = [name, ...stretch.flatMap(readsOf)].filter((other) => shown.has(other));
  return { name, stretch, shown: new Map(names.map((other) => [other, shown.get(other)!])) };
}

/** The value is outside the stretch's envelope. */
export interface Proof extends Site {
  readonly fault: Fault;
  /** How far outside it is, against its typical element. */
  readonly severity: number;
}

export function proofOf(probe: Probe, config: string, shown: Tensors, { name, actual, envelope }: Bound): Proof {
  const witness = sameType(actual, envelope) ? witnessOf(name, actual, envelope) : undefined;
  const wrongType = `${nameText(name)} is ${typeText(actual)}, but must be ${typeText(envelope)}`;
  return {
    ...siteOf(probe, shown, name),
    fault: {
      side: probe.side,
      config,
      verdict: witness ? "wrong-result" : "wrong-type",
      message: witness ? witnessText(witness) : wrongType,
      output: name,
      witness,
    },
    severity: excessOf(actual, envelope) / (typicalOf(actual) || 1),
  };
}
