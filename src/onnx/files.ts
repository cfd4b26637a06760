import { randomUUID } from "node:crypto";
import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { InputError } from "../tensor/input-error.js";
import { LIMITS } from "../tensor/limits.js";

/** The system's words for a failed file operation. */
export function systemReason(error: unknown): string | undefined {
  const { errno, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  return syscall && errno ? getSystemErrorMap().get(errno)?.[1] : undefined;
}

/** Runs `read`, and blames `path` for what it finds wrong. */
export function blaming<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const reason = error instanceof InputError ? error.message : systemReason(error);
    if (reason === undefined) throw error;
    throw new InputError(reason.startsWith(path) ? reason : `${path}: ${reason}`);
  }
}

export const readBytes = (path: string, limit: number = LIMITS.fileBytes): Buffer =>
  blaming(path, () => {
    const stats = statSync(path);
    if (!stats.isFile()) throw new InputError("it is not a file");
    if (stats.size > limit) throw new InputError(`it is larger than the limit of ${limit} bytes`);
    const bytes = readFileSync(path);
    if (bytes.toString("latin1", 0, 23) === "version https://git-lfs")
      throw new InputError("it is a Git LFS pointer. Run: git lfs pull");
    return bytes;
  });

/** Text as editors save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function textOf(bytes: Uint8Array): string {
  const encoding =
    bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

export const readText = (path: string): string => textOf(readBytes(path, LIMITS.textBytes));

/** What is still being written starts with this, and may be deleted once its writer is gone. */
export const PARTIAL = ".partial-";

function publish(path: string, write: (partial: string) => void): void {
  const partial = join(dirname(path), `${PARTIAL}${basename(path).slice(0, 40)}-${randomUUID()}`);
  blaming(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    try {
      write(partial);
      renameSync(partial, path);
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  });
}

function writeDurably(path: string, content: string | Uint8Array): void {
  const file = openSync(path, "w");
  try {
    writeFileSync(file, content);
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** A reader sees the old file or the whole new one. */
export const writeAtomically = (path: string, content: string | Uint8Array): void =>
  publish(path, (partial) => writeDurably(partial, content));

/** Contents by relative path. A path that ends in a slash is a folder. */
export type Files = ReadonlyMap<string, string | Uint8Array>;

/** The folder appears whole or not at all. It must not exist yet. */
export function writeFolder(path: string, files: Files, durably = true): void {
  publish(path, (partial) => {
    for (const [name, content] of files) {
      const isFolder = name.endsWith("/");
      mkdirSync(join(partial, isFolder ? name : dirname(name)), { recursive: true });
      if (!isFolder) (durably ? writeDurably : writeFileSync)(join(partial, name), content);
    }
  });
}
