import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { blaming } from "../../onnx/files.js";
import { coverageFolder } from "../install/cache.js";

/** The path of a file in the cache, which `make` writes if it is missing. No reader sees half of it. */
export async function cached(name: string, make: (path: string) => Promise<void>): Promise<string> {
  const [folder, path] = [coverageFolder(), join(coverageFolder(), name)];
  if (existsSync(path)) return path;
  blaming(`the cache ${folder} (see EQUIFUZZ_CACHE)`, () => mkdirSync(folder, { recursive: true }));
  const unfinished = `${path}.${randomUUID()}`;
  try {
    await make(unfinished);
    renameSync(unfinished, path);
    return path;
  } finally {
    rmSync(unfinished, { force: true });
  }
}
