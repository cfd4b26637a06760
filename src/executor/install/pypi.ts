import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { range } from "../../tensor/shape.js";
import { releaseOf } from "../backends/release.js";
import { type Report, runInstaller } from "./command.js";
import { findInstall, installAtomically } from "./store.js";

export interface Needs {
  /** Installed at the backend's version. */
  readonly pinned: readonly string[];
  /** What the pinned packages depend on is left out, and never downloaded. */
  readonly withoutDependencies?: boolean;
  readonly others: readonly string[];
  /** The oldest and newest Python 3 that serve. */
  readonly minors: readonly [number, number];
}

function outputOf(command: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(command, args, { encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

/** Looks on PATH, then asks uv for one that it has, then has micromamba make one inside `folder`. */
async function findPython([oldest, newest]: Needs["minors"], folder: string, report: Report): Promise<string> {
  const named = range(newest - oldest + 1).map((back) => `python3.${newest - back}`);
  for (const python of ["python3", ...named, outputOf("uv", "python", "find", `>=3.${oldest},<3.${newest + 1}`)]) {
    const minor = Number(python && outputOf(python, "-c", "import sys, venv, ensurepip; print(sys.version_info[1])"));
    if (minor >= oldest && minor <= newest) return python!;
  }
  if (outputOf("micromamba", "--version") === undefined) {
    throw new InputError(
      `it needs Python 3.${oldest} to 3.${newest} with venv. Put one on PATH, run "uv python install 3.${newest}", or install micromamba`,
    );
  }
  const prefix = join(folder, "python");
  await runInstaller(
    "micromamba",
    [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "-c",
      "conda-forge",
      `python>=3.${oldest},<3.${newest + 1}`,
    ],
    report,
  );
  return join(prefix, "bin", "python");
}

/** An install without a version is published under the version that it turned out to be as well, which findings name. */
export async function installFromPyPI(
  backend: string,
  { pinned, withoutDependencies, others, minors }: Needs,
  report: Report,
): Promise<void> {
  const release = releaseOf(backend);
  if (findInstall(backend)) return;
  await installAtomically(async (folder) => {
    const python = join(folder, "venv", "bin", "python");
    report(`Making a Python environment for ${backend}`);
    await runInstaller(await findPython(minors, folder, report), ["-m", "venv", join(folder, "venv")], report);
    const own = pinned.map((name) => (release ? `${name}==${release}` : name));
    for (const packages of withoutDependencies ? [others, ["--no-deps", ...own]] : [[...own, ...others]])
      await runInstaller(
        python,
        ["-m", "pip", "install", "--disable-pip-version-check", "--progress-bar", "off", ...packages],
        report,
      ).catch((error: Error) => {
        throw new InputError(`${error.message}. For a build of your own, run with --backend ${backend} --python PATH`);
      });
    const version = outputOf(python, "-c", `from importlib.metadata import version; print(version("${pinned[0]}"))`);
    return [`${backend.split("@")[0]}@${version}`, backend];
  });
}
