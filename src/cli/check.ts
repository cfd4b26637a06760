import { loadCases } from "../cases/feed.js";
import { withBackend } from "../executor/backend.js";
import { InputError } from "../tensor/input-error.js";
import { BACKEND_OPTIONS, BUDGET_OPTIONS, budgetOf, FEED_OPTIONS, feedOf, requestOf, type Verb } from "./options.js";
import { complain, note } from "./output.js";
import { resultOf, showResult } from "./verdicts.js";

/** Names the case in a complaint that doesn't name a file yet. */
export function about(path: string, error: unknown): unknown {
  if (!(error instanceof InputError) || error.constructor === InputError) return error;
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
          const result = await resultOf(loaded, backend, budgetOf(options));
          for (const line of notes) note(`${path}: ${line}`);
          if (showResult(path, result, backend, options)) code ||= 1;
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          complain((about(path, error) as Error).message);
          code = 2;
        }
      }
      return code;
    }),
};
