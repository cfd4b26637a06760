import { closeSync, fstatSync, mkdirSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { blaming, PARTIAL } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";

/**
 * Takes a campaign's folder, clears away what a killed one left half-written, and returns how to give it up.
 * The lock is the operating system's, so it lasts just as long as its owner, however that one ends.
 */
export async function lockFolder(out: string): Promise<() => void> {
  // A native addon, which no other command needs.
  const { tryLock } = await import("fs-native-extensions");
  const path = join(out, ".lock");
  return blaming(out, () => {
    mkdirSync(out, { recursive: true });
    const file = openSync(path, "a");
    // A file that its owner removed after we opened it keeps nobody out.
    if (!tryLock(file) || fstatSync(file).nlink === 0) {
      closeSync(file);
      throw new InputError("another campaign is using this folder");
    }
    for (const name of readdirSync(out))
      if (name.startsWith(PARTIAL)) rmSync(join(out, name), { recursive: true, force: true });
    return () => {
      rmSync(path, { force: true });
      closeSync(file);
    };
  });
}
