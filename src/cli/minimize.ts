import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { recordedFor, requireOwnCode } from "../campaign/recorded-code.js";
import { readFinding } from "../findings/finding.js";
import { FINDING_FILE, soundFindingsIn } from "../findings/store.js";
import type { MinimizeTask } from "./minimizing.js";
import { BACKEND_OPTIONS, BASELINE_OPTIONS, BUDGET_OPTIONS, FEED_OPTIONS, type Options, type Verb } from "./options.js";
import { note } from "./output.js";
import { inThread } from "./thread.js";

/** The folder of the finding that `path` is, or whose original it is. */
const findingFolderOf = (path: string): string | undefined =>
  [path, ...(basename(path) === "original" ? [dirname(path)] : [])].find((own) => existsSync(join(own, FINDING_FILE)));

/** A finding is minimized as it was found, and on its own backend unless another is named. */
function taskOf(path: string, options: Options): MinimizeTask {
  const folder = findingFolderOf(path);
  if (folder === undefined) return { path, options };
  if (options.backend) return { path, options, finding: soundFindingsIn(folder)[0] };
  const finding = readFinding(join(folder, FINDING_FILE));
  const recorded = recordedFor(folder, finding.backend, options, note);
  requireOwnCode(recorded, folder);
  return {
    path,
    finding: { finding, path: folder },
    options: { ...options, backend: [recorded.backend], python: options.python ?? recorded.python },
  };
}

export const minimize: Verb = {
  usage: "minimize <CASE>",
  help: "shrink a failing case, and save it as a finding",
  options: [...BACKEND_OPTIONS, ...BASELINE_OPTIONS, ...FEED_OPTIONS, ...BUDGET_OPTIONS, "out", "strict", "json"],
  run: ([path], options) => inThread(new URL("./minimizing.js", import.meta.url), taskOf(path, options)),
};
