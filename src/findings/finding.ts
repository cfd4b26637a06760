import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import { blaming, readText } from "../onnx/files.js";
import { STAGES } from "../oracles/stages.js";
import { VERDICTS } from "../oracles/verdict.js";
import { DTYPES } from "../tensor/dtype.js";
import { InputError } from "../tensor/input-error.js";

export const FINDING_FORMAT = 1;
export const ID_FORM = /^[a-z0-9][a-z0-9-]*$/;

const numberText = z.string().regex(/^(-?(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)|NaN)$/);
const judged = { actual: numberText, lo: numberText, hi: numberText };

export const elementSchema = z.object({
  output: z.string(),
  dtype: z.enum(DTYPES),
  index: z.array(z.int()).readonly(),
});
export const witnessSchema = elementSchema.extend({ ...judged, count: z.int(), size: z.int() });

const names = z.array(z.string()).readonly();

/** What its id was made from. Earlier releases stored further keys, which stay. */
const causeSchema = z.looseObject({
  /** The readable part of the id. */
  label: names,
  message: z.string(),
  pass: z.string().optional(),
  ops: names.optional(),
  frames: names.optional(),
  options: names.optional(),
});

export type Cause = z.infer<typeof causeSchema>;

const thresholdSchema = z.object({ side: z.string(), failsFrom: z.int(), passesAt: z.int(), axes: names });

export type Threshold = z.infer<typeof thresholdSchema>;

const position = z.int().min(0).optional();

/** A setting of `src/edits/table.ts` at a spot of the finding's model, and the values with which that model passes. */
const antidoteSchema = z.object({
  edit: z.string(),
  node: position,
  operand: position,
  name: z.string().optional(),
  from: z.string(),
  to: names,
  /** The same pass and kernel are still used, so it says what is wrong with them. */
  telling: z.literal(true).optional(),
});

export type Antidote = z.infer<typeof antidoteSchema>;

/** What makes a finding a record: one that can explain other failures. */
export const curesSchema = z.object({
  antidotes: z.array(antidoteSchema).readonly(),
  /** For each node, the other operators with which it fails too. */
  relatives: z.array(names).readonly(),
});

export type Cures = z.infer<typeof curesSchema>;

/** finding.json. docs/findings.md describes each key. */
export const findingSchema = z.object({
  format: z.literal(FINDING_FORMAT),
  id: z.string().regex(ID_FORM),
  cause: causeSchema.optional(),
  formerIds: z.array(z.string().regex(ID_FORM)).readonly().optional(),
  ...curesSchema.partial().shape,
  verdict: z.enum(VERDICTS),
  nodes: z.int(),
  ops: z.array(z.string()).readonly(),
  backend: z.string(),
  config: z.string(),
  set: optionsSchema.optional(),
  timeoutSeconds: z.number().positive().optional(),
  memoryMegabytes: z.number().positive().optional(),
  /** How the cases in `before/` are compiled. */
  before: z
    .array(z.object({ config: z.string(), options: optionsSchema }))
    .readonly()
    .optional(),
  regression: z.boolean().optional(),
  /** The build that it was compared with, and the verdict there. With `without` off, the head fails in that way too. */
  baseline: z.object({ backend: z.string(), verdict: z.enum(VERDICTS), without: z.string().optional() }).optional(),
  message: z.string(),
  judgedBy: z.enum(["envelope", "tolerance"]),
  shrunk: z.boolean(),
  unfinished: z.literal(true).optional(),
  ordinary: z.boolean().optional(),
  witness: witnessSchema.optional(),
  values: z
    .array(z.object({ ...judged, inside: z.boolean() }))
    .readonly()
    .optional(),
  /** How the case in `usual/` fails: the same bug with usual sizes and attributes. */
  harm: z.string().optional(),
  flaky: z.object({ failures: z.int(), attempts: z.int(), rate: z.number() }).optional(),
  blame: z.object({
    kind: z.enum(["kernel", "pass", "configuration", "rounding"]),
    stage: z.enum(STAGES).optional(),
    config: z.string(),
    passes: z.array(z.string()).readonly(),
    options: optionsSchema.optional(),
    /** The excluded passes, where it shows only without them. */
    disabled: names.optional(),
    /** The verdict of the least optimized configuration, where that fails in another way. */
    unoptimized: z.enum(VERDICTS).optional(),
    byDesign: optionsSchema.optional(),
    node: z.object({ op: z.string(), output: z.string() }).optional(),
    thresholds: z.array(thresholdSchema).readonly().optional(),
    hiddenByExposure: z.boolean().optional(),
    readsUninitialized: z.boolean().optional(),
    kernel: z.string().optional(),
    text: z.string(),
  }),
  stack: z.string().optional(),
  ir: z.object({ pass: z.string().optional(), before: z.string(), after: z.string().optional() }).optional(),
  seed: z.string().nullable(),
  index: z.int().nullable(),
  generator: z.int(),
  options: z.record(z.string(), z.unknown()),
  count: z.int(),
  samples: z.array(z.int()).readonly(),
  known: z.string().optional(),
  cpu: z.string(),
  environment: z.object({
    backend: z.string(),
    version: z.string(),
    system: z.string(),
    equifuzz: z.string(),
    requirements: z.array(z.string()).readonly(),
  }),
});

export type Finding = z.infer<typeof findingSchema>;

/** Of finding.json, what triage finds out. The rest says where it came from. */
export const factsSchema = findingSchema.omit({
  format: true,
  backend: true,
  seed: true,
  index: true,
  generator: true,
  options: true,
  count: true,
  samples: true,
  known: true,
  cpu: true,
  environment: true,
});

export type Facts = z.infer<typeof factsSchema>;

/** A failure that no rerun showed is a bug all the same once it has been met this often. */
const TOO_OFTEN = 3;

/** No rerun showed it, and it was rare. A stalled machine is enough for that. */
export const neverRepeated = ({ flaky, count }: Pick<Finding, "flaky" | "count">): boolean =>
  flaky?.failures === 0 && count < TOO_OFTEN;

/** Reads a JSON file of ours, whose `format` must not be newer than this release knows. */
export function readStored<T>(path: string, schema: z.ZodType<T>, newestFormat: number): T {
  const text = readText(path);
  return blaming(path, () => {
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch {
      throw new InputError(text.trim() ? "it is cut short, or not JSON" : "the file is empty");
    }
    const { format } = (json ?? {}) as { format?: unknown };
    if (typeof format === "number" && format > newestFormat)
      throw new InputError(`it has format ${format}, which needs a newer equifuzz`);
    const { data, error } = schema.safeParse(json);
    if (error)
      throw new InputError(`${error.issues[0].path.join(".") || "its content"} is wrong: ${error.issues[0].message}`);
    return data;
  });
}

/** Release 2 stored one former id, and release 1 called the death of IREE's compiler an error. */
const migratedSchema = findingSchema
  .extend({ formerId: z.string().regex(ID_FORM).optional() })
  .transform(({ formerId, ...finding }): Finding => ({
    ...finding,
    ...(formerId && { formerIds: [formerId] }),
    ...(finding.verdict === "error" && finding.message.startsWith("iree-compile was killed") && { verdict: "crash" }),
  }));

export const readFinding = (path: string): Finding => readStored(path, migratedSchema, FINDING_FORMAT);
