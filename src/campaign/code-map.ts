// A campaign's folder keeps the map of the build's code, so that `report` needs no backend to say what its points are.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import type { CodeMap } from "../executor/code.js";
import { readBytes, writeAtomically } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";

const pointSchema = z.object({
  id: z.int(),
  lines: z.array(z.int()),
  function: z.string(),
  branch: z.object({ line: z.int(), arm: z.int() }).optional(),
});

const savedSchema = z.object({
  files: z.array(z.object({ path: z.string(), source: z.string().optional(), points: z.array(pointSchema) })),
  atLoad: z.array(z.int()).optional(),
});

export type SavedMap = z.infer<typeof savedSchema>;

/** A folder may hold campaigns on several builds. */
const pathIn = (out: string, fingerprint: string): string =>
  join(out, `code-${createHash("sha256").update(fingerprint).digest("hex").slice(0, 12)}.json.gz`);

/** A build without line numbers has nothing to keep. */
export function saveCodeMap(out: string, { fingerprint, files, atLoad }: CodeMap): void {
  if (files) writeAtomically(pathIn(out, fingerprint), gzipSync(JSON.stringify({ files, atLoad })));
}

export function readCodeMap(out: string, fingerprint: string): SavedMap | undefined {
  const path = pathIn(out, fingerprint);
  if (!existsSync(path)) return undefined;
  const bytes = readBytes(path);
  try {
    return savedSchema.parse(JSON.parse(gunzipSync(bytes).toString()));
  } catch {
    throw new InputError(`${path}: it is cut short, or not a map of a compiler's code`);
  }
}
