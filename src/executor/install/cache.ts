import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

/** Where installed backends and support tables live. It may not exist yet. */
export function cacheFolder(): string {
  const { EQUIFUZZ_CACHE: own, XDG_CACHE_HOME: shared } = process.env;
  if (own) return resolve(own);
  return join(shared && isAbsolute(shared) ? shared : join(homedir(), ".cache"), "equifuzz");
}
