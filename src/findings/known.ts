import { existsSync } from "node:fs";
import { inPackage } from "../executor/backends/release.js";
import { readText } from "../onnx/files.js";
import { InputError } from "../tensor/input-error.js";
import type { Finding } from "./finding.js";

export interface KnownEntry {
  readonly pattern: RegExp;
  readonly link: string;
}

const SHIPPED = inPackage("findings/confirmed/known.txt");

/** One id or pattern a line, then its link. `*` and `?` are wildcards, and `BACKEND:` may come first. */
export function readKnown(path: string): KnownEntry[] {
  return readText(path)
    .split(/\r\n|\r|\n/)
    .flatMap((raw, at) => {
      const line = raw
        .replace(/(^|\s)(#|\/\/).*/, "")
        .replace(/\p{Cf}/gu, "")
        .trim();
      const [glob, ...words] = line
        .split(/[\s,;]+/)
        .map((word) => word.replace(/^["']|["']$/g, ""))
        .filter(Boolean);
      if (glob === undefined) return [];
      if (!/^[\w*?:@.-]+$/.test(glob))
        throw new InputError(
          `${path}:${at + 1}: ${JSON.stringify(glob.slice(0, 40))} is neither an id nor a pattern of one`,
        );
      const source = glob.replaceAll(".", "\\.").replace(/\*+/g, ".*").replaceAll("?", ".");
      return [{ pattern: new RegExp(`^${source}$`, "i"), link: words.join(" ") || `${path}:${at + 1}` }];
    });
}

/** The user's list, or without one the bugs that we have confirmed. */
export const knownList = (path?: string): KnownEntry[] =>
  path !== undefined ? readKnown(path) : existsSync(SHIPPED) ? readKnown(SHIPPED) : [];

export function linkOf(
  known: readonly KnownEntry[],
  { id, backend }: Pick<Finding, "id" | "backend">,
): string | undefined {
  const names = [id, `${backend}:${id}`, `${backend.split("@")[0]}:${id}`];
  return known.find(({ pattern }) => names.some((name) => pattern.test(name)))?.link;
}
