// Asks a build what some hundreds of small graphs reach, so that an aimed campaign has an atlas from its first case on.
// The graphs don't depend on the campaign's seed, and the answers are cached for the build.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { z } from "zod";
import { specimenOf } from "../edits/reducer.js";
import { Backend } from "../executor/backend.js";
import { cacheFolder, hashOf } from "../executor/install/cache.js";
import { drawnOptions } from "../executor/options.js";
import { withDataSets } from "../generators/data-sets.js";
import type { Lure } from "../generators/focus.js";
import { Neighbourhood } from "../generators/neighbours.js";
import { lureAt, luresOf, scoutOf } from "../generators/scouts.js";
import { type CaseSpace, GENERATOR_VERSION } from "../generators/space.js";
import type { Case } from "../graph/graph.js";
import { writeAtomically } from "../onnx/files.js";
import { caseOf, recipeOf } from "../oracles/recipe.js";
import type { BackendOptions } from "../oracles/runner.js";
import { Rng } from "../tensor/rng.js";
import { range } from "../tensor/shape.js";
import { traitsSchema } from "./atlas.js";
import { reachOf } from "./cutting.js";
import { optionsFor } from "./lookout.js";
import { drawsFor, optionalPassesOf } from "./pass-draws.js";
import { packed, packedCaseSchema, unpacked } from "./packing.js";
import { lureSchema } from "./plan.js";

/** Raised whenever a survey asks otherwise. */
const SURVEY_FORMAT = 1;
/** A survey may cost as much as so many shrinks. */
const SHRINKS = 4;
/** Where a compilation stops after its first stages, that pays for this many times the graphs. A slow log costs as much. */
const STAGES_GAIN = 5;
/** A graph is kept if it reaches something that fewer than so many kept ones do. */
const HOLDERS = 6;
const BATCH = 48;
const MOST_LANES = 4;
const PROGRESS_MILLISECONDS = 3000;

const chartedSchema = traitsSchema.pick({ passes: true, options: true }).extend({
  lure: lureSchema,
  subject: packedCaseSchema,
  points: z.instanceof(Uint32Array),
});

export type Charted = z.infer<typeof chartedSchema>;

type Note = (line: string) => void;

export interface Terms {
  readonly space: CaseSpace;
  readonly workers: number;
  readonly note: Note;
}

/** What `find` gives for this build and space. It is computed once, and then read from the cache. */
export async function remembered(
  backend: Backend,
  { nodes, ops, dtypes, support }: CaseSpace,
  question: string,
  find: () => Promise<Charted[]>,
): Promise<Charted[]> {
  const { definition, request, greeting, pinned, set, configs } = backend;
  const build = [pinned, definition.sources?.(request.backend), greeting, (await backend.code())?.fingerprint];
  const graphs = [GENERATOR_VERSION, SURVEY_FORMAT, luresOf({ nodes, ops, support }), nodes, dtypes, support];
  const path = join(cacheFolder(), "atlas", `${hashOf([build, set, configs, graphs, question])}.v8`);
  try {
    return z.array(chartedSchema).parse(deserialize(readFileSync(path)));
  } catch {
    // It is missing or damaged.
  }
  const found = await find();
  try {
    // A rule that a team is still writing may fire tomorrow.
    if (found.length > 0) writeAtomically(path, serialize(found));
  } catch {
    // Without a cache, the next run asks again.
  }
  return found;
}

interface Candidate {
  readonly lure: Lure;
  readonly subject: Case;
  readonly options: BackendOptions;
}

class Survey {
  readonly charted: Charted[] = [];
  readonly #holders = new Map<string | number, number>();
  #notedAt = performance.now();

  constructor(
    readonly lanes: readonly Backend[],
    readonly terms: Terms,
    readonly total: number,
    readonly covers: boolean,
  ) {}

