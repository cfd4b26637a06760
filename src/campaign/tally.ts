import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { ID_FORM } from "../findings/finding.js";
import { sightingSchema } from "./atlas.js";
import { differenceSchema, failureSchema, keySchema, packedCaseSchema } from "./packing.js";

const counts = z.record(z.string().max(200), z.int().min(0));

/** What a run of cases adds up to. */
export const tallySchema = z.object({
  cases: z.int().min(0),
  models: z.int().min(0),
  /** The cases in which a compiled model gave values that were judged. */
  ran: z.int().min(0),
  /** The cases that the backend compiled as far as it was asked to. */
  accepted: z.int().min(0),
  /** How often it declined a model that it had run before. */
  withdrawn: z.int().min(0).default(0),
  /** With a baseline: the cases that fail on both, the passing ones that were run there too, and those that fail there. */
  old: z.int().min(0).default(0),
  compared: z.int().min(0).default(0),
  fixed: z.int().min(0).default(0),
  /** The nodes that the backend failed on or declined, and without which their graphs went on. */
  cutOut: z.int().min(0).default(0),
  /** The sum of the tight shares of those that ran, in millionths, so that the order of adding doesn't matter. */
  tightMillionths: z.int().min(0),
  /** The cases on which a plain comparison at rtol 1e-2, atol 1e-3 would have raised an alarm. */
  toleranceAlarms: z.int().min(0),
  /** The cases on which two runs differ far beyond the noise of rounding, with no proof of a fault. */
  suspected: z.int().min(0).default(0),
  internalErrors: z.int().min(0),
  /** The workers' time: on cases, the part of that inside the backend, on new failures and on known ones. */
  caseSeconds: z.number().min(0),
  backendSeconds: z.number().min(0),
  shrinkSeconds: z.number().min(0),
  knownSeconds: z.number().min(0).default(0),
  verdicts: counts,
  ops: counts,
  rewrites: counts,
  passes: counts,
});

export type Tally = z.infer<typeof tallySchema>;
type Counts = Tally["ops"];

const TABLES = ["verdicts", "ops", "rewrites", "passes"] as const;
const SUMS = [
  "cases",
  "models",
  "ran",
  "accepted",
  "withdrawn",
  "old",
  "compared",
  "fixed",
  "cutOut",
  "tightMillionths",
  "toleranceAlarms",
  "suspected",
  "internalErrors",
  "caseSeconds",
  "backendSeconds",
  "shrinkSeconds",
  "knownSeconds",
] as const;

export const emptyTally = (): Tally =>
  Object.fromEntries([...SUMS.map((name) => [name, 0]), ...TABLES.map((name) => [name, {}])]) as Tally;

export function count(table: Counts, key: string, by = 1): void {
  table[key] = (Object.hasOwn(table, key) ? table[key] : 0) + by;
}

export function addTo(total: Tally, more: Tally): void {
  for (const name of SUMS) total[name] += more[name];
  for (const name of TABLES) for (const [key, by] of Object.entries(more[name])) count(total[name], key, by);
}

export const tightOf = ({ tightMillionths, ran }: Tally): number =>
  ran === 0 ? 0 : Math.round(tightMillionths / ran) / 1e6;

/** Null for a case that the generator didn't draw. */
const index = z.int().min(0).nullable();

/** A case that has a bug for which there is a record. */
const hitSchema = z.object({
  index,
  bug: keySchema,
  /** Only the rewritten graph has it. */
  isRewritten: z.boolean(),
  /** Comes with a thread's first hit of each bug. */
  original: packedCaseSchema.optional(),
});

export type Hit = z.infer<typeof hitSchema>;

/** A case whose failures wait for triage. They may not fail a second time, so all that is known of them is here. */
export const pendingSchema = z.object({
  index,
  original: packedCaseSchema,
  /** `isDoubted`: it was run once more and passed, or the baseline fails in another way. */
  failures: z.array(failureSchema.extend({ isRewritten: z.boolean(), isDoubted: z.boolean() })),
  /** With --strict: two legal runs that differ. */
  disagreement: z
    .object({ difference: differenceSchema, judgedBy: z.enum(["envelope", "tolerance"]), options: optionsSchema })
    .optional(),
  /** The bugs that it has been counted for. */
  counted: z.array(keySchema),
  isGiven: z.boolean().optional(),
  /** Its index alone rebuilds it. */
  isDrawn: z.boolean().optional(),
  /** The group in the atlas that it stems from. */
  group: z.string().max(500).optional(),
  /** The folder of what a stop has saved of it. */
  savedAs: z.string().optional(),
});

export type Pending = z.infer<typeof pendingSchema>;

export const remarksSchema = z.array(z.object({ index: z.int(), message: z.string().max(2000) }));

export const batchSchema = z.object({
  tally: tallySchema,
  hits: z.array(hitSchema),
  pending: z.array(pendingSchema),
  /** The known findings that only the baseline has. */
  fixed: z.array(z.string().regex(ID_FORM)),
  /** Why a model of the user's couldn't be judged. */
  unusable: z.string().optional(),
  /** Our own faults, each with its case. */
  mishaps: remarksSchema,
  suspicions: remarksSchema.default([]),
  sightings: z.array(sightingSchema),
  /** The points of the compiler's code that were new to its worker. */
  reached: z.array(z.int().min(0)),
});

export type Batch = z.infer<typeof batchSchema>;

/** A record's own case, run beside the drawn ones, is none of the campaign's cases. */
export const isCampaignCase = ({ index, isGiven }: Pick<Pending, "index" | "isGiven">): boolean =>
  index !== null || isGiven === true;

export const emptyBatch = (): Batch => ({
  tally: emptyTally(),
  hits: [],
  pending: [],
  fixed: [],
  mishaps: [],
  suspicions: [],
  sightings: [],
  reached: [],
});

const MOST_REMARKS = 20;

/** Only the first few are kept, as the tally counts them all. */
export function addRemarks(kept: Batch["mishaps"], more: Batch["mishaps"]): void {
  kept.push(...more.slice(0, Math.max(0, MOST_REMARKS - kept.length)));
}
