import { type Case, type Port, portOf } from "../../graph/graph.js";
import type { Tensors } from "../../tensor/tensor.js";
import { excerpt } from "../excerpt.js";
import type { Probe } from "./probe.js";
import type { Site } from "./proof.js";
import type { Vouched } from "./vouch.js";

/** A fault may need nodes before those that it spoils. */
const MARGINS = [1, 2, 4, 8, 16];

/** The vouched values that the nodes from this level on can be fed with. */
export const valuesBefore = ({ levels }: Probe, { values, unrounded }: Vouched, level: number): Tensors =>
  new Map([...values].filter(([name]) => (levels.fixed.has(name) ? unrounded.has(name) : levels.of(name) < level)));

/** The nodes that compute `outputs` from the given values, as a new model. */
export function excerptFrom({ graph, inputs, levels }: Probe, given: Tensors, outputs: readonly Port[]): Case {
  const nodes = levels.stretchOf(
    outputs.map(({ name }) => name),
    (name) => given.has(name),
  );
  return excerpt(graph, nodes, outputs, (name) => given.get(name) ?? inputs.get(name)!);
}

/** Small models around the site of a fault, the smallest first. Each may or may not have the fault. */
export function* excerptsAround(probe: Probe, vouched: Vouched, { name, stretch, shown }: Site): Generator<Case> {
  const outputs = [portOf(name, probe.outline.types.get(name) ?? shown.get(name)!)];
  yield excerptFrom(probe, shown, outputs);
  const [start] = probe.levels.spanOf(stretch);
  for (const margin of MARGINS) {
    yield excerptFrom(probe, valuesBefore(probe, vouched, start - margin), outputs);
    if (margin >= start) return;
  }
}
