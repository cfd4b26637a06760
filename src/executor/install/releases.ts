// Asks a registry, through its own client, which releases a package has.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { InputError, messageOf } from "../../tensor/input-error.js";
import { CHANNEL } from "./conda.js";

const PATIENCE_MILLISECONDS = 120_000;

export interface Release {
  readonly version: string;
  /** Why it can't be had, if it can't. */
  readonly obstacle?: string;
}

/** Oldest first. */
export const inOrder = (releases: Iterable<string>): string[] =>
  [...new Set(releases)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

async function outputOf(command: string, args: string[]): Promise<string> {
  const limits = { timeout: PATIENCE_MILLISECONDS, maxBuffer: 2 ** 28 };
  const { stdout } = await promisify(execFile)(command, args, limits).catch((error: unknown) => {
    const lines = messageOf(error).split("\n");
    throw new InputError(
      `${command} can't list the releases: ${lines.find((line) => /error/i.test(line)) ?? lines[0]}`,
    );
  });
  return stdout;
}

/** Development builds and candidates are no releases. */
const versionsIn = (text: string): string[] =>
  text.split(/[\s,"[\]]+/).filter((word) => /^\d+(\.\d+)+(\.post\d+)?$/.test(word));

export const npmReleases = async (name: string): Promise<Release[]> =>
  versionsIn(await outputOf("npm", ["view", name, "versions", "--json"])).map((version) => ({ version }));

export async function condaReleases(name: string): Promise<Release[]> {
  const found = await outputOf("micromamba", ["search", "--json", ...CHANNEL, name]);
  const { result } = JSON.parse(found) as { result: { pkgs: { version: string }[] } };
  return versionsIn([...new Set(result.pkgs.map(({ version }) => version))].join()).map((version) => ({ version }));
}

/** pip lists only what it could install. Its verbose log names the files that it has passed over. */
export function releasesInPipLog(log: string, python: string): Release[] {
  const available = versionsIn(/^Available versions:(.*)/m.exec(log)?.[1] ?? "");
  const obstacles = new Map<string, string>();
  for (const [, reason, file] of log.matchAll(
    /Skipping link: (.*): \S*\/[^/\s]*?-(\d[^-/\s]*?)(?:-[^/\s]*\.whl|\.tar\.gz)\b/g,
  ))
    for (const version of versionsIn(file))
      if (!available.includes(version) && (!obstacles.has(version) || reason.startsWith("yanked")))
        obstacles.set(
          version,
          reason.startsWith("yanked") ? "withdrawn from PyPI" : `no wheel for python3 (${python}) on this platform`,
        );
  return [
    ...available.map((version) => ({ version })),
    ...[...obstacles].map(([version, obstacle]) => ({ version, obstacle })),
  ];
}

export async function pypiReleases(name: string): Promise<Release[]> {
  const flags = ["-vv", "--disable-pip-version-check", "--ignore-requires-python"];
  const log = await outputOf("python3", ["-m", "pip", "index", "versions", ...flags, name]);
  return releasesInPipLog(log, (await outputOf("python3", ["--version"])).trim());
}