  /** The candidates of one batch run side by side, and are entered in order. */
  async ask(
    from: number,
    count: number,
    holders: number,
    draw: (turn: number) => Candidate | undefined,
  ): Promise<void> {
    const [{ lanes }, end] = [this, from + count];
    for (let start = from; start < end; start += BATCH) {
      const batch = range(Math.min(BATCH, end - start)).flatMap((at) => draw(start + at) ?? []);
      const reaches = await Promise.all(
        batch.map(({ subject, options }, at) => {
          const lane = lanes[at % lanes.length];
          return reachOf(subject, lane, { options, config: lane.configs.at(-1)! }, this.covers);
        }),
      );
      for (const [at, { lure, subject, options }] of batch.entries()) {
        const { passes = [], points = [] } = reaches[at] ?? {};
        const features = [...passes, ...points, ...(reaches[at] ? [`@${lure.name}`] : [])];
        if (!features.some((feature) => (this.#holders.get(feature) ?? 0) < holders)) continue;
        for (const feature of features) this.#holders.set(feature, (this.#holders.get(feature) ?? 0) + 1);
        const needed = optionsFor(passes, options, lanes[0]);
        this.charted.push({
          lure,
          passes,
          options: needed,
          subject: packed(subject),
          points: Uint32Array.from(points),
        });
      }
      if (performance.now() < this.#notedAt + PROGRESS_MILLISECONDS) continue;
      this.#notedAt = performance.now();
      this.terms.note(`Surveyed ${start} of ${this.total} graphs`);
    }
  }
}

async function surveyed(lanes: readonly Backend[], terms: Terms): Promise<Charted[]> {
  const [[backend], { space }] = [lanes, terms];
  const { screening, logsSlowly, aims } = backend.greeting;
  const scouts = Math.ceil(
    (SHRINKS * backend.shrinkCalls * (screening ? STAGES_GAIN : 1)) / (logsSlowly ? STAGES_GAIN : 1),
  );
  // Points without lines can't be held against a change.
  const covers = (await backend.code())?.files !== undefined;
  const neighbours = covers ? scouts >> 1 : 0;
  const [survey, optional] = [new Survey(lanes, terms, scouts + neighbours, covers), optionalPassesOf(backend)];
  await survey.ask(0, scouts, HOLDERS, (turn) => {
    const [rng, lure] = [new Rng(`survey ${turn}`), lureAt(space, "survey", turn)];
    const scout = scoutOf(rng, space, [lure], 0);
    if (!scout) return undefined;
    const bare = { recipe: scout.specimen, subject: caseOf(scout.specimen) };
    const { model, inputs } = withDataSets(rng, bare, space).subject;
    const aimed = optional.filter((pass) => aims[pass]?.includes(lure.name));
    const passes = rng.chance(0.4) ? [] : aimed.length > 0 ? aimed : optional.filter(() => rng.chance(0.6));
    const options = { ...drawnOptions(drawsFor(passes, backend), "survey", turn), ...backend.set };
    return { lure: scout.lure, subject: { model, inputs }, options };
  });
  await survey.ask(scouts, neighbours, 1, (turn) => {
    const rng = new Rng(`survey ${turn}`);
    const firing = survey.charted.filter(({ passes }) => passes.length > 0);
    const parent = rng.pick(firing.length > 0 ? firing : survey.charted);
    const centre = parent && specimenOf(recipeOf(unpacked(parent.subject)));
    if (!centre) return undefined;
    const { graph: model, inputs } = new Neighbourhood(centre, space, "").after(1, rng).specimen;
    return { lure: parent.lure, subject: { model, inputs }, options: { ...parent.options, ...backend.set } };
  });
  return survey.charted;
}

export const surveyOf = (backend: Backend, terms: Terms): Promise<Charted[]> =>
  remembered(backend, terms.space, "", async () => {
    const { name, version } = backend.greeting;
    terms.note(`Surveying what small graphs reach in ${name} ${version}. This is done once.`);
    const others = await Promise.all(
      range(Math.min(MOST_LANES, terms.workers) - 1).map(() => Backend.open(backend.request)),
    );
    try {
      return await surveyed([backend, ...others], terms);
    } finally {
      await Promise.all(others.map((other) => other.close()));
    }
  });
