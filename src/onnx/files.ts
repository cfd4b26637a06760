import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { getSystemErrorMap } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import writeFileAtomic from "write-file-atomic";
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

/** UTF-8, or the encoding that its byte order mark names. */
export const textOf = (bytes: Uint8Array): string => legacyHookDecode(bytes, "utf-8");

export function readText(path: string): string {
  const text = textOf(readBytes(path, LIMITS.textBytes));
  if (text.includes("\0")) throw new InputError(`${path}: it is not text in UTF-8. Save it in that encoding`);
  return text;
}

/** A reader of a file sees the old one or the whole new one. A link stays a link, and a FIFO or a device is written to. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  blaming(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    const isReplaceable = existsSync(path) ? statSync(path).isFile() : !lstatSync(path, { throwIfNoEntry: false });
    if (!isReplaceable) return writeFileSync(path, content);
    // The library's own write takes a short one for a whole one, so a full disk would cut the file short.
    writeFileAtomic.sync(path, "", { tmpfileCreated: (temporary) => writeFileSync(temporary, content) });
  });
}

/** A folder that is still being written starts with this, and may be deleted once its writer is gone. */
export const PARTIAL = ".partial-";

/** Contents by relative path. A path that ends in a slash is a folder. */
export type Files = ReadonlyMap<string, string | Uint8Array>;

/** The folder appears whole or not at all. It must not exist yet. */
export function writeFolder(path: string, files: Files, durably = true): void {
  const partial = join(dirname(path), `${PARTIAL}${basename(path).slice(0, 40)}-${randomUUID()}`);
  blaming(path, () => {
    mkdirSync(partial, { recursive: true });
    try {
      for (const [name, content] of files) {
        const isFolder = name.endsWith("/");
        mkdirSync(join(partial, isFolder ? name : dirname(name)), { recursive: true });
        if (!isFolder) writeFileSync(join(partial, name), content, { flush: durably });
      }
      renameSync(partial, path);
    } finally {
      rmSync(partial, { recursive: true, force: true });
    }
  });
}
