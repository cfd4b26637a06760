// The support table: which opsets, operators and types a backend takes. It is probed once, and cached as a hint.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { z } from "zod";
import { refusedOpsOf } from "../generators/probes.js";
import { GENERATOR_VERSION, type Support } from "../generators/space.js";
import { writeAtomically } from "../onnx/files.js";
import { profileSchema } from "../ops/profile.js";
import { DRAWN_OPS } from "../ops/table.js";
import { DTYPES } from "../tensor/dtype.js";
import type { Backend } from "./backend.js";
import { cacheFolder, hashOf } from "./install/cache.js";
import type { Prober, Question } from "./probe/prober.js";
import { frameOf, type Probed, probed, warmProber } from "./probe/probing.js";
import { noLongerRefused, type Table } from "./probe/table.js";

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
  drawings: z.record(z.string(), z.number().optional()).optional(),
  isLifted: z.boolean().optional(),
  profile: profileSchema.optional(),
});

/** Raised whenever the probe asks otherwise, which renews all tables. */
const TABLE_FORMAT = 3;
const PROGRESS_MILLISECONDS = 3000;

const questionSchema = z.custom<Question>((value) => (value as Question | undefined)?.model instanceof Uint8Array);
const tableSchema = z.object({
  format: z.literal(TABLE_FORMAT),
  refusals: z.record(z.string(), questionSchema),
  sample: z.array(questionSchema),
});

/**
 * Where the backend's table is kept, and then those that may stand in for it. A release that we installed has its own
 * alone, so that a seed means the same on every machine. A build of the user's may borrow any other build's.
 */
function tablePaths({ definition, request, greeting, pinned, set, profile }: Backend): string[] {
  const { name, version, dtypes, innerDtypes, domains, refusesTraits } = greeting;
  const code = definition.installIn ? [] : [pinned, definition.sources?.(request.backend)];
  const identity = [GENERATOR_VERSION, TABLE_FORMAT, DRAWN_OPS, DTYPES, name, code, set, profile];
  const folder = join(cacheFolder(), "support", hashOf([identity, dtypes, innerDtypes, domains, refusesTraits]));
  const [released, built] = ["released", "built"].map((kind) => join(folder, `${kind}-${hashOf(version)}.v8`));
  if (definition.installIn && request.python === undefined) return [released];
  const others = (existsSync(folder) ? readdirSync(folder) : []).map((file) => join(folder, file));
  const ageOf = (path: string): number => -(statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  return [built, released, ...others.sort((a, b) => ageOf(a) - ageOf(b))];
}

function firstTableIn(paths: readonly string[]): Table | undefined {
  for (const path of paths)
    try {
      return tableSchema.parse(deserialize(readFileSync(path)));
    } catch {
      // It is missing or damaged.
    }
  return undefined;
}

const refusing = (frame: Support, keys: readonly string[]): Support => ({
  ...frame,
  refused: keys.toSorted(),
  refusesTraits: keys.some((key) => key.includes("/")),
});

function closingLines(support: Support, { deadly, isCutShort }: Probed): string[] {
  const refused = refusedOpsOf(support);
  return [
    refused.length > 0 && `It refuses these operators: ${refused.join(", ")}`,
    deadly.length > 0 && `It died or hung on these, so they weren't probed to the end: ${deadly.join(", ")}`,
    isCutShort && "The probe stopped early. What it didn't reach counts as supported, and the next run probes again.",
  ].filter((line) => line !== false);
}

async function probedAfresh(prober: Prober, frame: Support, path: string, note: Note): Promise<Support> {
  const { name, version } = prober.backend.greeting;
  note(`Probing what ${name} ${version} supports. This is done once.`);
  let notedAt = performance.now();
  const result = await probed(prober, frame, (done, total) => {
    if (performance.now() < notedAt + PROGRESS_MILLISECONDS) return;
    notedAt = performance.now();
    note(`Probed ${done} of ${total} operators`);
  });
  const support = refusing(frame, Object.keys(result.table.refusals));
  for (const line of closingLines(support, result)) note(line);
  try {
    // Without a model that ran, nothing could show later that the table is wrong.
    if (!result.isCutShort && result.table.sample.length > 0)
      writeAtomically(path, serialize({ format: TABLE_FORMAT, ...result.table }));
  } catch {
    // Without a cache, the next run probes again.
  }
  return support;
}

type Note = (line: string) => void;

/** `note` hears of a probe's progress. `seed` picks what a slow compiler is asked again, when there is no time for all. */
export async function supportOf(backend: Backend, note: Note = () => {}, seed = ""): Promise<Support> {
  const [paths, prober] = [tablePaths(backend), await warmProber(backend)];
  const [table, frame] = [firstTableIn(paths), await frameOf(prober)];
  const lifted = table && (await noLongerRefused(prober, table, seed));
  if (!lifted) return probedAfresh(prober, frame, paths[0], note);
  const ops = [...new Set([...lifted].map(({ op }) => op))].sort();
  if (ops.length > 0) note(`It refuses less than it did of these operators: ${ops.join(", ")}`);
  return refusing(
    frame,
    Object.keys(table.refusals).filter((key) => !lifted.has(table.refusals[key])),
  );
}
