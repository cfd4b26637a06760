// A finding or a campaign names the code that it ran, and may come from anyone. Only the user's own is run unasked.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { InputError } from "../tensor/input-error.js";
import type { BackendRequest } from "./backends/definition.js";
import { interpreterOf } from "./backends/python.js";
import { definitionOf } from "./backends/table.js";
import { cacheFolder } from "./install/cache.js";

export type Code = Partial<Pick<BackendRequest, "backend" | "python">>;

const NAMED_FORMAT = 1;

const real = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));
const liesIn = (path: string, folder: string): boolean => (path + sep).startsWith(join(folder, sep));

const sourcesOf = (backend: string): string[] => definitionOf(backend).sources?.(backend) ?? [];

/** The interpreters of all virtual environments link to a few programs, so only the folder's links are followed. */
function programOf(python: string): string {
  const program = interpreterOf(python);
  return isAbsolute(program) ? join(real(dirname(program)), program.slice(dirname(program).length)) : program;
}

const markOf = (path: string): string =>
  join(cacheFolder(), `named-${NAMED_FORMAT}`, createHash("sha256").update(path).digest("hex").slice(0, 32));

/** Notes that the user has named this code. What is wrong with it is said when it is loaded. */
export function rememberNamed({ backend, python }: Code): void {
  try {
    const files = backend === undefined ? [] : sourcesOf(backend).filter((file) => existsSync(file));
    for (const path of [...files.map(real), ...(python === undefined ? [] : [programOf(python)])]) {
      if (existsSync(markOf(path))) continue;
      mkdirSync(dirname(markOf(path)), { recursive: true });
      writeFileSync(markOf(path), `${path}\n`);
    }
  } catch (error) {
    // Without a cache, they must name it again.
    if (!(error instanceof InputError || (error as NodeJS.ErrnoException).syscall)) throw error;
  }
}

/** The current folder and those above it, but none that came with the stored files. */
function surroundings(stored: string): string[] {
  const folders = [process.cwd()];
  while (dirname(folders.at(-1)!) !== folders.at(-1)) folders.push(dirname(folders.at(-1)!));
  return folders.filter((folder) => !liesIn(folder, stored));
}

function isInstalledModule(file: string, stored: string): boolean {
  const homes = [...surroundings(stored), resolve(process.execPath, "../../lib")];
  return homes.some((home) => liesIn(file, join(home, "node_modules")));
}

/** On PATH, installed by us, or in an environment such as `.venv` of the project that they stand in. */
function isInstalledPython(program: string, stored: string): boolean {
  if (!/(^|\/)python[\d.]*$/.test(program)) return false;
  if (!isAbsolute(program) || liesIn(program, real(cacheFolder()))) return true;
  const [bin, environment] = [dirname(program), dirname(dirname(program))];
  const onPath = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const isProjects = /\/\.?v?env$/.test(environment) && surroundings(stored).includes(dirname(environment));
  return !liesIn(program, stored) && (isProjects || onPath.map(real).includes(bin));
}

/** A repository's own settings may name a program that git would run. */
const git = (...args: string[]): string =>
  spawnSync("git", ["-c", "core.fsmonitor=false", "--literal-pathspecs", ...args], { encoding: "utf8" }).stdout ?? "";

function isTracked(path: string, stored: string): boolean {
  const top = git("rev-parse", "--show-toplevel").trimEnd();
  return top !== "" && !liesIn(top, stored) && git("ls-files", "--recurse-submodules", "--", path) !== "";
}

/** What of this code isn't the user's own. `folder` holds the files that name it. */
export function foreignIn({ backend, python }: Code, folder: string): string[] {
  const stored = real(folder);
  const isNamedOrTracked = (path: string): boolean => existsSync(markOf(path)) || isTracked(path, stored);
  const [files, programs] = [
    backend === undefined ? [] : sourcesOf(backend),
    python === undefined ? [] : [programOf(python)],
  ];
  return [
    ...files.filter((file) => !isInstalledModule(file, stored) && !isNamedOrTracked(real(file))),
    ...programs.filter((program) => !isInstalledPython(program, stored) && !isNamedOrTracked(program)),
  ];
}
