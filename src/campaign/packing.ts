// Cases, failures and records as plain JSON, so that they can cross threads and machines, and wait in campaign.json.
import { z } from "zod";
import { optionsSchema } from "../executor/host/greeting.js";
import type { Compilation, Failure } from "../findings/diagnosis.js";
import { elementSchema, factsSchema, witnessSchema } from "../findings/finding.js";
import type { BugRecord } from "../findings/record.js";
import { type Case, dataSetsOf } from "../graph/graph.js";
import { decodeTensor } from "../onnx/decode-tensor.js";
import { decodeModel } from "../onnx/decode.js";
import { encodeModel, encodeTensor } from "../onnx/encode.js";
import { placeSchema } from "../oracles/evidence.js";
import { SIDES, VERDICTS } from "../oracles/verdict.js";

export const packedCaseSchema = z.object({
  model: z.base64(),
  equivalent: z.base64().optional(),
  /** The distinct data sets, and the order in which they run. */
  sets: z.array(z.array(z.base64())),
  order: z.array(z.int().min(0)).min(1),
});

export type PackedCase = z.infer<typeof packedCaseSchema>;

const toText = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");
const toBytes = (text: string): Uint8Array => Buffer.from(text, "base64");

export function packed(subject: Case): PackedCase {
  const distinct = [...new Set(dataSetsOf(subject))];
  return {
    model: toText(encodeModel(subject.model)),
    equivalent: subject.equivalent && toText(encodeModel(subject.equivalent)),
    sets: distinct.map((set) => [...set].map(([name, tensor]) => toText(encodeTensor(name, tensor)))),
    order: dataSetsOf(subject).map((set) => distinct.indexOf(set)),
  };
}

export function unpacked({ model, equivalent, sets, order }: PackedCase): Case {
  const distinct = sets.map((set) => new Map(set.map((tensor) => decodeTensor(toBytes(tensor)))));
  const earlier = order.map((at) => distinct[at]);
  return {
    model: decodeModel(toBytes(model)),
    equivalent: equivalent === undefined ? undefined : decodeModel(toBytes(equivalent)),
    inputs: earlier.pop()!,
    earlier: earlier.length > 0 ? earlier : undefined,
  };
}

export const runSchema = z.object({ side: z.enum(SIDES), config: z.string() });

export const differenceSchema = elementSchema.extend({
  runs: z.tuple([runSchema, runSchema]).readonly(),
  values: z.tuple([z.string(), z.string()]).readonly(),
  distance: z.number().catch(Infinity),
  againstExact: z.literal(true).optional(),
});

const withCase = {
  subject: packedCaseSchema,
  before: z.array(z.object({ subject: packedCaseSchema, config: z.string(), options: optionsSchema })).optional(),
};

export const failureSchema = z.object({
  ...withCase,
  fault: runSchema.extend({
    verdict: z.enum(VERDICTS),
    message: z.string(),
    frames: z.array(z.string()).readonly().optional(),
    place: placeSchema.optional(),
    output: z.string().optional(),
    witness: witnessSchema.optional(),
  }),
  options: optionsSchema,
  byTolerance: z.boolean(),
});

export type PackedFailure = z.infer<typeof failureSchema>;

export const keySchema = z.string().regex(/^[\da-f]{16}$/);

/** It holds data and no code. */
export const recordSchema = z.object({
  ...withCase,
  key: keySchema,
  bug: keySchema,
  facts: factsSchema,
  harmful: packedCaseSchema.optional(),
  isSettled: z.boolean().optional(),
  isForeign: z.boolean().optional(),
  between: z.tuple([runSchema, runSchema]).readonly().optional(),
});

export type PackedRecord = z.infer<typeof recordSchema>;

export type Holding<Subject> = {
  readonly subject: Subject;
  readonly harmful?: Subject;
  readonly before?: readonly (Omit<Compilation, "subject"> & { subject: Subject })[];
};
type Converted<T, Subject> = Omit<T, "subject" | "harmful" | "before"> & {
  subject: Subject;
  harmful?: Subject;
  before?: (Omit<Compilation, "subject"> & { subject: Subject })[];
};

const converted = <From, To, T extends Holding<From>>(holder: T, convert: (subject: From) => To): Converted<T, To> => ({
  ...holder,
  subject: convert(holder.subject),
  harmful: holder.harmful && convert(holder.harmful),
  before: holder.before?.map((own) => ({ ...own, subject: convert(own.subject) })),
});

/** For a failure or a record. */
export const withPackedCases = <T extends Failure | BugRecord>(holder: T): Converted<T, PackedCase> =>
  converted(holder, packed);

export const withCases = <T extends Holding<PackedCase>>(holder: T): Converted<T, Case> => converted(holder, unpacked);
