// The sizes from which a fault shows, under the names that compiler engineers have for them.
import type { Node } from "../graph/graph.js";
import { nameText } from "../graph/text.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import { longSidesOf, type Side, sizesFrom } from "../edits/long-sides.js";
import { specimenOf } from "../edits/reducer.js";
import type { Threshold } from "./finding.js";
import type { Investigation } from "./investigation.js";

const UNNAMED = "size";

/** What an axis of an operand is called, if it has a name of its own. */
function sideName({ op, attrs }: Node, position: number, axis: number, rank: number): string | undefined {
  if (/MatMul|Gemm/.test(op)) {
    const names = position === 0 ? (attrs.transA ? "KM" : "MK") : attrs.transB ? "NK" : "KN";
    return rank === 1 ? (position === 0 ? "K" : undefined) : (names[axis - rank + 2] ?? "batch");
  }
  if (!op.includes("Conv") || rank < 3) return undefined;
  if (position === 0) return ["batch", "channels"][axis] ?? "extent";
  return (op.includes("Transpose") ? ["channels", "filters"] : ["filters", "channels"])[axis] ?? "kernel";
}

function nameOf({ dimensions, specimen }: Side): string | undefined {
  const names = dimensions.flatMap(({ name, axis, tensor }) =>
    specimen.graph.nodes.flatMap((node) =>
      node.inputs.includes(name) ? (sideName(node, node.inputs.indexOf(name), axis, tensor.shape.length) ?? []) : [],
    ),
  );
  return names[0];
}

/** The long sides of a shrunk case at whose next smaller valid size it is seen to pass. */
export async function thresholdsOf(investigation: Investigation): Promise<Threshold[]> {
  const specimen = specimenOf(recipeOf(investigation.failure.subject));
  const sides = specimen ? [...longSidesOf(specimen)] : [];
  const thresholds: Threshold[] = [];
  const taken = new Set<string>();
  for (const side of sides.sort((a, b) => a.dimensions.length - b.dimensions.length)) {
    const axes = side.dimensions.map(({ name, axis }) => `axis ${axis} of ${nameText(name)}`);
    if (axes.some((axis) => taken.has(axis))) continue;
    const [passesAt, cut] = side.firstOf(sizesFrom(side.size - 1, -1)) ?? [];
    if (!cut || (await investigation.shown(caseOf(cut)))) continue;
    for (const axis of axes) taken.add(axis);
    thresholds.push({ side: nameOf(side) ?? UNNAMED, failsFrom: side.size, passesAt: passesAt!, axes });
  }
  return thresholds;
}

export const thresholdText = ({ side, failsFrom, passesAt, axes }: Threshold): string =>
  `It fails from ${side} = ${failsFrom} on (${axes.join(" and ")}), and passes with ${passesAt}.`;
