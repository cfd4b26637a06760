// Whole cases of a kind that only some compilers have code for. A backend asks for a share of each.
import { caseOf } from "../../oracles/recipe.js";
import type { Rng } from "../../tensor/rng.js";
import { type FedGraph, takesBlocks } from "../graph.js";
import type { Pair } from "../rewrites/draw.js";
import type { CaseSpace } from "../space.js";
import { computedSlices, highRanks, tallRows, vectorRows } from "./extents.js";
import { updates } from "./updates.js";

export const DRAWINGS = { updates, tallRows, highRanks, computedSlices, vectorRows } as const satisfies Record<
  string,
  (rng: Rng, space: CaseSpace) => FedGraph | undefined
>;

export const DRAWING_NAMES = Object.keys(DRAWINGS) as (keyof typeof DRAWINGS)[];

/** Nothing for most cases, and for all where the user has narrowed what is drawn. */
export function requestedCase(rng: Rng, space: CaseSpace): Pair | undefined {
  const { drawings } = space.support;
  if (!drawings || space.ops || !takesBlocks(space)) return undefined;
  let left = rng.unit();
  const name = DRAWING_NAMES.find((own) => (left -= drawings[own] ?? 0) < 0);
  const drawn = name && !(name === "tallRows" && space.size === "small") && DRAWINGS[name](rng, space);
  return drawn ? { recipe: { ...drawn, steps: [] }, subject: caseOf({ ...drawn, steps: [] }) } : undefined;
}
