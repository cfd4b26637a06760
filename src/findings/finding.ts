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

/** All that tells one cause from another. A part that would only say how a case came to meet it is left out. */
const causeSchema = z.object({
  /** The readable part of the id. */
  label: names,
  message: z.string(),
  /** The kind of damage that the message tells of. It then stands for the message. */
  damage: z.string().optional(),
  pass: z.string().optional(),
  ops: names.optional(),
  traits: names.optional(),
  frames: names.optional(),
  options: names.optional(),
  /** The sides that must be long. */
  large: names.optional(),
  /** The kernels are right, and no pass can be named. */
  optimized: z.literal(true).optional(),
  history: z.enum(["an earlier run", "an earlier run at other sizes"]).optional(),
});

export type Cause = z.infer<typeof causeSchema>;

const thresholdSchema = z.object({ side: z.string(), failsFrom: z.int(), passesAt: z.int(), axes: names });

export type Threshold = z.infer<typeof thresholdSchema>;

/** finding.json. docs/findings.md describes each key. */
export const findingSchema = z.object({
  format: z.literal(FINDING_FORMAT),
  id: z.string().regex(ID_FORM),
  cause: causeSchema.optional(),
  formerId: z.string().regex(ID_FORM).optional(),
  verdict: z.enum(VERDICTS),
  nodes: z.int(),
  ops: z.array(z.string()).readonly(),
  backend: z.string(),
  config: z.string(),
  set: optionsSchema.optional(),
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
  flaky: z.object({ failures: z.int(), attempts: z.int(), rate: z.number() }).optional(),
  blame: z.object({
    kind: z.enum(["kernel", "pass", "configuration", "rounding"]),
    stage: z.enum(STAGES).optional(),
    config: z.string(),
    passes: z.array(z.string()).readonly(),
    options: optionsSchema.optional(),
    /** The excluded passes, where it shows only without them. */
    disabled: names.optional(),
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

export const readFinding = (path: string): Finding => readStored(path, findingSchema, FINDING_FORMAT);
