import { z } from "zod";

/** What a compiler does with a model, in order. */
export const STAGES = ["import", "optimize", "codegen", "run"] as const;

export type Stage = (typeof STAGES)[number];

/** A point of a compilation: a stage, and perhaps one of its passes. */
export const placeSchema = z.object({ stage: z.enum(STAGES), pass: z.string().max(200).optional() });

export type Place = Readonly<z.infer<typeof placeSchema>>;

export const isLater = (a: Stage, b: Stage): boolean => STAGES.indexOf(a) > STAGES.indexOf(b);

/** Where a compilation may stop and still show a failure that lies at `place`. */
export const stopFor = (place?: Place): Place | undefined => (place?.stage === "run" ? undefined : place);

const text = z.string().optional();
const fileName = z.string().regex(/^\w[\w.-]*$/);

/** What a backend adds to a finding, in its own terms. docs/plug-ins.md describes each key. */
export const evidenceSchema = z.object({
  stage: z.enum(STAGES).optional(),
  before: text,
  after: text,
  files: z.record(fileName, z.string()).optional(),
  /** ONNX files to keep beside the finding, in base 64. */
  models: z.record(fileName, z.string()).optional(),
  command: text,
  script: text,
  source: text,
});

export type Evidence = Readonly<z.infer<typeof evidenceSchema>>;
