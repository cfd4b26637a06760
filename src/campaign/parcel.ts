// What comes of a shrink, as plain JSON, so that it can cross threads and machines. It holds data and no code.
import { z } from "zod";
import type { Diagnosis } from "../findings/diagnosis.js";
import { findingSchema } from "../findings/finding.js";
import { type Case, dataSetsOf } from "../graph/graph.js";
import { decodeTensor } from "../onnx/decode-tensor.js";
import { decodeModel } from "../onnx/decode.js";
import { encodeModel, encodeTensor } from "../onnx/encode.js";
import { runSchema } from "./tally.js";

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

/** Of finding.json, what the campaign doesn't know by itself. */
const factsSchema = findingSchema.omit({
  format: true,
  backend: true,
  set: true,
  ordinary: true,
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

export const parcelSchema = z.object({
  facts: factsSchema,
  subject: packedCaseSchema,
  isEarlierFault: z.boolean().optional(),
  between: z.tuple([runSchema, runSchema]).readonly().optional(),
  /** Of the machine on which it failed. */
  cpu: z.string().max(200),
  seconds: z.number().min(0),
  /** The fault of ours that kept it from being shrunk. */
  mishap: z.string().max(2000).optional(),
});

export type Parcel = Omit<Diagnosis, "subject" | "original"> &
  Pick<z.infer<typeof parcelSchema>, "subject" | "cpu" | "seconds" | "mishap">;
