// A scout is a fresh small graph: one pattern, operator or rewrite, and nothing else.
import { specimenOf } from "../edits/reducer.js";
import { opsOf } from "../graph/graph.js";
import { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { bareGraphOf, isBlock, type Lure, redrawn } from "./focus.js";
import { takesBlocks } from "./graph.js";
import { drawnOpsOf } from "./grow.js";
import { type Neighbour, Neighbourhood } from "./neighbours.js";
import { PATTERNS } from "./patterns/table.js";
import { REWRITES } from "./rewrites/table.js";
import type { CaseSpace } from "./space.js";

const DRAWS = { lures: 12, each: 6, ofOne: 3 };

export interface Scout extends Neighbour {
  readonly lure: Required<Lure>;
}

const luresBySpace = new WeakMap<CaseSpace, readonly (readonly Lure[])[]>();

/** All that a scout may be built around, in lists that are equally likely. Patterns are written for passes, so they have most. */
export function luresOf(space: CaseSpace): readonly (readonly Lure[])[] {
  if (luresBySpace.has(space)) return luresBySpace.get(space)!;
  const { support, ops } = space;
  const of = (kind: Lure["kind"], names: Iterable<string>): Lure[] => [...names].map((name) => ({ kind, name }));
  const patterns = of("pattern", PATTERNS.keys()).filter((lure) => takesBlocks(space) || !isBlock(lure));
  const requested = patterns.filter(({ name }) => support.patterns?.includes(name));
  const usual = patterns.filter(({ name }) => !PATTERNS.get(name)!.onRequest);
  const operators = of("operator", ops ?? drawnOpsOf(support));
  const own = requested.length > 0 ? [requested, requested, requested] : [usual, usual];
  const lists = [usual, ...own, operators, operators];
  return luresBySpace.set(space, [...lists, of("rewrite", REWRITES.keys())]).get(space)!;
}

/** For each operator, the small patterns that mostly have it. A compiler's rules for an operator are about those. */
export function patternsByOperator(space: CaseSpace): (op: string) => Lure[] {
  const patterns = [...new Set(luresOf(space).flat())].filter((lure) => lure.kind === "pattern" && !isBlock(lure));
  const samples = patterns.map((lure) => {
    const rng = new Rng(`operators of ${lure.name}`);
    const drawn = range(DRAWS.ofOne).flatMap(() => bareGraphOf(redrawn(rng, lure), space) ?? []);
    return drawn.map(({ graph }) => opsOf(graph));
  });
  return (op) =>
    patterns.filter((_, at) => 2 * samples[at].filter((ops) => ops.includes(op)).length > samples[at].length);
}

/** The lists take turns, and each is gone through in an order of the seed's, so that no lure waits long for its scout. */
export function lureAt(space: CaseSpace, seed: string, turn: number): Lure {
  const lists = luresOf(space);
  const [at, round] = [turn % lists.length, Math.floor(turn / lists.length)];
  return new Rng(`${seed}:lures:${at}`).shuffled(lists[at])[round % lists[at].length];
}

/** One of `lures` anew, or of any, after so many edits. */
export function scoutOf(
  rng: Rng,
  space: CaseSpace,
  lures: readonly Lure[] | undefined,
  edits: number,
): Scout | undefined {
  for (let tries = 0; tries < (lures?.length === 1 ? DRAWS.ofOne : DRAWS.lures); tries++) {
    const model = rng.pick(lures ?? rng.pick(luresOf(space)));
    for (let draws = 0; draws < DRAWS.each; draws++) {
      const lure = redrawn(rng, draws < DRAWS.each / 2 ? model : { kind: model.kind, name: model.name });
      // The graph that a rewrite is made in would otherwise be a whole case's.
      const bare = bareGraphOf(lure, lure.kind === "rewrite" ? { ...space, nodes: Math.min(2, space.nodes) } : space);
      const specimen = bare && specimenOf({ ...bare, steps: [] });
      if (!specimen) continue;
      const around = new Neighbourhood(specimen, space, "");
      return { ...around.embedded(around.after(edits, rng), rng), lure };
    }
  }
  return undefined;
}
