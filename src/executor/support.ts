// The support table: which opsets, operators and types a backend takes. It is probed once, and then cached.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { refusedOpsOf } from "../generators/probes.js";
import { GENERATOR_VERSION, type Support } from "../generators/space.js";
import { writeAtomically } from "../onnx/files.js";
import { profileSchema } from "../ops/profile.js";
import { DRAWN_OPS } from "../ops/table.js";
import { DTYPES } from "../tensor/dtype.js";
import type { Backend } from "./backend.js";
import { cacheFolder } from "./install/cache.js";
import { type Probed, probed } from "./probe/probing.js";

export const supportSchema = z.object({
  opsets: z.tuple([z.int().min(1).max(999), z.int().min(1).max(999)]).readonly(),
  dtypes: z.array(z.enum(DTYPES)).readonly(),
  dynamicShapes: z.boolean(),
  refused: z.array(z.string()).readonly(),
  refusesTraits: z.boolean().optional(),
  innerDtypes: z.array(z.enum(DTYPES)).readonly().optional(),
  functions: z.boolean().optional(),
  domains: z.array(z.string()).readonly().optional(),
  patterns: z.array(z.string()).readonly().optional(),
  profile: profileSchema.optional(),
});

/** Raised whenever the probe asks otherwise, which renews all tables. */
const PROBE_VERSION = 2;
const PROGRESS_MILLISECONDS = 3000;

function tablePath(backend: Backend): string {
  const identity = JSON.stringify([
    [GENERATOR_VERSION, PROBE_VERSION],
    DRAWN_OPS,
    DTYPES,
    backend.pinned,
    backend.greeting,
    backend.request.python && backend.host.launch.command,
    backend.set,
    backend.profile,
  ]);
  return join(cacheFolder(), "support", `${createHash("sha256").update(identity).digest("hex").slice(0, 24)}.json`);
}

function closingLines({ support, deadly, isCutShort }: Probed): string[] {
  const refused = refusedOpsOf(support);
  return [
    refused.length > 0 && `It refuses these operators: ${refused.join(", ")}`,
    deadly.length > 0 && `It died or hung on these, so they weren't probed to the end: ${deadly.join(", ")}`,
    isCutShort && "The probe stopped early. What it didn't reach counts as supported, and the next run probes again.",
  ].filter((line) => line !== false);
}

/** `note` hears of the probe's progress, if there has to be one. */
export async function supportOf(backend: Backend, note: (line: string) => void = () => {}): Promise<Support> {
  const path = tablePath(backend);
  try {
    return supportSchema.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    note(`Probing what ${backend.greeting.name} ${backend.greeting.version} supports. This is done once.`);
  }
  let notedAt = performance.now();
  const result = await probed(backend, (done, total) => {
    if (performance.now() < notedAt + PROGRESS_MILLISECONDS) return;
    notedAt = performance.now();
    note(`Probed ${done} of ${total} operators`);
  });
  for (const line of closingLines(result)) note(line);
  try {
    if (!result.isCutShort) writeAtomically(path, JSON.stringify(result.support));
  } catch {
    // Without a cache, the next run probes again.
  }
  return result.support;
}
