// A model keeps its spellings in its metadata, which backends ignore.
import type { ModelProto } from "onnx-buf";
import { z } from "zod";
import type { Graph } from "../graph/graph.js";
import { ASPECTS, type Spelling, spellingsOf } from "../graph/spelling.js";
import { InputError } from "../tensor/input-error.js";

export const SPELLINGS_KEY = "equifuzz.spellings";
const FORMAT = 1;

export function storedSpellings(graph: Graph): string | undefined {
  const values = graph.spellings && [...spellingsOf(graph)];
  return values?.length ? JSON.stringify({ format: FORMAT, values }) : undefined;
}

const aspects = Object.entries(ASPECTS).map(([aspect, values]) => [aspect, z.enum(values).optional()] as const);
const schema = z.object({
  format: z.literal(FORMAT),
  values: z.array(z.tuple([z.string(), z.strictObject(Object.fromEntries(aspects))])),
});

export function spellingsIn({ metadataProps }: ModelProto): Graph["spellings"] {
  const entry = metadataProps.find(({ key }) => key === SPELLINGS_KEY);
  try {
    return entry && new Map(schema.parse(JSON.parse(entry.value)).values as [string, Spelling][]);
  } catch {
    throw new InputError(`its metadata ${SPELLINGS_KEY} is damaged, or was written by a newer equifuzz`);
  }
}
