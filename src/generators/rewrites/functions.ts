import { hasSubgraphs } from "../../graph/graph.js";
import type { Value } from "../../ops/draft.js";
import { drawCall, inFunction } from "../local-function.js";
import type { Sketch } from "../sketch.js";
import { type Rewrite, Site } from "./rewrite.js";

/** The site's node again, with the nodes up to `depth` steps before it. Some of those get a function of their own. */
function recomputed(b: Sketch, site: Site, depth: number): Value {
  const operands = site.node.inputs.map((name) => {
    if (!name) return undefined;
    const operand = new Site(site.around, name);
    const { producer, value } = operand;
    if (depth === 0 || producer?.outputs.length !== 1 || hasSubgraphs(producer) || value.container) return value;
    const build = (): Value => recomputed(b, operand, depth - 1);
    return b.rng.chance(0.25) ? inFunction(b, drawCall(b), build) : build();
  });
  return site.rebuilt(operands);
}

export const localFunction: Rewrite = {
  preserves: "bits",
  when: "the backend takes local functions",
  apply: (b, site) =>
    hasSubgraphs(site.node) ? undefined : inFunction(b, drawCall(b), () => recomputed(b, site, b.rng.below(3))),
};
