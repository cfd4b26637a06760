// What an index stands for: a drawn case, a fresh small graph, or a neighbour of one in the atlas.
import { loadCases } from "../cases/feed.js";
import { hasMinusOne } from "../edits/minus-one.js";
import { specimenOf } from "../edits/reducer.js";
import { generateCase } from "../generators/case.js";
import { withDataSets } from "../generators/data-sets.js";
import { aimedCase } from "../generators/focus.js";
import { casesFrom } from "../generators/from-model.js";
import { type Neighbour, Neighbourhood } from "../generators/neighbours.js";
import { drawPair, type Pair } from "../generators/rewrites/draw.js";
import { lureAt, luresOf, scoutOf } from "../generators/scouts.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import type { RunName } from "../oracles/verdict.js";
import { Rng } from "../tensor/rng.js";
import type { Choice, Traits } from "./atlas.js";
import { optionsAt, runsAt } from "./conditions.js";
import { type PackedCase, unpacked } from "./packing.js";
import { aimedShareOf, type Plan, positionOf } from "./plan.js";
import { kindAt, scoutsBefore } from "./schedule.js";
import type { Settings } from "./state.js";

/** A rewrite doubles a small case's cost. */
const PAIR_CHANCE = 0.1;
const SAME_CONFIG_CHANCE = 0.7;
/** Other options may keep a neighbour from the change that its entry has reached. */
const SAME_OPTIONS_CHANCE = 0.75;
const SCOUT_EDITS = [0, 0, 1, 2];
/** Of the scouts of a pattern that was written for optional passes, these have them on. */
const OPTIONAL_CHANCE = 0.7;

/** A neighbourhood holds on to the envelopes of its last neighbours, so only the ones last used are kept. */
const KEPT_NEIGHBOURHOODS = 800;

export type Parent = Traits & { readonly subject: PackedCase };

/** A case with all that is drawn for its runs. */
export interface ReadyCase extends Pair {
  readonly options: BackendOptions;
  readonly runs?: readonly RunName[];
  /** For a case that isn't a drawn one: what it was made from, and by which edits. */
  readonly origin?: Pick<Traits, "group" | "near"> & Partial<Traits> & Pick<Neighbour, "edits">;
}

export class Cases {
  readonly #drawn: (index: number) => Pair;
  readonly #neighbourhoods = new Map<number, Neighbourhood | undefined>();
  /** By entry. They are small, and cost most of a neighbourhood. */
  readonly #singles = new Map<number, Uint32Array | undefined>();

  constructor(
    readonly plan: Plan,
    /** The options that the user has set. */
    readonly set?: BackendOptions,
    from?: Settings["from"],
  ) {
    this.#drawn = from
      ? casesFrom(loadCases(from.path, { ...from, seed: plan.seed })[0].subject, plan.seed, plan)
      : (index) => {
          const aimed = plan.aims && aimedCase(plan.seed, index, plan, plan.aims, aimedShareOf(plan, "drawn"));
          return this.#withDataSets(index, aimed ?? generateCase(plan.seed, index, plan));
        };
  }

  /** `parentOf` gives the entry that `choice` names. */
  at(index: number, choice?: Choice, parentOf?: (entry: number) => Parent): ReadyCase {
    const { plan } = this;
    const [options, runs] = [optionsAt(plan, index, this.set), runsAt(plan, index)];
    const rng = new Rng(`${plan.seed}:${index}:guided`);
    const { entry, turn } = typeof choice === "object" ? choice : {};
    const parent = entry === undefined ? undefined : parentOf!(entry);
    const small =
      (turn !== undefined && this.#neighbour(entry!, turn, parent!, rng)) ||
      (choice && this.#scout(index, rng, parent?.group));
    if (!small) return { ...this.#drawn(index), options, runs };
    const { specimen, ...origin } = small;
    // A rewrite may compute with a side of -1, which no exporter that writes one does.
    const pair =
      rng.chance(PAIR_CHANCE) && !hasMinusOne(specimen.graph)
        ? drawPair(rng, specimen.graph, specimen.inputs, plan)
        : { recipe: recipeOf(caseOf(specimen)), subject: caseOf(specimen) };
    const isAimed = origin.passes !== undefined && plan.change !== undefined;
    const config = rng.chance(SAME_CONFIG_CHANCE) ? origin.config : undefined;
    return {
      ...(specimen.earlier?.length ? pair : this.#withDataSets(index, pair)),
      options: { ...(isAimed && rng.chance(SAME_OPTIONS_CHANCE) ? {} : options), ...origin.options, ...this.set },
      runs: runs && config !== undefined ? runs.with(0, { side: "model", config }) : runs,
      origin,
    };
  }

  #withDataSets(index: number, pair: Pair): Pair {
    return withDataSets(new Rng(`${this.plan.seed}:${index}:data`), pair, this.plan);
  }

  /** `again` is the group of an entry whose pattern or operator is wanted. */
  #scout(index: number, rng: Rng, again?: string): (Neighbour & NonNullable<ReadyCase["origin"]>) | undefined {
    const [{ plan }, position] = [this, positionOf(this.plan, index)];
    const aims = plan.aims?.filter(({ lures }) => lures.length > 0) ?? [];
    const aim = aims.length > 0 && rng.chance(aimedShareOf(plan)) ? rng.pick(aims) : undefined;
    const due =
      kindAt(plan, position) === "scout"
        ? lureAt(plan, `${plan.seed}:${plan.shard.number}`, scoutsBefore(plan, position))
        : luresOf(plan)
            .flat()
            .find(({ name }) => name === again);
    const [lures, edits] = [aim?.lures ?? (due && [due]), rng.pick(SCOUT_EDITS)];
    const scout = scoutOf(rng, plan, lures, edits) ?? scoutOf(rng, plan, undefined, edits);
    if (!scout) return undefined;
    const { name: group } = scout.lure;
    const near = aim?.lures.some(({ name }) => name === group) ? { [aim.name]: { distance: 0 } } : {};
    return { ...scout, group, near, options: rng.chance(OPTIONAL_CHANCE) ? plan.patternOptions?.[group] : undefined };
  }

  #neighbour(entry: number, turn: number, { subject, ...traits }: Parent, rng: Rng): (Neighbour & Traits) | undefined {
    const kept = this.#neighbourhoods;
    const centre = kept.has(entry) ? undefined : specimenOf(recipeOf(unpacked(subject)));
    const around = centre
      ? new Neighbourhood(centre, this.plan, `${this.plan.seed}:${entry}`, this.#singles.get(entry))
      : kept.get(entry);
    kept.delete(entry);
    if (kept.set(entry, around).size > KEPT_NEIGHBOURHOODS) kept.delete(kept.keys().next().value!);
    const neighbour = around?.at(turn, rng);
    this.#singles.set(entry, around?.singles);
    return neighbour && { ...traits, ...neighbour };
  }
}
