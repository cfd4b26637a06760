// Which of a guided campaign's cases are drawn, and whose neighbours the others are. It goes in rounds, and a round
// rests only on cases that were counted before the round ahead of it began. So workers change nothing, and seldom wait.
import { Rng } from "../tensor/rng.js";
import type { AtlasState, Choice, Lead } from "./atlas.js";
import { nearnessIn } from "./nearness.js";
import { type Aim, aimedShareOf, indexAt, type Plan } from "./plan.js";

const FIRST_ROUND = 16;
const ROUND = { least: 32, most: 2048, share: 1 / 8 };
/** The rest are neighbours. A drawn case costs as much as five of those. */
const SHARES = {
  unaimed: { drawn: 0.125, scout: 0.25 },
  aimed: { drawn: 0.06, scout: 0.1 },
  /** A program's cost hardly grows with its nodes, so a drawn one is worth more. */
  lifted: { drawn: 0.6, scout: 0.15 },
};
/** Cutting a case down takes about ten compilations. An aimed campaign seldom spends them on anything but its aims. */
const CASES_PER_CUT = { usually: 32, besideAims: 256 };
/** A larger graph has more neighbours, and each costs more. An aim needs few nodes, as it is one place in the code. */
const FEW_NODES = { anywhere: 5, forAim: 2 };
/** After this many neighbours, an entry's weight has halved. */
const HALF_LIFE = 100;
/** The entries that come nearest to an aim get this many times the share of the next nearest. */
const NEARER = 4;

/** This share of the neighbours is dealt out among the passes, and the rest among all entries. */
const PASSES_SHARE = 0.65;
/** One draw of a pattern shows one of its many spellings. So an entry's pattern is now and then drawn anew. */
const ANEW_CHANCE = 0.12;

const bySize = (nodes: number, aim?: string): number =>
  aim === undefined ? Math.min(1, FEW_NODES.anywhere / nodes) : Math.min(1, FEW_NODES.forAim / nodes) ** 1.5;

/** An aim that has shown a regression leaves most of its share to the others. */
const shareAfter = (suspects = 0): number => Math.max(0.15, 1 / (1 + suspects));

type Entries = AtlasState["entries"];

export interface Order {
  readonly choice?: Choice;
  /** To be cut down beside this case. */
  readonly lead?: Lead;
}

const sharesOf = ({ aims, support }: Plan): (typeof SHARES)["aimed"] =>
  SHARES[aims ? "aimed" : support.isLifted ? "lifted" : "unaimed"];

/** How many scouts would come before this position. They are evenly spaced. */
export const scoutsBefore = (plan: Plan, position: number): number => Math.floor(position * sharesOf(plan).scout);

/** The first cases are drawn, so that even the shortest campaign has some. */
export function kindAt(plan: Plan, position: number): "drawn" | "scout" | "neighbour" {
  if (position < FIRST_ROUND || plan.size === "large") return "drawn";
  if (scoutsBefore(plan, position + 1) > scoutsBefore(plan, position)) return "scout";
  const { drawn, scout } = sharesOf(plan);
  return new Rng(`${plan.seed}:${indexAt(plan, position)}:kind`).chance(drawn / (1 - scout)) ? "drawn" : "neighbour";
}

type Weights = readonly (readonly [entry: number, weight: number])[];
type Lottery = (rng: Rng) => number | undefined;

function scaled(weights: Weights, sum: number): Weights {
  const factor = sum / weights.reduce((total, [, weight]) => total + weight, 0);
  return weights.map(([entry, weight]) => [entry, weight * factor]);
}

/** Draws the numbers of entries by their weights. */
function lottery(weights: Weights): Lottery {
  let total = 0;
  const ends = weights.map(([, weight]) => (total += weight));
  return (rng) => {
    const ticket = rng.unit() * total;
    return weights[ends.findIndex((end) => end > ticket)]?.[0];
  };
}

/** Passes of small graphs get equal shares, so the few entries that fire a rare one get many neighbours. */
function dealtAmongPasses(entries: Entries, weights: Weights): Weights {
  const firing = new Map<string, Weights[number][]>();
  for (const own of weights)
    for (const pass of entries[own[0]].passes) (firing.get(pass) ?? firing.set(pass, []).get(pass)!).push(own);
  const byPass = [...firing.values()].flatMap((own) =>
    scaled(own, bySize(Math.min(...own.map(([at]) => entries[at].nodes)))),
  );
  return [...scaled(byPass, PASSES_SHARE), ...scaled(weights, 1 - PASSES_SHARE)];
}

export class Schedule {
  /** By entry: how many of its neighbours have been chosen. */
  readonly #turns: number[] = [];
  readonly #cut = new Set<Lead>();
  /** The aim of each neighbour that hasn't been seen yet, by position, and by aim how many were suspects. */
  readonly #aimAt = new Map<number, string>();
  readonly #suspects = new Map<string, number>();
  #start = 0;
  #orders: Order[] = Array.from({ length: FIRST_ROUND }, () => ({}));

