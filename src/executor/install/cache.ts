import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** A file name for what is cached under this key. */
export const hashOf = (key: unknown): string =>
  createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 24);

/** Where installed backends and support tables live. It may not exist yet. */
export function cacheFolder(): string {
  const { EQUIFUZZ_CACHE: own, XDG_CACHE_HOME: shared } = process.env;
  if (own) return resolve(own);
  return join(shared && isAbsolute(shared) ? shared : join(homedir(), ".cache"), "equifuzz");
}

export const coverageFolder = (): string => join(cacheFolder(), "coverage-1");
