import { createHash } from "node:crypto";
import type { Cause } from "./finding.js";

/** An id without its verdict. One cause may give a wrong value in one case, and a wrong shape in the next. */
export const causeIn = (id: string): string => id.replace(/^(wrong-result|wrong-type|nondeterministic)-/, "");

export function hashedId(verdict: string, label: readonly string[], key: readonly unknown[]): string {
  const words = label
    .slice(0, 4)
    .join("-")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 48);
  const hash = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 6);
  return `${verdict}-${words}-${hash}`.replace(/-+/g, "-");
}

/** What a cause lacks adds nothing to the hash, so new kinds of evidence leave other ids as they are. */
export function idOf(
  verdict: string,
  { label, message, damage, pass, ops, traits, frames, options, history, large, optimized }: Cause,
): string {
  const further = [
    ops,
    traits,
    frames && { frames },
    options && { options },
    history && { history },
    large && { large },
    optimized && { optimized },
  ].filter(Boolean);
  const isNamedByEdge = verdict === "error" && traits !== undefined && ops === undefined;
  return hashedId(verdict, label, [isNamedByEdge ? "" : (damage ?? message), pass, ...further]);
}
