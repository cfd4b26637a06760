import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { drawsSchema } from "../executor/options.js";
import { supportSchema } from "../executor/support.js";
import { ID_FORM, readStored } from "../findings/finding.js";
import { isDrawable, KINDS } from "../generators/focus.js";
import { SIZES } from "../generators/space.js";
import { writeAtomically } from "../onnx/files.js";
import { DRAWN_OPS } from "../ops/table.js";
import { VERDICTS } from "../oracles/verdict.js";
import { DTYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";
import { hitSchema, remarksSchema, tallySchema } from "./tally.js";

export const CAMPAIGN_FORMAT = 1;
export const MOST_NODES = 2000;
const STATE_FILE = "campaign.json";

const strings = z.array(z.string()).readonly();

const lureSchema = z
  .object({ kind: z.enum(KINDS), name: z.string(), setting: z.int().optional(), body: z.int().optional() })
  .refine(isDrawable, "this equifuzz doesn't have it");

/** All that decides what case an index stands for, and how it is judged. */
export const planSchema = z.object({
  generator: z.int(),
  seed: z.string().max(200),
  nodes: z.int().min(1).max(MOST_NODES),
  size: z.enum(SIZES).default("small"),
  ops: z.array(z.enum(DRAWN_OPS)).readonly().optional(),
  dtypes: z.array(z.enum(DTYPES)).readonly().optional(),
  focus: strings.optional(),
  exclude: strings.optional(),
  /** What each name of `focus` has come to. */
  aims: z
    .array(z.object({ name: z.string(), lures: z.array(lureSchema).min(1).readonly(), repeats: z.number() }))
    .min(1)
    .optional(),
  support: supportSchema.extend({ excluded: strings.optional() }),
  /** The backend's options that are drawn for each case. */
  draws: drawsSchema.default([]),
  /** The configurations that are drawn for each case. Without them, every case runs in all. */
  configs: z.object({ plainest: z.string(), weights: z.array(z.tuple([z.string(), z.number()])).min(1) }).optional(),
  strict: z.boolean(),
  /** The campaign takes every `of`th index, from `number` - 1 on. */
  shard: z.object({ number: z.int().min(1), of: z.int().min(1) }),
});

export type Plan = z.infer<typeof planSchema>;

export const indexAt = ({ shard }: Plan, position: number): number => position * shard.of + shard.number - 1;

const settingsSchema = z.object({
  request: z.object({
    backend: z.string(),
    python: z.string().optional(),
    configs: strings.optional(),
    set: optionsSchema.optional(),
    disable: strings.optional(),
    timeoutSeconds: z.number().optional(),
    memoryMegabytes: z.number().optional(),
  }),
  cases: z.int().optional(),
  seconds: z.number().optional(),
  shrink: z.boolean(),
  guided: z.boolean(),
  known: z.string().optional(),
  failOnFindings: z.boolean(),
  from: z
    .object({ path: z.string(), inputs: strings.optional(), dims: z.record(z.string(), z.int()).optional() })
    .optional(),
});

export type Settings = z.infer<typeof settingsSchema>;

const entrySchema = z.object({
  id: z.string().regex(ID_FORM),
  verdict: z.enum(VERDICTS),
  folder: z.string().regex(/^[a-z0-9][a-z0-9.-]*$/),
  nodes: z.int(),
  ops: strings,
  flaky: z.boolean(),
  ordinary: z.boolean().optional(),
  unfinished: z.literal(true).optional(),
  samples: z.array(z.int()),
  /** When it was found, in seconds of the campaign. */
  at: z.number(),
});

export type Entry = z.infer<typeof entrySchema>;

/** campaign.json. It counts exactly the cases before `position`, so a campaign that is killed goes on from there. */
const stateSchema = z.object({
  format: z.literal(CAMPAIGN_FORMAT),
  plan: planSchema,
  settings: settingsSchema,
  backend: z.object({ name: z.string(), version: z.string(), configs: strings, passes: strings }),
  position: z.int().min(0),
  seconds: z.number(),
  finished: z.boolean(),
  tally: tallySchema,
  /** From its `from`th hit on, a bucket's hits are put down to the finding `id`. With `alone`, only that hit is. */
  buckets: z.array(
    z.object({
      key: z.string(),
      count: z.int(),
      /** How many of its hits only the rewritten graph had. */
      rewritten: z.int().default(0),
      owners: z.array(z.object({ from: z.int(), id: z.string(), alone: z.boolean().optional() })),
    }),
  ),
  /** The hits that are counted, but not yet shrunk. `savedAs` is the id of the unfinished finding of one. */
  pending: z.array(hitSchema.extend({ ordinal: z.int(), savedAs: z.string().optional() })),
  /** The generators that made its cases before the plan's: each up to a position, with the hits that it left unshrunk. */
  earlier: z.array(z.object({ generator: z.int(), until: z.int(), unshrunk: z.array(hitSchema) })).default([]),
  findings: z.array(entrySchema),
  mishaps: z.array(z.object({ index: z.int(), message: z.string() })),
  /** The first of the cases that the tally counts as suspected. */
  suspicions: remarksSchema.default([]),
  history: z.array(
    z.object({
      seconds: z.number(),
      cases: z.int(),
      findings: z.int(),
      ops: z.int(),
      rewrites: z.int(),
      passes: z.int(),
    }),
  ),
  /** `sizes` says from which position on the cases could draw on how many corpus entries. */
  corpus: z.object({ size: z.int(), features: z.array(z.string()), sizes: z.array(z.tuple([z.int(), z.int()])) }),
});

export type State = z.infer<typeof stateSchema>;

export type Pending = State["pending"][number];

export const hasState = (out: string): boolean => existsSync(join(out, STATE_FILE));

export function readState(out: string): State {
  if (!hasState(out)) throw new InputError(`${out}: it holds no campaign`);
  return readStored(join(out, STATE_FILE), stateSchema, CAMPAIGN_FORMAT);
}

export const writeState = (out: string, state: State): void =>
  writeAtomically(join(out, STATE_FILE), `${JSON.stringify(state)}\n`);

/** The folder's campaigns, the newest last. With `onDamaged`, those that can't be read are left out. */
export function readStates(out: string, onDamaged?: (error: InputError) => void): State[] {
  const earlier = readdirSync(out).filter((name) => /^campaign-\d+\.json$/.test(name));
  const names = [
    ...earlier.sort((a, b) => a.localeCompare(b, "en", { numeric: true })),
    ...(hasState(out) ? [STATE_FILE] : []),
  ];
  return names.flatMap((name) => {
    try {
      return readStored(join(out, name), stateSchema, CAMPAIGN_FORMAT);
    } catch (error) {
      if (!onDamaged || !(error instanceof InputError)) throw error;
      onDamaged(error);
      return [];
    }
  });
}

/** Keeps an earlier campaign's state for `report` and `replay`. */
export function archiveState(out: string): void {
  let number = 1;
  while (existsSync(join(out, `campaign-${number}.json`))) number++;
  if (hasState(out)) renameSync(join(out, STATE_FILE), join(out, `campaign-${number}.json`));
}

/** The generator that made a case of this campaign. */
export const generatorAt = ({ plan, earlier }: State, index: number): number =>
  earlier.find(({ until }) => Math.floor(index / plan.shard.of) < until)?.generator ?? plan.generator;
