// The graphs that lie an edit or two away from a small one.
import { candidateOf } from "../edits/candidate.js";
import type { Specimen } from "../edits/reducer.js";
import { deepLookup } from "../edits/runs.js";
import { EDITS, movesOf, type Row } from "../edits/table.js";
import type { Move } from "../edits/variation.js";
import { withBystandersAfter } from "../edits/wiring-variations.js";
import { allNodes, hasSubgraphs } from "../graph/graph.js";
import { operandInRole } from "../ops/kin.js";
import { NoResult } from "../ops/operator.js";
import { rememberedAnalysis } from "../oracles/plan.js";
import type { Recipe } from "../oracles/recipe.js";
import { InputError } from "../tensor/input-error.js";
import { Rng } from "../tensor/rng.js";
import { range, sizeOf, withElementLimit } from "../tensor/shape.js";
import { tightShare } from "../tensor/tightness.js";
import { whyLeftOut } from "./admission.js";
import { drawerOf } from "./drawer.js";
import { MOST_ELEMENTS } from "./sketch.js";
import type { CaseSpace } from "./space.js";

const NAMES = Object.keys(EDITS).filter((name) => EDITS[name].setting ?? EDITS[name].varied);
type Turns = Readonly<Partial<Record<Row["kind"], number>>>;

const OF_NODES: Turns = { attribute: 4, operand: 2, "shape and type": 3, wiring: 3, siblings: 3 };
/** How often each kind has its turn. A rule's guards mostly ask about its own nodes, and seldom about the file. */
const turnsIn = ({ support }: CaseSpace): Turns =>
  support.isLifted ? { ...OF_NODES, spelling: 10 } : { ...OF_NODES, place: 1, form: 1 };
const ROWS = new Map(
  NAMES.map((name) => [EDITS[name].kind as string, NAMES.filter((own) => EDITS[own].kind === EDITS[name].kind)]),
);
const rowsOf = (kind: string): string[] => ROWS.get(kind)!;
/** A row with a variation has many more ways to go wrong than a bare setting. */
const VARIED_TURNS = 4;

const MOST_WAYS = 8;
const TRIES = 16;
const THIRD_EDIT_CHANCE = 0.25;
/** A pattern mostly lies in the middle of a real model. */
const BYSTANDERS_CHANCE = 0.5;
const TIGHT_ENOUGH = 0.85;

export interface Neighbour {
  readonly specimen: Specimen;
  /** The rows of the table that made it. */
  readonly edits: readonly string[];
}

const largestOf = ({ envelopes }: Specimen): number =>
  [...envelopes.values()].reduce((most, { shape }) => Math.max(most, sizeOf(shape)), 0);

/** The share of its outputs in which a wrong value would show, under the backend's arithmetic. */
function tightnessOf({ graph, inputs }: Specimen, { support }: CaseSpace): number {
  const { envelopes, gaps } = rememberedAnalysis(graph, inputs, support.profile);
  const shares = graph.outputs.map(({ name }) => (envelopes.has(name) ? tightShare(envelopes.get(name)!) : 0));
  return gaps.length > 0 ? -1 : shares.reduce((sum, share) => sum + share, 0) / shares.length;
}

/** An edit of one value may reach an operand that must stay a single number. Only a condition may gain an axis. */
function widensScalar(from: Specimen, to: Specimen): boolean {
  const [before, now] = [from, to].map(({ graph, lookup }) => deepLookup(graph, lookup));
  const producers = new Map(allNodes(to.graph).map((node) => [node.outputs[0], node]));
  return allNodes(from.graph).some((node) => {
    const after = hasSubgraphs(node) ? undefined : producers.get(node.outputs[0]);
    return node.inputs.some((name, at) => {
      if (after?.op !== node.op || !name || !operandInRole("rigid", node.op, at, from.graph.opset)) return false;
      const [old, own] = [before(name)?.shape, now(after.inputs[at])?.shape];
      return old && own && sizeOf(old) === 1 && own.length > old.length;
    });
  });
}

/** Takes from all lists at once, from each at its own pace. */
const interleaved = <T>(rng: Rng, lists: readonly (readonly [items: readonly T[], pace: number])[]): T[] =>
  lists
    .flatMap(([items, pace]) => items.map((item, at) => ({ item, due: (at + rng.unit()) / pace })))
    .sort((a, b) => a.due - b.due)
    .map(({ item }) => item);

