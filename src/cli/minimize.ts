import { existsSync } from "node:fs";
import { join } from "node:path";
import { recordedFor, requireOwnCode } from "../campaign/recorded-code.js";
import { readFinding } from "../findings/finding.js";
import { FINDING_FILE } from "../findings/store.js";
import { BACKEND_OPTIONS, BUDGET_OPTIONS, FEED_OPTIONS, type Options, type Verb } from "./options.js";
import { note } from "./output.js";
import { inThread } from "./thread.js";

/** A finding is minimized on its own backend, unless another is named. */
function withRecorded(path: string, options: Options): Options {
  if (options.backend || !existsSync(join(path, FINDING_FILE))) return options;
  const recorded = recordedFor(path, readFinding(join(path, FINDING_FILE)).backend, options, note);
  requireOwnCode(recorded, path);
  return { ...options, backend: [recorded.backend], python: options.python ?? recorded.python };
}

export const minimize: Verb = {
  usage: "minimize <CASE>",
  help: "shrink a failing case, and save it as a finding",
  options: [...BACKEND_OPTIONS, ...FEED_OPTIONS, ...BUDGET_OPTIONS, "out", "strict", "json"],
  run: ([path], options) =>
    inThread(new URL("./minimizing.js", import.meta.url), { path, options: withRecorded(path, options) }),
};
