import type { Recipe } from "../recipe.js";
import { followed } from "./data-sets.js";
import { settled, type Specimen } from "./reducer.js";

/** What a reducer's proposal for `specimen` comes to, if it is valid. */
export function candidateOf(specimen: Specimen, proposal: Recipe): Specimen | undefined {
  const candidate = settled(followed(specimen, proposal), specimen.deadEnds);
  // A node that loses its envelope may just as well have become invalid.
  return candidate?.unbounded.every((op) => specimen.unbounded.includes(op)) ? candidate : undefined;
}
