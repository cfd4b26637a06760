import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { elementSchema, witnessSchema } from "../findings/finding.js";
import { placeSchema } from "../oracles/evidence.js";
import { SIDES, VERDICTS } from "../oracles/verdict.js";

const counts = z.record(z.string().max(200), z.int().min(0));

/** What a run of cases adds up to. */
export const tallySchema = z.object({
  cases: z.int().min(0),
  models: z.int().min(0),
  /** The cases in which a compiled model gave values that were judged. */
  ran: z.int().min(0).default(0),
  /** The nodes that the backend failed on or declined, and without which their graphs went on. */
  cutOut: z.int().min(0).default(0),
  /** The sum of the cases' tight shares, in millionths, so that the order of adding doesn't matter. */
  tightMillionths: z.int().min(0),
  /** The cases on which a plain comparison at rtol 1e-2, atol 1e-3 would have raised an alarm. */
  toleranceAlarms: z.int().min(0),
  /** The cases on which two runs differ far beyond the noise of rounding, with no proof of a fault. */
  suspected: z.int().min(0).default(0),
  internalErrors: z.int().min(0),
  /** The workers' time: on cases, the part of that inside the backend, and on shrinking. */
  caseSeconds: z.number().min(0),
  backendSeconds: z.number().min(0),
  shrinkSeconds: z.number().min(0),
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
  "cutOut",
  "tightMillionths",
  "toleranceAlarms",
  "suspected",
  "internalErrors",
  "caseSeconds",
  "backendSeconds",
  "shrinkSeconds",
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

export const tightOf = ({ tightMillionths, cases }: Tally): number =>
  cases === 0 ? 0 : Math.round(tightMillionths / cases) / 1e6;

export const runSchema = z.object({ side: z.enum(["model", "equivalent"]), config: z.string() });

/** A case that failed, and how: it may not fail a second time. */
export const hitSchema = z.object({
  index: z.int().min(0),
  bucket: z.string().max(2000),
  judgedBy: z.enum(["envelope", "tolerance"]),
  /** The fault is that of a few nodes, which must be cut out of the case again. */
  isCutOut: z.literal(true).optional(),
  /** The fault is that of one graph, from which the nodes that give these results were cut out. */
  part: z.object({ side: z.enum(SIDES), without: z.array(z.string()).readonly() }).optional(),
  /** The options that it ran with, if fewer than were drawn. */
  options: optionsSchema.optional(),
  fault: runSchema
    .extend({
      verdict: z.enum(VERDICTS),
      message: z.string(),
      frames: z.array(z.string()).readonly().optional(),
      place: placeSchema.optional(),
      dataSet: z.int().min(0).optional(),
      output: z.string().optional(),
      witness: witnessSchema.optional(),
    })
    .optional(),
  difference: elementSchema
    .extend({
      runs: z.tuple([runSchema, runSchema]).readonly(),
      values: z.tuple([z.string(), z.string()]).readonly(),
      distance: z.number().catch(Infinity),
      againstExact: z.literal(true).optional(),
    })
    .optional(),
});
export type Hit = z.infer<typeof hitSchema>;

export const remarksSchema = z.array(z.object({ index: z.int(), message: z.string().max(2000) }));

export const batchSchema = z.object({
  tally: tallySchema,
  hits: z.array(hitSchema),
  /** Our own faults, each with its case. */
  mishaps: remarksSchema,
  suspicions: remarksSchema.default([]),
  /** In a guided campaign: the cases that reached something new to their worker. */
  novel: z.array(z.object({ index: z.int().min(0), features: z.array(z.string()) })),
});

export type Batch = z.infer<typeof batchSchema>;

const MOST_REMARKS = 20;

/** Only the first few are kept, as the tally counts them all. */
export function addRemarks(kept: Batch["mishaps"], more: Batch["mishaps"]): void {
  kept.push(...more.slice(0, Math.max(0, MOST_REMARKS - kept.length)));
}
