import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { curesSchema, ID_FORM, readStored } from "../findings/finding.js";
import { writeAtomically } from "../onnx/files.js";
import { VERDICTS } from "../oracles/verdict.js";
import { InputError } from "../tensor/input-error.js";
import { atlasSchema } from "./atlas.js";
import { codeSchema } from "./code-reached.js";
import { keySchema } from "./packing.js";
import { planSchema, positionOf } from "./plan.js";
import { migrated } from "./state-migration.js";
import { pendingSchema, remarksSchema, tallySchema } from "./tally.js";

export const CAMPAIGN_FORMAT = 2;
const STATE_FILE = "campaign.json";

const strings = z.array(z.string()).readonly();

const requestSchema = z.object({
  backend: z.string(),
  python: z.string().optional(),
  configs: strings.optional(),
  set: optionsSchema.optional(),
  disable: strings.optional(),
  timeoutSeconds: z.number().optional(),
  memoryMegabytes: z.number().optional(),
  coverage: z.boolean().optional(),
});

const settingsSchema = z.object({
  request: requestSchema,
  baseline: requestSchema.optional(),
  cases: z.int().optional(),
  seconds: z.number().optional(),
  shrink: z.boolean(),
  guided: z.boolean(),
  known: strings.optional(),
  failOnFindings: z.boolean(),
  from: z
    .object({ path: z.string(), inputs: strings.optional(), dims: z.record(z.string(), z.int()).optional() })
    .optional(),
});

export type Settings = z.infer<typeof settingsSchema>;

const entrySchema = z.object({
  id: z.string().regex(ID_FORM),
  /** Its record's. An unfinished finding has none, and that of an earlier release gets it when it is read. */
  key: keySchema.optional(),
  /** Present if a known record stands for it. */
  link: z.string().optional(),
  count: z.int(),
  /** No base graph has shown it. */
  onlyRewritten: z.boolean(),
  regression: z.boolean().optional(),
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
  /** The first case of a range that it had waited for through most of its time, and in vain. */
  stuckAt: z.int().optional(),
  tally: tallySchema,
  /** What its cases have reached of the compiler's own code. */
  code: codeSchema.optional(),
  /** The cases that are counted, but whose failures aren't yet put down to a bug. */
  pending: z.array(pendingSchema),
  /** What runs before any further case: a model of the user's, or a counted case whose failures format 1 didn't keep. */
  errands: z.array(z.union([z.object({ path: z.string() }), z.object({ index: z.int() })])),
  /** The generators that made its cases before the plan's: each up to a position, with the hits that it left unshrunk. */
  earlier: z
    .array(z.object({ generator: z.int(), until: z.int(), unshrunk: z.array(z.looseObject({ index: z.int() })) }))
    .default([]),
  /** By record: its cures, where failures have shown some of them to be accidents. */
  loosened: z.record(keySchema, curesSchema),
  /** The known findings that only the baseline has. */
  fixed: z.array(z.string()),
  /** What became of the models of `--corpus`. */
  given: z
    .object({
      models: z.int(),
      verdicts: z.record(z.string(), z.int()),
      unusable: z.array(z.object({ path: z.string(), reason: z.string() })),
      /** These were run, but no case is made from them. */
      unchanged: z.array(z.object({ path: z.string(), reason: z.string() })),
    })
    .optional(),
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
  atlas: atlasSchema,
});

export type State = z.infer<typeof stateSchema>;

const readStateFile = (path: string): State => readStored(path, z.preprocess(migrated, stateSchema), CAMPAIGN_FORMAT);

export const hasState = (out: string): boolean => existsSync(join(out, STATE_FILE));

export function readState(out: string): State {
  if (!hasState(out)) throw new InputError(`${out}: it holds no campaign`);
  return readStateFile(join(out, STATE_FILE));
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
      return readStateFile(join(out, name));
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
  earlier.find(({ until }) => positionOf(plan, index) < until)?.generator ?? plan.generator;
