import { ForeignCode } from "../campaign/recorded-code.js";
import type { InputError } from "../tensor/input-error.js";
import { commandLine } from "./invocation.js";
import { complain } from "./output.js";

/** Code that may not run unasked comes with the command that would run it. */
export const complaintOf = (error: InputError): string =>
  error instanceof ForeignCode
    ? `${error.message}: ${commandLine(...process.argv.slice(2), ...error.flags)}`
    : error.message;

/** For a command that goes on after bad input. Each thing is said once, however many findings meet it. */
export class Complaints {
  readonly #said = new Set<string>();

  add(error: InputError): void {
    const key = error instanceof ForeignCode ? error.flags.join(" ") : error.message;
    if (!this.#said.has(key)) complain(complaintOf(error));
    this.#said.add(key);
  }

  get code(): number {
    return this.#said.size > 0 ? 2 : 0;
  }
}

/** The exit code when there is no finding, and too little was judged to say that all is well. */
export const TOO_LITTLE_JUDGED = 4;