  constructor(
    readonly plan: Plan,
    readonly atlas: Pick<AtlasState, "entries" | "leads" | "suspects">,
  ) {}

  /**
   * The orders from `position` to the end of its round, or none if that round must wait for more than `counted` cases.
   * No call may ask for an earlier round than the one before it did.
   */
  from(position: number, counted: number): readonly Order[] {
    while (position >= this.#start + this.#orders.length) {
      if (counted < this.#start) return [];
      this.#nextRound();
    }
    return this.#orders.slice(position - this.#start);
  }

  get roundLength(): number {
    return this.#orders.length;
  }

  #nextRound(): void {
    const [{ plan }, seen] = [this, this.#start];
    const start = (this.#start += this.#orders.length);
    const length = Math.min(ROUND.most, Math.max(ROUND.least, Math.floor(start * ROUND.share)));
    const rng = new Rng(`${plan.seed}:${indexAt(plan, start)}:round`);
    const entries = this.atlas.entries.filter(({ position }) => position < seen);
    const anywhere = lottery(dealtAmongPasses(entries, this.#weights(entries, [...entries.keys()])));
    this.#countSuspects(seen);
    const aimed = (plan.aims ?? []).flatMap((aim) => {
      const draw = this.#lotteryFor(entries, aim);
      return draw ? { name: aim.name, draw } : [];
    });
    const drawAim = lottery(aimed.map(({ name }, at) => [at, shareAfter(this.#suspects.get(name))]));
    // An aim goes before a pass, and that before what is only a place in the code.
    const rankOf = ({ wanted }: Lead): number => (typeof wanted === "number" ? 2 : nearnessIn(wanted) ? 0 : 1);
    const leads = this.atlas.leads
      .filter((lead) => lead.position < seen && !this.#cut.has(lead))
      .sort((a, b) => rankOf(a) - rankOf(b));
    this.#orders = Array.from({ length }, (_, at) => {
      const kind = kindAt(plan, start + at);
      const aim = aimed.length > 0 && rng.chance(aimedShareOf(plan)) ? aimed[drawAim(rng)!] : undefined;
      const entry = kind === "neighbour" ? (aim?.draw ?? anywhere)(rng) : undefined;
      if (aim && entry !== undefined) this.#aimAt.set(start + at, aim.name);
      const every = CASES_PER_CUT[plan.aims && leads[0] && rankOf(leads[0]) > 0 ? "besideAims" : "usually"];
      const lead = (start + at) % every === 0 ? leads.shift() : undefined;
      if (lead) this.#cut.add(lead);
      if (entry === undefined) return { choice: kind === "drawn" ? undefined : "scout", lead };
      if (!aim && rng.chance(ANEW_CHANCE)) return { choice: { entry }, lead };
      this.#turns[entry] = entry in this.#turns ? this.#turns[entry] + 1 : plan.screens ? -1 : 0;
      return { choice: { entry, turn: this.#turns[entry] }, lead };
    });
  }

  #countSuspects(seen: number): void {
    for (const position of new Set(this.atlas.suspects)) {
      const aim = position < seen && this.#aimAt.get(position);
      if (aim) this.#suspects.set(aim, (this.#suspects.get(aim) ?? 0) + 1);
    }
    for (const position of this.#aimAt.keys()) if (position < seen) this.#aimAt.delete(position);
  }

  /** More for a small entry that has had few neighbours, and whose group and whose way to the aim have few others. */
  #weights(entries: Entries, among: readonly number[], aim?: string): Weights {
    const [groups, ways] = [new Map<string, number>(), new Map<string, number>()];
    const wayOf = (at: number): string => (aim !== undefined && entries[at].near[aim].way) || String(at);
    for (const at of among) {
      groups.set(entries[at].group, (groups.get(entries[at].group) ?? 0) + 1);
      ways.set(wayOf(at), (ways.get(wayOf(at)) ?? 0) + 1);
    }
    const weightOf = (at: number): number =>
      (entries[at].weight * bySize(entries[at].nodes, aim)) /
      Math.sqrt(groups.get(entries[at].group)!) /
      ways.get(wayOf(at))! /
      (1 + (this.#turns[at] ?? 0) / HALF_LIFE);
    return among.map((at) => [at, weightOf(at)]);
  }

  #lotteryFor(entries: Entries, { name: aim, hunks }: Aim): Lottery | undefined {
    const distances = [...new Set(entries.flatMap(({ near }) => near[aim]?.distance ?? []))].sort((a, b) => a - b);
    const weights = distances.flatMap((distance, tier) => {
      const among = [...entries.keys()].filter((at) => entries[at].near[aim]?.distance === distance);
      const own = this.#weights(entries, among, aim);
      // Changed lines are one place already, and their weights tell the ways through it apart.
      return scaled(hunks ? own : dealtAmongPasses(entries, own), NEARER ** -tier);
    });
    return weights.length > 0 ? lottery(weights) : undefined;
  }
}
