// A campaign's small graphs, each of which was the first to reach something. Entries are only added, so old cases replay.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { loadCases } from "../cases/feed.js";
import { optionsSchema } from "../executor/host/greeting.js";
import { allNodes, type Case } from "../graph/graph.js";
import { caseFiles } from "../onnx/case-folder.js";
import { writeFolder } from "../onnx/files.js";
import { addReached, type Code, codeSchema } from "./code-reached.js";
import { nearnessIn, nearnessName } from "./nearness.js";
import { packed, type PackedCase, packedCaseSchema, unpacked } from "./packing.js";
import type { Plan } from "./plan.js";

/** Code alone can't fill it, as a binary has a hundred thousand blocks to reach. */
export const MOST_ENTRIES = { all: 3000, forCode: 2000, forAim: 24, forWay: 2 };
const MOST_LEADS = 2000;
const MOST_SUSPECTS = 500;
/** A graph of more nodes is cut down. */
export const SMALL_NODES = 12;

const name = z.string().max(500);
const point = z.int().min(0);

/** What is known of a graph besides its nodes. */
export const traitsSchema = z.object({
  /** The pattern, operator or pass that it stems from. A group with many entries gives each fewer neighbours. */
  group: name,
  passes: z.array(name).readonly(),
  /** By aim: how far it stays from it. 0 is a hit, and `way` says by which branches. */
  near: z.record(name, z.object({ distance: z.int().min(0), way: name.optional() })),
  /** Those that its passes need, and the configuration in which they fired. */
  options: optionsSchema,
  config: name.optional(),
  weight: z.number().positive().max(100),
});

export type Traits = z.infer<typeof traitsSchema>;

/** For a graph that no backend has been asked about. */
export const unsurveyed = (group: string): Traits => ({ group, passes: [], near: {}, options: {}, weight: 1 });

/**
 * A case that the generator doesn't draw: a fresh small graph, or one of an entry's neighbours. Turn -1 is the entry
 * itself, and without a turn its pattern is drawn anew.
 */
export const choiceSchema = z.union([
  z.literal("scout"),
  z.object({ entry: z.int().min(0), turn: z.int().min(-1).optional() }),
]);

export type Choice = z.infer<typeof choiceSchema>;

/** A case that is too large to be an entry, with what it is to be cut down to. */
export const leadSchema = z.object({
  position: z.int().min(-1),
  choice: choiceSchema.optional(),
  wanted: z.union([name, point]),
});

export type Lead = z.infer<typeof leadSchema>;

export const atlasSchema = z.object({
  /** `position` is that of the case which gave it, or -1 for one that the campaign began with. */
  entries: z.array(traitsSchema.extend({ position: z.int().min(-1), nodes: z.int().min(0) })),
  leads: z.array(leadSchema),
  /** The positions of the first cases that failed and passed on the baseline. */
  suspects: z.array(z.int().min(0)),
  /** What small graphs have reached, and what any case has. */
  held: z.object({ names: z.array(name), code: codeSchema.optional() }),
  met: z.object({ names: z.array(name), code: codeSchema.optional() }),
});

export type AtlasState = z.infer<typeof atlasSchema>;

export const emptyAtlas = (): AtlasState => ({
  entries: [],
  leads: [],
  suspects: [],
  held: { names: [] },
  met: { names: [] },
});

/** What a case reached that its thread hadn't seen before. A small one comes with its graph. */
export const sightingSchema = z.object({
  position: z.int().min(0),
  choice: choiceSchema.optional(),
  /** The most wanted first. */
  names: z.array(name),
  points: z.array(point),
  graph: traitsSchema.extend({ subject: packedCaseSchema }).optional(),
  /** It is what a lead was cut down to. */
  isCut: z.boolean().optional(),
});

export type Sighting = z.infer<typeof sightingSchema>;

/** It has a folder for each seed, so that a later campaign doesn't change an earlier one's cases. */
export const atlasFolder = (out: string, { seed, shard }: Plan): string =>
  join(out, "corpus", `${Buffer.from(seed).toString("hex").slice(0, 64)}-${shard.number}`);

/** A set of names and points that is kept in the state. */
class Reached {
  readonly #names: Set<string>;

  constructor(readonly stored: { names: string[]; code?: Code }) {
    this.#names = new Set(stored.names);
  }

  /** Gives those that are new. */
  add({ names, points }: Sighting): { names: string[]; points: number[] } {
    const fresh = names.filter((own) => this.#names.size < this.#names.add(own).size);
    this.stored.names.push(...fresh);
    return { names: fresh, points: this.stored.code ? addReached(this.stored.code, points) : [] };
  }
}

export class Atlas {
  readonly #subjects = new Map<number, PackedCase>();
  readonly #held: Reached;
  readonly #met: Reached;

  constructor(
    readonly folder: string,
    readonly state: AtlasState,
  ) {
    [this.#held, this.#met] = [new Reached(state.held), new Reached(state.met)];
  }

  add({ model, inputs }: Case, traits: Traits, position = -1): void {
    const path = this.#pathOf(this.state.entries.length);
    // A campaign that was killed may have written it.
    rmSync(path, { recursive: true, force: true });
    writeFolder(path, caseFiles({ model, inputs }), false);
    const [{ entries, leads }, { length }] = [this.state, allNodes(model)];
    const [nearest] = Object.entries(traits.near).sort(([, a], [, b]) => a.distance - b.distance);
    if (position < 0 && length > SMALL_NODES && nearest)
      leads.push({
        position,
        choice: { entry: entries.length, turn: -1 },
        wanted: nearnessName(nearest[0], { distance: nearest[1].distance }),
      });
    entries.push({ ...traits, position, nodes: length });
  }

  subjectOf(entry: number): PackedCase {
    if (!this.#subjects.has(entry)) this.#subjects.set(entry, packed(loadCases(this.#pathOf(entry))[0].subject));
    return this.#subjects.get(entry)!;
  }

  /** For each sighting, in the order of the cases. */
  consider(sighting: Sighting): void {
    const { position, choice, graph, isCut } = sighting;
    const { entries, leads } = this.state;
    const met = this.#met.add(sighting);
    if (!graph) {
      // Another way through an aim isn't worth a cut.
      const [wanted] = [...met.names.filter((own) => !nearnessIn(own)?.way && this.#isWanted(own)), ...met.points];
      if (wanted !== undefined && leads.length < MOST_LEADS) leads.push({ position, choice, wanted });
      return;
    }
    const [{ names, points }, { subject, ...traits }] = [this.#held.add(sighting), graph];
    const isNamed = isCut === true || names.some((own) => this.#isWanted(own));
    if (entries.length < (isNamed ? MOST_ENTRIES.all : points.length > 0 ? MOST_ENTRIES.forCode : 0))
      this.add(unpacked(subject), traits, position);
  }

  suspect(position: number): void {
    if (this.state.suspects.length < MOST_SUSPECTS) this.state.suspects.push(position);
  }

  #isWanted(feature: string): boolean {
    const nearness = nearnessIn(feature);
    if (!nearness) return true;
    const { aim, distance, way } = nearness;
    const rivals = this.state.entries.flatMap(({ near }) => (near[aim]?.distance <= distance ? near[aim] : []));
    const isNearest = rivals.every((rival) => rival.distance === distance);
    const isRare = way !== "" && rivals.filter((rival) => rival.way === way).length < MOST_ENTRIES.forWay;
    return rivals.length < MOST_ENTRIES.forAim || (isNearest && isRare);
  }

  #pathOf(entry: number): string {
    return join(this.folder, String(entry).padStart(5, "0"));
  }
}
