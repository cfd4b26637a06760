// The code that a stored finding or campaign names, and whether it may run unasked.
import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { type Code, foreignIn } from "../executor/own-code.js";
import { InputError } from "../tensor/input-error.js";
import { hasState, readStates, type State } from "./state.js";

/** A stored file names code that isn't the user's. `flags` name it on a command line. */
export class ForeignCode extends InputError {
  constructor(
    message: string,
    readonly flags: readonly string[],
  ) {
    super(message);
  }
}

/** `folder` is a campaign's, or a finding's, which may lie in one. */
function homeOf(folder: string): string {
  const own = realpathSync(folder);
  return [own, dirname(own)].find(hasState) ?? own;
}

const campaignsIn = (home: string): State[] => (hasState(home) ? readStates(home, () => {}) : []);

/** A backend that `folder` names, with the Python that its campaign ran it in, unless the user gives one. */
export function recordedIn(folder: string, backend: string, given: Pick<Code, "python">): Code & { backend: string } {
  const requests =
    given.python === undefined ? campaignsIn(homeOf(folder)).map(({ settings }) => settings.request) : [];
  return { backend, python: requests.findLast((request) => request.backend === backend)?.python };
}

/** The user's own flags are no part of `code`. */
export function requireOwnCode(code: Code, folder: string): void {
  const stored = homeOf(folder);
  const foreign = foreignIn(code, stored);
  if (foreign.length === 0) return;
  const flags = Object.entries(code).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
  throw new ForeignCode(
    foreign[0].startsWith("/") && !existsSync(foreign[0])
      ? `${folder}: it names ${foreign[0]}, which isn't here. Give the path of your copy in`
      : `${folder}: it names the code ${foreign[0]}, which you haven't named before, installed or tracked in git. If you trust that code, run`,
    flags,
  );
}

/** The same for one finding, which stands by itself: without its campaign's Python, it runs in the backend's usual one. */
export function recordedFor(
  folder: string,
  backend: string,
  given: Pick<Code, "python">,
  note: (line: string) => void,
): Code & { backend: string } {
  const recorded = recordedIn(folder, backend, given);
  try {
    requireOwnCode({ python: recorded.python, backend: recorded.python && backend }, folder);
    return recorded;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    note(`warning: the campaign of ${folder} ran with --python ${recorded.python}, which is used only if you name it`);
    return { backend };
  }
}
