// Where the condition of an If or a Loop comes from, which decides whether an optimizer can know it.
import type { Rng } from "../tensor/rng.js";
import { tensorOf } from "../tensor/tensor.js";
import { Additions } from "./additions.js";
import type { Specimen } from "./reducer.js";
import type { Variation } from "./variation.js";

export const CONDITIONS = ["stored", "fed", "folded", "measured"] as const;

/** Adds a condition that has the given truth. A measured one compares a side of an input with a number. */
export function conditionOf(
  { graph, inputs }: Specimen,
  more: Additions,
  source: (typeof CONDITIONS)[number],
  truth: boolean,
  rng: Rng,
  shape = rng.pick([[], [], [1]]),
): string {
  if (source === "stored" || source === "fed") return more[source](tensorOf("bool", shape, [Number(truth)]));
  const measured = rng.pick(graph.inputs.filter(({ name }) => inputs.get(name)!.shape.length > 0))?.name;
  if (source === "folded" || !measured) return more.op("Not", [more.stored(tensorOf("bool", shape, [Number(!truth)]))]);
  const sides = inputs.get(measured)!.shape;
  const [axis, number] = [rng.below(sides.length), (value: number) => more.stored(tensorOf("int64", shape, [value]))];
  const side = more.op("Gather", [more.op("Shape", [measured]), number(axis)]);
  return more.op("Equal", [side, number(sides[axis] + Number(!truth))]);
}

const CONDITION_AT: Readonly<Record<string, number>> = { If: 0, Loop: 1 };

export const otherConditions: Variation = (specimen) =>
  specimen.graph.nodes.flatMap((node, position) => {
    const at = CONDITION_AT[node.op];
    const old = specimen.envelopes.get(node.inputs[at]);
    return (old ? CONDITIONS : []).map((source) => ({ rng }: { rng: Rng }) => {
      const more = new Additions(specimen);
      const condition = conditionOf(specimen, more, source, old!.lo[0] > 0, rng, [...old!.shape]);
      return [more.before(position, 1, { ...node, inputs: node.inputs.with(at, condition) })];
    });
  });
