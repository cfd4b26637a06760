// What `--focus`, `--exclude` and a change make of a plan, and the graphs that its atlas begins with.
import type { Backend } from "../executor/backend.js";
import { listedPasses } from "../executor/pass-lists.js";
import { caseAround, type Lure } from "../generators/focus.js";
import { patternsByOperator } from "../generators/scouts.js";
import { type Case, opsOf } from "../graph/graph.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { MOST_ENTRIES, type Traits } from "./atlas.js";
import { type Hunk, namesOfChange } from "./change.js";
import { fires, graphsFiring } from "./firing.js";
import { weightFor } from "./lookout.js";
import { type Named, namesOf, passesAmong, resolved, switchesFor } from "./names.js";
import { type Approach, approachOf, distancesFrom, functionAt, SAME_FILE } from "./nearness.js";
import { unpacked } from "./packing.js";
import { patternOptionsOf, redirected } from "./pass-draws.js";
import type { Aim, Plan } from "./plan.js";
import { isTest } from "./sources.js";
import { type Charted, surveyOf, type Terms } from "./survey.js";

/** Of the cases that are drawn around a graph which is known to hit, these begin with that very graph. */
const REPEATS = 0.6;
/** A second graph of the same operators comes after so many of other operators. */
const SAME_OPERATORS = 4;
/** A change of more hunks is aimed at function by function, or else file by file. */
const MOST_AIMS = 48;
/** The optional passes that a change needs are drawn for this share of the cases, as the usual pipeline needs its own. */
const CHANGED_PASSES_SHARE = 0.6;

export interface Start {
  readonly subject: Case;
  readonly traits: Traits;
}

/** An aim with the graphs that come nearest to it. */
interface Found {
  readonly aim: Aim;
  readonly graphs: readonly (readonly [Charted, Approach])[];
}

/** The nearest. Of those that are as near, one for each way goes first, and then one for each set of operators. */
function foundFor(aim: Omit<Aim, "lures" | "repeats">, all: Found["graphs"]): Found {
  const seen = new Map<string, number>();
  const rankOf = (...key: unknown[]): number =>
    seen.set(String(key), (seen.get(String(key)) ?? 0) + 1).get(String(key))!;
  const ranked = all
    .map((own) => ({ own, model: unpacked(own[0].subject).model, isIdle: Number(own[0].passes.length === 0) }))
    .sort((a, b) => a.isIdle - b.isIdle || a.model.nodes.length - b.model.nodes.length)
    .map(({ own, model }) => {
      const { distance, way } = own[1];
      return { own, distance, rank: rankOf(distance, way) + SAME_OPERATORS * rankOf(distance, way, opsOf(model)) };
    })
    .sort((a, b) => a.distance - b.distance || a.rank - b.rank);
  const graphs = ranked.slice(0, MOST_ENTRIES.forAim / 2).map(({ own }) => own);
  const lures = graphs.filter(([, { distance }]) => distance === ranked[0].distance).map(([{ lure }]) => lure);
  return { aim: { ...aim, lures, repeats: REPEATS }, graphs };
}

class Aiming {
  #charted?: Promise<Charted[]>;
  #patternsWith?: (op: string) => Lure[];

  constructor(
    readonly head: Backend,
    readonly terms: Terms,
    /** Its survey stands in for the head's, as it stays the same from one pull request to the next. */
    readonly baseline?: Backend,
  ) {}

