/** The user's mistake or file, as opposed to ours or the backend's. It ends a command with one line and exit code 2. */
export class InputError extends Error {
  override name = "InputError";
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
