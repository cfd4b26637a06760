// The points of one library, worked out once for each build.
import { createHash } from "node:crypto";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { blaming } from "../../onnx/files.js";
import { InputError } from "../../tensor/input-error.js";
import { blocksOf } from "./blocks.js";
import { cached } from "./cached.js";
import { bytesIn, type Library } from "./elf.js";
import { type PointsBySource, pointsBySource } from "./lines.js";
import { countersOf, edgesOf, hasLines } from "./sancov.js";

/** Raise it when the same library comes to have other points. */
const VERSION = 2;
const HEADER_WORDS = 3;

export interface Plan {
  readonly library: Library;
  readonly digest: string;
  /** It holds the `struct plan` of native/coverage.c. */
  readonly file: string;
  readonly size: number;
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha1").update(String(VERSION));
  await pipeline(createReadStream(path, { highWaterMark: 2 ** 20 }), hash);
  return hash.digest("hex");
}

async function pointsOf(library: Library): Promise<Uint32Array> {
  const counters = countersOf(library);
  if (counters) return edgesOf(library, counters);
  if (!library.isX86)
    throw new InputError(
      `${library.path}: breakpoints work on x86-64 only. Build it with SanitizerCoverage's counters`,
    );
  const blocks = await blocksOf(library);
  if (blocks.length === 0) throw new InputError(`${library.path}: no function was found in it`);
  return blocks;
}

export async function planOf(library: Library): Promise<Plan> {
  const digest = await digestOf(library.path);
  const file = await cached(`plan-${digest}`, async (path) => {
    const addresses = await pointsOf(library);
    const words = new Uint32Array(HEADER_WORDS + addresses.length);
    words.set([addresses.length, countersOf(library)?.address ?? 0, Number(hasLines(library))]);
    words.set(addresses, HEADER_WORDS);
    blaming(path, () => writeFileSync(path, words));
  });
  return { library, digest, file, size: bytesIn(file, { offset: 0, size: 4 }).readUInt32LE() };
}

export async function linesOf({ library, digest, file, size }: Plan): Promise<PointsBySource> {
  if (!hasLines(library)) return [];
  const lines = await cached(`lines-${digest}.json`, async (path) => {
    const { buffer, byteOffset } = bytesIn(file, { offset: 4 * HEADER_WORDS, size: 4 * size });
    const points = await pointsBySource(library, new Uint32Array(buffer, byteOffset, size));
    blaming(path, () => writeFileSync(path, JSON.stringify(points)));
  });
  return blaming(lines, () => JSON.parse(readFileSync(lines, "utf8")) as PointsBySource);
}
