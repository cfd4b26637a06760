// What a campaign keeps of the compiler's code that it has reached.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { z } from "zod";
import type { CodeMap } from "../executor/code.js";
import type { Change } from "./change.js";
import { changedLinesOf } from "./changed-lines.js";
import { isTest } from "./sources.js";

const MOST_POINTS = 2 ** 28;

const changedLineSchema = z.object({
  line: z.int(),
  /** Any of them reaches it. */
  points: z.array(z.int().min(0)),
  /** Loading the compiler runs it. */
  atLoad: z.literal(true).optional(),
});

const unpacked = (text: string): Buffer =>
  inflateRawSync(Buffer.from(text, "base64"), { maxOutputLength: MOST_POINTS / 8 });
const packed = (bits: Uint8Array): string => deflateRawSync(bits, { level: 1 }).toString("base64");

function isWhole({ total, bits }: { total: number; bits: string }): boolean {
  try {
    return unpacked(bits).length === Math.ceil(total / 8);
  } catch {
    return false;
  }
}

export const codeSchema = z
  .object({
    unit: z.string(),
    fingerprint: z.string(),
    total: z.int().min(0).max(MOST_POINTS),
    reached: z.int().min(0),
    /** A bit for each point, deflated, in base64. */
    bits: z.string(),
    /** Those files of the change whose lines the build knows. */
    changed: z.array(z.object({ file: z.string(), lines: z.array(changedLineSchema) })).default([]),
  })
  .refine(isWhole, "its bits are damaged");

export type Code = z.infer<typeof codeSchema>;

const unpackedBits = new WeakMap<Code, Uint8Array>();

function bitsOf(code: Code): Uint8Array {
  if (!unpackedBits.has(code)) unpackedBits.set(code, unpacked(code.bits));
  return unpackedBits.get(code)!;
}

export const hasReached = (code: Code, point: number): boolean => (bitsOf(code)[point >> 3] & (1 << (point & 7))) !== 0;

export const pointsOf = (code: Code): number[] =>
  [...Array(code.total).keys()].filter((point) => hasReached(code, point));

export function startCode({ unit, size, fingerprint, files = [], atLoad }: CodeMap, change: Change = []): Code {
  const loaded = new Set(atLoad);
  const changed = files.flatMap((file) => {
    const hunks = change.filter((hunk) => hunk.file === file.path);
    if (hunks.length === 0 || isTest(file.path)) return [];
    const lines = [...changedLinesOf(file, hunks)].map(([line, points]) => ({
      line,
      points,
      ...(points.some((point) => loaded.has(point)) && { atLoad: true as const }),
    }));
    return { file: file.path, lines };
  });
  // A file that is deleted has no line left to run.
  for (const { file, head } of files.length > 0 ? change : [])
    if (head[1] === 1 && !changed.some((own) => own.file === file)) changed.push({ file, lines: [] });
  return { unit, fingerprint, total: size, reached: 0, bits: packed(new Uint8Array(Math.ceil(size / 8))), changed };
}

/** Gives those of `points` that are new. */
export function addReached(code: Code, points: Iterable<number>): number[] {
  const [bits, fresh] = [bitsOf(code), [] as number[]];
  for (const point of points) {
    if (point >= code.total || hasReached(code, point)) continue;
    bits[point >> 3] |= 1 << (point & 7);
    fresh.push(point);
  }
  code.reached += fresh.length;
  if (fresh.length > 0) code.bits = packed(bits);
  return fresh;
}

/** What several campaigns on one build have reached together. */
export function merged([first, ...others]: readonly Code[]): Code {
  if (others.length === 0) return first;
  const sum = { ...first, changed: [first, ...others].flatMap(({ changed }) => changed) };
  for (const other of others) addReached(sum, pointsOf(other));
  return sum;
}
