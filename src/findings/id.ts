import { createHash } from "node:crypto";
import type { Cause } from "./finding.js";

const FILLER =
  /Error$|^(Check|failed|false|importing|the|Node|Type|Status|Compute|virtual|const|void|common|std|with|was)$/;

/** The first words of a message that say something. */
export const wordsOf = (message: string, backendName: string): string[] =>
  (message.replaceAll(`${backendName}::`, "").match(/[A-Za-z]{3,}/g) ?? [])
    .filter((word) => !FILLER.test(word))
    .slice(0, 4);

/** A name for a finding. `attempt` gives further ones, for when another bug has that name. */
export function idOf(verdict: string, { label, message, pass, ops, frames, options }: Cause, attempt = 0): string {
  const words = label
    .slice(0, 4)
    .join("-")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 48);
  const further = [ops, ops && [], frames && { frames }, options && { options }, attempt].filter(Boolean);
  const hash = createHash("sha256")
    .update(JSON.stringify([message, pass, ...further]))
    .digest("hex");
  return `${verdict}-${words}-${hash.slice(0, 6)}`.replace(/-+/g, "-");
}