export class Neighbourhood {
  readonly #mostElements: number;
  readonly #leastTight: number;

  constructor(
    readonly centre: Specimen,
    readonly space: CaseSpace,
    /** Decides the order of the single edits. */
    readonly seed: string,
    /** That order, once it is known. Each is a row of `NAMES` plus its move times their number. */
    public singles?: Uint32Array,
  ) {
    this.#mostElements = 2 * Math.max(MOST_ELEMENTS, largestOf(centre));
    this.#leastTight = TIGHT_ENOUGH * Math.max(0, tightnessOf(centre, space));
  }

  /** Every single edit has one of the first turns, the kinds alternating. Later turns, and those of invalid edits, get two. */
  at(turn: number, rng: Rng): Neighbour | undefined {
    if (turn < 0) return { specimen: this.centre, edits: [] };
    const packed = (this.singles ??= this.#order()).at(turn);
    const edit = packed !== undefined && NAMES[packed % NAMES.length];
    const single = edit && this.#made(this.centre, movesOf(this.centre, edit)[Math.floor(packed / NAMES.length)], rng);
    const neighbour = single
      ? { specimen: single, edits: [edit] }
      : this.after(rng.chance(THIRD_EDIT_CHANCE) ? 3 : 2, rng);
    return neighbour.edits.length > 0 ? this.embedded(neighbour, rng) : undefined;
  }

  /** Up to so many edits, drawn at random. */
  after(count: number, rng: Rng, turns = turnsIn(this.space)): Neighbour {
    const kinds = Object.entries(turns).flatMap(([kind, times]) => range(times).map(() => rowsOf(kind)));
    let [specimen, edits] = [this.centre, [] as string[]];
    for (let tries = 0; edits.length < count && tries < TRIES; tries++) {
      const kind = rng.pick(kinds);
      const moves = range(2).flatMap(() => {
        const edit = rng.pick(kind);
        return movesOf(specimen, edit).map((move) => [edit, move] as const);
      });
      const [edit, move] = rng.pick(moves) ?? [];
      const made = move && this.#made(specimen, move, rng);
      if (made) [specimen, edits] = [made, [...edits, edit]];
    }
    return { specimen, edits };
  }

  embedded({ specimen, edits }: Neighbour, rng: Rng): Neighbour {
    const inside = rng.chance(BYSTANDERS_CHANCE) && this.#made(specimen, () => [withBystandersAfter(specimen)], rng);
    return { specimen: inside || specimen, edits };
  }

  #order(): Uint32Array {
    const rng = new Rng(this.seed);
    const ofRow = (edit: string, row = NAMES.indexOf(edit)): number[] =>
      rng.permutation(movesOf(this.centre, edit).length).map((move) => row + move * NAMES.length);
    const ofKind = (kind: string): number[] =>
      interleaved(
        rng,
        rowsOf(kind).map((edit) => [ofRow(edit), EDITS[edit].varied ? VARIED_TURNS : 1]),
      );
    const kinds = Object.entries(turnsIn(this.space));
    return new Uint32Array(
      interleaved(
        rng,
        kinds.map(([kind, turns]) => [ofKind(kind), turns]),
      ),
    );
  }

  #made(from: Specimen, move: Move, rng: Rng): Specimen | undefined {
    const traceLimit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    try {
      return withElementLimit(32 * this.#mostElements, () => {
        let ways = 0;
        for (const proposal of move(drawerOf(rng, this.space))) {
          const candidate = this.#admitted(from, proposal);
          if (candidate || ++ways === MOST_WAYS) return candidate;
        }
        return undefined;
      });
    } catch (error) {
      if (error instanceof InputError || error instanceof NoResult) return undefined;
      throw error;
    } finally {
      Error.stackTraceLimit = traceLimit;
    }
  }

  #admitted(from: Specimen, proposal: Recipe): Specimen | undefined {
    const candidate = candidateOf(from, proposal);
    const isFit =
      candidate &&
      largestOf(candidate) <= this.#mostElements &&
      !widensScalar(from, candidate) &&
      whyLeftOut(candidate, this.space) === undefined &&
      tightnessOf(candidate, this.space) >= this.#leastTight;
    return isFit ? candidate : undefined;
  }
}
