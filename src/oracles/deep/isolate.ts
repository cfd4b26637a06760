import { type Case, portOf } from "../../graph/graph.js";
import type { Tensors } from "../../tensor/tensor.js";
import { excerpt } from "../excerpt.js";
import type { Inquiry } from "./inquiry.js";
import type { Site } from "./proof.js";

/** A fault may need nodes before those that it spoils. */
const MARGINS = [1, 2, 4, 8, 16];

/** Small models around the site of a fault, the smallest first. Each is a new model, which may or may not have the fault. */
export function* excerptsAround({ probe, vouched }: Inquiry, { name: output, stretch, shown }: Site): Generator<Case> {
  const { graph, inputs, levels } = probe;
  const port = portOf(output, probe.outline.types.get(output) ?? shown.get(output)!);
  const from = (given: Tensors): Case =>
    excerpt(
      graph,
      levels.stretchOf([output], (name) => given.has(name)),
      [port],
      (name) => given.get(name) ?? inputs.get(name)!,
    );
  yield from(shown);
  const start = Math.min(
    ...stretch.flatMap(({ outputs }) => outputs.map((name) => levels.of(name))).filter((level) => level >= 0),
  );
  for (const margin of MARGINS) {
    const isBefore = (name: string): boolean =>
      levels.fixed.has(name) ? vouched.unrounded.has(name) : levels.of(name) < start - margin;
    yield from(new Map([...vouched.values].filter(([name]) => isBefore(name))));
    if (margin >= start) return;
  }
}
