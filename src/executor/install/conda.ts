// Installs from conda-forge, for a package whose build on PyPI is mostly for GPUs.
import { join } from "node:path";
import { type Report, runInstaller } from "./command.js";

export const CHANNEL = ["--override-channels", "-c", "conda-forge"];

export const createEnvironment = (prefix: string, specs: readonly string[], report: Report): Promise<void> =>
  runInstaller("micromamba", ["create", "--yes", "--quiet", "--prefix", prefix, ...CHANNEL, ...specs], report);

export const environmentIn = (folder: string): string => join(folder, "venv");
