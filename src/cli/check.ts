import { ForeignCode } from "../campaign/recorded-code.js";
import { loadCases } from "../cases/feed.js";
import { withBackend } from "../executor/backend.js";
import { reportOf } from "../findings/check.js";
import { isFinding } from "../oracles/verdict.js";
import { InputError } from "../tensor/input-error.js";
import { BACKEND_OPTIONS, BUDGET_OPTIONS, budgetOf, FEED_OPTIONS, feedOf, requestOf, type Verb } from "./options.js";
import { complain, note, print, printJson } from "./output.js";
import { progressNotes } from "./progress.js";
import { resultText } from "./verdicts.js";

/** Names the case in a complaint that doesn't name a file yet. */
export function about(path: string, error: unknown): unknown {
  if (!(error instanceof InputError) || error.constructor === InputError || error instanceof ForeignCode) return error;
  return new InputError(`${path}: ${error.message}`);
}

export const check: Verb = {
  usage: "check <CASE...>",
  help: "run cases as they are, and say whether each is a bug or rounding",
  options: [...BACKEND_OPTIONS, ...FEED_OPTIONS, ...BUDGET_OPTIONS, "strict", "json"],
  run: (paths, options) =>
    withBackend(requestOf(options), async (backend) => {
      let code = 0;
      for (const path of paths) {
        try {
          const notes: string[] = [];
          const loaded = loadCases(path, { ...feedOf(options), note: (line) => notes.push(line) });
          const report = await reportOf(loaded, backend, {
            budget: budgetOf(options),
            onActivity: progressNotes(note),
          });
          for (const line of notes) note(`${path}: ${line}`);
          if (options.json) printJson({ case: path, ...report, backend: backend.pinned });
          else print(resultText(path, report));
          if (isFinding(report.verdict, options.strict)) code ||= 1;
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          complain((about(path, error) as Error).message);
          code = 2;
        }
      }
      return code;
    }),
};
