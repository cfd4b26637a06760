import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { range } from "../../tensor/shape.js";
import { releaseOf } from "../backends/release.js";
import { type Report, runInstaller } from "./command.js";
import { createEnvironment, environmentIn } from "./conda.js";

export interface Needs {
  /** Installed at the backend's version. */
  readonly pinned: readonly string[];
  /** What the pinned packages depend on is left out, and never downloaded. */
  readonly withoutDependencies?: boolean;
  readonly others: readonly string[];
  /** A dependency of the first pinned package whose newer releases may break it, though they are allowed. */
  readonly companion?: string;
  /** The oldest and newest Python 3 that serve. */
  readonly minors: readonly [number, number];
}

/** onnx, with an ml_dtypes that loads at once. Its 0.7 adds over a second to each start of a host. */
export const ONNX_PACKAGES = ["onnx", "ml_dtypes<0.6"];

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
  await createEnvironment(prefix, [`python>=3.${oldest},<3.${newest + 1}`], report);
  return join(prefix, "bin", "python");
}

const pipInstall = (python: string, packages: readonly string[], report: Report): Promise<void> =>
  runInstaller(
    python,
    ["-m", "pip", "install", "--disable-pip-version-check", "--progress-bar", "off", ...packages],
    report,
  );

const metadataOf = (python: string, call: string): string | undefined =>
  outputOf(python, "-c", `from importlib import metadata; print(metadata.${call})`);

/** The oldest companion that a release allows is the one that it was built against. With a newer one, it may load and then crash. */
async function fitCompanion(python: string, { pinned: [main], companion }: Needs, report: Report): Promise<void> {
  if (!companion) return;
  const requirements = metadataOf(python, `requires("${main}")`) ?? "";
  const oldest = new RegExp(`'${companion}[^']*>=\\s*([\\w.]+)`).exec(requirements)?.[1];
  if (oldest === undefined || oldest === metadataOf(python, `version("${companion}")`)) return;
  report(`Installing ${companion} ${oldest}, which ${main} was built against`);
  await pipInstall(python, [`${companion}==${oldest}`], report);
}

export const pythonIn = (folder: string): string => join(environmentIn(folder), "bin", "python");

/** An install without a version is named by the version that it turned out to be as well, which findings name. */
export const namesFor = (folder: string, backend: string, main: string): string[] => [
  `${backend.split("@")[0]}@${metadataOf(pythonIn(folder), `version("${main}")`)}`,
  backend,
];

export async function installFromPyPI(
  folder: string,
  backend: string,
  needs: Needs,
  report: Report,
): Promise<string[]> {
  const { pinned, withoutDependencies, others, minors } = needs;
  const [release, python] = [releaseOf(backend), pythonIn(folder)];
  report(`Making a Python environment for ${backend}`);
  await runInstaller(await findPython(minors, folder, report), ["-m", "venv", environmentIn(folder)], report);
  const own = pinned.map((name) => (release ? `${name}==${release}` : name));
  for (const packages of withoutDependencies ? [others, ["--no-deps", ...own]] : [[...own, ...others]])
    await pipInstall(python, packages, report).catch((error: Error) => {
      throw new InputError(`${error.message}. For a build of your own, run with --backend ${backend} --python PATH`);
    });
  await fitCompanion(python, needs, report);
  return namesFor(folder, backend, pinned[0]);
}
