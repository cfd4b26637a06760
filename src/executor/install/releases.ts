// Asks a registry, through its own client, which releases a package has.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { InputError, messageOf } from "../../tensor/input-error.js";

const PATIENCE_MILLISECONDS = 120_000;

/** Development builds and candidates are left out. */
async function listedBy(command: string, args: string[], listIn: (output: string) => string): Promise<string[]> {
  const { stdout } = await promisify(execFile)(command, args, { timeout: PATIENCE_MILLISECONDS }).catch(
    (error: unknown) => {
      const lines = messageOf(error).split("\n");
      throw new InputError(
        `${command} can't list the releases: ${lines.find((line) => /error/i.test(line)) ?? lines[0]}`,
      );
    },
  );
  return listIn(stdout)
    .split(/[\s,"[\]]+/)
    .filter((word) => /^\d+(\.\d+)+(\.post\d+)?$/.test(word));
}

export const npmReleases = (name: string): Promise<string[]> =>
  listedBy("npm", ["view", name, "versions", "--json"], (output) => output);

export const pypiReleases = (name: string): Promise<string[]> =>
  listedBy(
    "python3",
    ["-m", "pip", "index", "versions", "--disable-pip-version-check", "--ignore-requires-python", name],
    (output) => /^Available versions:(.*)/m.exec(output)?.[1] ?? "",
  );
