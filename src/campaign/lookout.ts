// What a thread makes of the passes and the code that its cases reach.
import { EDITS } from "../edits/table.js";
import type { Backend } from "../executor/backend.js";
import type { CodeMap } from "../executor/code.js";
import { withPassesKept } from "../executor/pass-lists.js";
import { allNodes, type Case, opsOf } from "../graph/graph.js";
import { OPERATORS } from "../ops/table.js";
import type { BackendOptions } from "../oracles/runner.js";
import { type Sighting, SMALL_NODES, type Traits } from "./atlas.js";
import type { ReadyCase } from "./cases.js";
import { approachOf, type Distances, distancesFrom, nearnessName } from "./nearness.js";
import { packed } from "./packing.js";
import type { Plan } from "./plan.js";
import { Reported } from "./reported.js";

/** The weight of a graph that an optimizer leaves as it is. */
const IDLE_WEIGHT = 0.2;
/** Pairs of edits reach as far as one edit of a neighbour does. */
const NEIGHBOURS_WEIGHT = 0.6;

export interface Reach {
  /** Absent if they weren't logged. */
  readonly passes?: readonly string[];
  readonly points: readonly number[];
}

/** Those of a case's options without which one of these passes wouldn't run. */
export function optionsFor(passes: readonly string[], options: BackendOptions, { greeting }: Backend): BackendOptions {
  const kept = Object.entries(withPassesKept(options, greeting, (pass) => passes.includes(pass)));
  const isNeeded = ([key, value]: (typeof kept)[number]): boolean => {
    const { phases, enables = [], default: usual } = greeting.options[key];
    return value !== usual && (phases !== undefined || enables.some((pass) => passes.includes(pass)));
  };
  return Object.fromEntries(kept.filter(isNeeded));
}

export const weightFor = (passes: Reach["passes"], { optimizes }: Backend): number =>
  optimizes && passes?.length === 0 ? IDLE_WEIGHT : 1;

export class Lookout {
  /** What this thread has reported of small graphs, of any sound case, and for the campaign's coverage. */
  readonly #seen = { small: new Reported(), sound: new Reported(), any: new Reported() };
  readonly #distances: ReadonlyMap<string, Distances>;

  constructor(
    readonly plan: Plan,
    readonly backend: Backend,
    readonly map?: CodeMap,
  ) {
    const changes = (plan.aims ?? []).flatMap(({ name, hunks }) =>
      hunks && map ? [[name, distancesFrom(hunks, map, "head")] as const] : [],
    );
    this.#distances = new Map(changes);
  }

  /** The points that it hasn't reported yet. */
  fresh(position: number, { points }: Reach): number[] {
    const fresh = this.#seen.any.fresh(points, position);
    // Each breakpoint that stays armed costs every later case a trap.
    if (this.map && !this.map.files) this.backend.settle(fresh);
    return fresh;
  }

  /** What a case has reached, the most wanted first. */
  namesOf(subject: Case, reach: Reach): string[] {
    const near = Object.entries(this.#nearOf(subject, reach));
    const ofAims = near.flatMap(([aim, own]) => [
      nearnessName(aim, { distance: own.distance }),
      nearnessName(aim, own),
    ]);
    return [...new Set([...ofAims, ...(reach.passes ?? [])])];
  }

  /** For a case that has passed. Nothing if this thread has seen all that it reached. */
  sighted(position: number, ready: ReadyCase, reach: Reach, isCut = false): Sighting | undefined {
    const { subject, origin, options, runs } = ready;
    const isFresh = origin !== undefined && !origin.passes;
    const isSmall = origin && !subject.equivalent && (isFresh || allNodes(subject.model).length <= SMALL_NODES);
    const names = [...this.namesOf(subject, reach), ...(isSmall ? this.#smallNamesOf(ready, reach) : [])];
    const report = (seen: Reported): Sighting => ({
      position,
      names: seen.fresh(names, position),
      points: seen.fresh(reach.points, position),
    });
    const [met, held] = [report(this.#seen.sound), isSmall && report(this.#seen.small)];
    const found = held || met;
    if (found.names.length + found.points.length === 0 && !isCut) return undefined;
    if (!isSmall) return found;
    const { passes = origin.passes ?? [] } = reach;
    const traits: Traits = {
      group: origin.group,
      passes,
      near: this.#nearOf(subject, reach, origin.near),
      options: optionsFor(passes, options, this.backend),
      config: runs?.[0].config,
      weight: weightFor(reach.passes, this.backend) * (isFresh ? 1 : NEIGHBOURS_WEIGHT),
    };
    const inputs = subject.earlier?.[0] ?? subject.inputs;
    return { ...found, isCut, graph: { ...traits, subject: packed({ model: subject.model, inputs }) } };
  }

  /** Each pattern gets an entry, and one for each pass that it fires. So does each kind of edit that keeps a pass away. */
  #smallNamesOf({ subject, origin }: ReadyCase, reach: Reach): string[] {
    const { group, passes: before, near: parents, edits } = origin!;
    const stopped = before?.filter((pass) => reach.passes && !reach.passes.includes(pass) && edits.length === 1) ?? [];
    const nearer = Object.entries(this.#nearOf(subject, reach, parents)).filter(
      ([aim, { distance }]) => !before || distance < (parents[aim]?.distance ?? Infinity),
    );
    const ranks = subject.model.inputs.map(({ shape }) => shape?.length).join();
    return [
      ...nearer.map(([aim, approach]) =>
        nearnessName(aim, approach, `${opsOf(subject.model).join()} ${ranks}`.slice(0, 200)),
      ),
      ...(before ? [] : [`@${group}`]),
      ...(reach.passes ?? []).flatMap((pass) => (before?.includes(pass) ? [] : `${pass}@${group}`)),
      ...stopped.map((pass) => `${pass} not after ${EDITS[edits[0]].kind}`),
    ];
  }

  /** Where nothing shows whether an aim was hit, a graph is as near as the one that it was made from. */
  #nearOf({ model }: Case, { passes, points }: Reach, inherited: Traits["near"] = {}): Traits["near"] {
    const { passes: logged } = this.backend.greeting;
    const near = (this.plan.aims ?? []).flatMap(({ name, passes: wanted }) => {
      const distances = this.#distances.get(name);
      const isHit =
        wanted?.every((pass) => logged.includes(pass)) && passes
          ? wanted.some((pass) => passes.includes(pass))
          : !wanted && OPERATORS.has(name)
            ? opsOf(model).includes(name)
            : Object.hasOwn(inherited, name);
      const approach = distances ? approachOf(distances, points) : isHit && { distance: 0 };
      return approach ? [[name, approach] as const] : [];
    });
    return Object.fromEntries(near);
  }
}
