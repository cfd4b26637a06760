// What a backend says of a failure, as it is checked on arrival. Hosts import only its types, as zod is slow to load.
import { z } from "zod";
import { type Place, STAGES } from "./stages.js";

export const placeSchema: z.ZodType<Place> = z.object({
  stage: z.enum(STAGES),
  pass: z.string().max(200).optional(),
  afterRun: z.literal(true).optional(),
});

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