  get charted(): Promise<Charted[]> {
    return (this.#charted ??= surveyOf(this.baseline ?? this.head, this.terms));
  }

  /** Gives the reason if it can't be reached. */
  async at(named: Named): Promise<Found | string> {
    const [{ head, terms }, { kind, name }] = [this, named];
    if (kind !== "pass") {
      const aim = { name, lures: [{ kind, name } satisfies Lure], repeats: 0 };
      if (!caseAround(new Rng("focus"), aim, terms.space))
        return `no graph with ${name} can be built for ${head.request.backend}, of these nodes, operators and types`;
      const patterns = kind === "operator" ? (this.#patternsWith ??= patternsByOperator(terms.space))(name) : [];
      // The operator by itself keeps half of the draws.
      const lures = patterns.flatMap((own) => [...aim.lures, own]);
      return { aim: lures.length > 0 ? { ...aim, lures } : aim, graphs: [] };
    }
    const passes = passesAmong([named], head.greeting);
    const graphs = await graphsFiring(head, passes, await this.charted, terms);
    if (graphs.length > 0)
      return foundFor(
        { name, passes },
        graphs.map((own) => [own, { distance: 0 }]),
      );
    return `${name} fired on none of the graphs that were tried. Give --focus the operators that it matches, or --corpus a model`;
  }

  /** One aim for each hunk whose lines the head knows. */
  async atLines(hunks: readonly Hunk[]): Promise<Found[]> {
    const [own, theirs] = await Promise.all([this.head.code(), this.baseline?.code()]);
    const grouped = (keyOf: (hunk: Hunk) => string): Hunk[][] =>
      [...new Set(hunks.map(keyOf))].map((key) => hunks.filter((hunk) => keyOf(hunk) === key));
    const groupings = [
      hunks.map((hunk) => [hunk]),
      grouped((hunk) => `${hunk.file} ${functionAt(own!, hunk, "head")}`),
    ];
    const charted = hunks.length > 0 ? await this.charted : [];
    return (groupings.find(({ length }) => length <= MOST_AIMS) ?? grouped(({ file }) => file)).map((group) => {
      const [map, side] = this.baseline ? [theirs, "base" as const] : [own, "head" as const];
      const distances = map ? distancesFrom(group, map, side) : undefined;
      const graphs = charted.flatMap((each) => {
        const approach = distances && approachOf(distances, each.points);
        return approach ? [[each, approach] as const] : [];
      });
      return foundFor({ name: `${group[0].file}:${group[0].head[0]}`, hunks: group }, graphs);
    });
  }

  /** Of the drawn configurations, those in which one of the aims can be hit. */
  async configsFor(found: readonly Found[], configs: Plan["configs"]): Promise<Plan["configs"]> {
    if (!configs || configs.weights.length < 2 || found.some(({ aim }) => !aim.passes)) return configs;
    const weights: typeof configs.weights = [];
    for (const entry of configs.weights)
      for (const { aim, graphs } of found) {
        const [[{ subject, options }]] = graphs;
        if (!weights.includes(entry) && (await fires(unpacked(subject), this.head, aim.passes!, options, entry[0])))
          weights.push(entry);
      }
    return weights.length > 0 ? { ...configs, weights } : configs;
  }

  /** Goes on with the names that can be reached. */
  async reachable(all: readonly Named[], flag: string, isRequired: boolean): Promise<Found[]> {
    const results: (Found | string)[] = [];
    for (const named of all) results.push(await this.at(named));
    const [found, reasons] = [
      results.filter((own) => typeof own !== "string"),
      results.filter((own) => typeof own === "string"),
    ];
    if (isRequired && found.length === 0 && reasons.length > 0) throw new InputError(`${flag}: ${reasons.join(". ")}`);
    for (const reason of reasons) this.terms.note(`${flag}: ${reason}. The campaign goes on without it.`);
    return found;
  }
}

function startsOf(found: readonly Found[], head: Backend): Start[] {
  const nearness = new Map<Charted, Traits["near"]>();
  for (const { aim, graphs } of found)
    for (const [charted, approach] of graphs) nearness.set(charted, { ...nearness.get(charted), [aim.name]: approach });
  return [...nearness].map(([{ subject, lure, passes, options }, near]) => ({
    subject: unpacked(subject),
    traits: { group: lure.name, passes, options, near, weight: weightFor(passes, head) },
  }));
}

export interface Aimed {
  readonly plan: Plan;
  /** The passes that the backend is to switch off. */
  readonly disable?: readonly string[];
  readonly starts: readonly Start[];
}

/** `given` has the user's own words in `focus` and `exclude`. Builds that can give lines are open with coverage. */
export async function aimed(
  given: Plan,
  { head, baseline }: { head: Backend; baseline?: Backend },
  terms: Omit<Terms, "space">,
): Promise<Aimed> {
  const { greeting } = head;
  const [focus, exclude] = [resolved("--focus", given.focus, head), resolved("--exclude", given.exclude, head)];
  const [focused, excluded] = [focus, exclude].map((all) => passesAmong(all, greeting));
  const isExcluded = (named: Named): boolean => exclude.some(({ name }) => name === named.name);
  const clash = focus.find(isExcluded)?.name ?? focused.find((pass) => excluded.includes(pass));
  if (clash !== undefined) throw new InputError(`${clash} is given to both --focus and --exclude`);
  const disable = switchesFor(excluded, head);
  const namesIn = (all: readonly Named[]): string[] | undefined =>
    all.length > 0 ? [...new Set(all.map(({ name }) => name))] : undefined;
  const plan: Plan = {
    ...given,
    focus: namesIn(focus),
    exclude: namesIn(exclude),
    support: { ...given.support, excluded: namesIn(exclude.filter(({ kind }) => kind !== "pass")) },
  };
  const aiming = new Aiming(head, { ...terms, space: plan }, baseline);
  const inFocus = await aiming.reachable(focus, "--focus", true);

  const hunks = (given.change ?? []).filter(({ file }) => !isTest(file));
  const files = hunks.length > 0 ? ((await head.code())?.files ?? []) : [];
  const hasLines = ({ file }: Hunk): boolean => files.some(({ path }) => path === file);
  const candidates = namesOf(greeting).filter((own) => /^(pass|operator)$/.test(own.kind) && !isExcluded(own));
  const namedBy = (some: readonly Hunk[]): Named[] => {
    const names = namesOfChange(
      some,
      candidates.map(({ name }) => name),
    );
    return candidates.filter((own) => names.includes(own.name) && !focus.some(({ name }) => name === own.name));
  };
  const changed = [
    ...(await aiming.atLines(hunks.filter(hasLines))),
    ...(await aiming.reachable(namedBy(hunks.filter((hunk) => !hasLines(hunk))), "--changed", false)),
  ];
  const needed = changed.flatMap(({ graphs }) =>
    graphs.flatMap(([{ options }, { distance }]) => (distance < SAME_FILE ? listedPasses(options, greeting) : [])),
  );
  const forChange = { wanted: [...needed, ...passesAmong(namedBy(hunks), greeting)], share: CHANGED_PASSES_SHARE };
  const draws = redirected(redirected(plan.draws, forChange, head), { wanted: focused, share: 1, excluded }, head);
  const found = [...inFocus, ...changed];
  return {
    plan: {
      ...plan,
      draws,
      patternOptions: head.request.configs ? undefined : patternOptionsOf(head, excluded),
      aims: found.length > 0 ? found.map(({ aim }) => aim) : undefined,
      configs: inFocus.length > 0 ? await aiming.configsFor(found, plan.configs) : plan.configs,
    },
    disable: disable.length > 0 ? disable : undefined,
    starts: startsOf(found, head),
  };
}
