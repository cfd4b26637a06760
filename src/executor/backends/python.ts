import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { pythonIn } from "../install/pypi.js";
import { requireInstall } from "../install/store.js";
import { type BackendDefinition, type BackendRequest, type Launch, PLUG_IN_LOAD_SECONDS } from "./definition.js";
import { inPackage } from "./release.js";

/** Always the one on PATH, whatever the current folder holds. */
const DEFAULT_PYTHON = "python3";

/** `--python` takes an interpreter, or the folder of an environment. */
export function interpreterOf(python: string): string {
  if (python === DEFAULT_PYTHON || (!python.includes("/") && !existsSync(python))) return python;
  const path = existsSync(python) && statSync(python).isDirectory() ? join(python, "bin", "python") : python;
  if (!existsSync(path)) throw new InputError(`--python: ${path} doesn't exist`);
  return resolve(path);
}

export function pythonLaunch(request: BackendRequest, module: string): Launch {
  const command = request.python === undefined ? pythonIn(requireInstall(request)) : interpreterOf(request.python);
  const threads = { OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1" };
  // The order of a set of names may decide what a compiler does. Only the processes that confirm a failure vary it.
  const hashing = { PYTHONHASHSEED: String(request.memoryFill ?? 0) };
  return { command, args: ["-B", inPackage("python/host.py"), module], env: { ...threads, ...hashing } };
}

const moduleOf = (backend: string): string => backend.slice("py:".length);

/** What may be imported as `name` from `folder`: its source, its bytecode or an extension. */
function filesFor(name: string, folder: string): string[] {
  const entries = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  return entries
    .filter((entry) => entry.startsWith(`${name}.`) && /\.(pyc?|so)$/.test(entry))
    .map((entry) => join(folder, entry));
}

/** The module and the packages above it, as far as they lie in the current folder. */
function localSources(backend: string): string[] {
  const parts = moduleOf(backend).split(".");
  const files = parts.flatMap((part, at) => {
    const folder = resolve(...parts.slice(0, at));
    return [...filesFor(part, folder), ...filesFor("__init__", join(folder, part))];
  });
  // Even a bare folder of that name puts the current one on Python's path.
  return files.length === 0 && existsSync(parts[0]) ? [resolve(parts[0])] : files;
}

export const pythonModule: BackendDefinition = {
  matches: (backend) => backend.startsWith("py:"),
  launch(request) {
    const module = moduleOf(request.backend);
    if (!/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/.test(module))
      throw new InputError(`"${module}" is not the name of a Python module, such as onnxruntime.backend`);
    const launch = pythonLaunch({ ...request, python: request.python ?? DEFAULT_PYTHON }, module);
    // Putting probes into a large package takes a while the first time.
    return request.coverage ? launch : { ...launch, loadSeconds: PLUG_IN_LOAD_SECONDS };
  },
  pinned: (backend) => backend,
  sources: localSources,
  timeoutSeconds: 30,
  shrinkCalls: 300,
};
