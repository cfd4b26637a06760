// An install is built in a folder of its own, and a link under its name is made last. So an interrupted install has
// no name, and nothing is moved, which a Python environment would not survive.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import type { BackendRequest } from "../backends/definition.js";
import { cacheFolder } from "./cache.js";

const namesFolder = (): string => join(cacheFolder(), "backends");
const buildsFolder = (): string => join(cacheFolder(), "builds");
const entriesOf = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

export function findInstall(name: string): string | undefined {
  const folder = join(namesFolder(), name);
  return existsSync(folder) ? folder : undefined;
}

export function requireInstall({ backend, installedIn }: BackendRequest): string {
  const folder = installedIn ?? findInstall(backend);
  if (folder !== undefined) return folder;
  const releases = installedNames().filter((name) => name.split("@")[0] === backend.split("@")[0]);
  const instead = releases.length > 0 ? `, only ${releases.join(" and ")}` : "";
  throw new InputError(`${backend} is not installed${instead}. Run: equifuzz backends install ${backend}`);
}

export const installedNames = (): string[] => entriesOf(namesFolder()).filter((name) => findInstall(name));

/** Has `fill` build an install in an empty folder, and publishes it under the names that `fill` returns. It replaces that of the name `broken`. */
export async function installAtomically(
  fill: (folder: string) => Promise<readonly string[]>,
  broken: string,
): Promise<void> {
  const replaced = targetOf(join(namesFolder(), broken));
  mkdirSync(namesFolder(), { recursive: true });
  mkdirSync(buildsFolder(), { recursive: true });
  const folder = mkdtempSync(join(buildsFolder(), `${process.pid}-`));
  try {
    for (const name of await fill(folder)) publish(folder, name, replaced);
  } finally {
    removeAbandonedBuilds(basename(folder));
  }
}

function publish(folder: string, name: string, replaced?: string): void {
  const link = join(namesFolder(), name);
  // Another process may have finished the same install first, and may be using it.
  if (findInstall(name) && (replaced === undefined || targetOf(link) !== replaced)) return;
  rmSync(link, { force: true });
  symlinkSync(relative(namesFolder(), folder), link);
}

function removeAbandonedBuilds(finished: string): void {
  // Liveness is read before the links, as a process may publish its build and exit in between.
  const idle = entriesOf(buildsFolder()).filter((build) => build === finished || !isRunning(Number.parseInt(build)));
  const published = new Set(entriesOf(namesFolder()).map((name) => targetOf(join(namesFolder(), name))));
  for (const build of idle)
    if (!published.has(build)) rmSync(join(buildsFolder(), build), { recursive: true, force: true });
}

function targetOf(link: string): string | undefined {
  try {
    return basename(readlinkSync(link));
  } catch {
    return undefined;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
