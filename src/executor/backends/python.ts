import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { requireInstall } from "../install/store.js";
import type { BackendDefinition, BackendRequest, Launch } from "./definition.js";
import { inPackage } from "./release.js";

/** `--python` takes an interpreter, or the folder of an environment. */
function interpreterOf(python: string): string {
  if (!python.includes("/") && !existsSync(python)) return python;
  const path = existsSync(python) && statSync(python).isDirectory() ? join(python, "bin", "python") : python;
  if (!existsSync(path)) throw new InputError(`--python: ${path} doesn't exist`);
  return resolve(path);
}

export function pythonLaunch({ backend, python }: BackendRequest, module: string): Launch {
  const command = python === undefined ? join(requireInstall(backend), "venv", "bin", "python") : interpreterOf(python);
  const threads = { OMP_NUM_THREADS: "1", OPENBLAS_NUM_THREADS: "1" };
  return { command, args: ["-B", inPackage("python/host.py"), module], env: threads };
}

const moduleOf = (backend: string): string => backend.slice("py:".length);

export const pythonModule: BackendDefinition = {
  matches: (backend) => backend.startsWith("py:"),
  launch(request) {
    const module = moduleOf(request.backend);
    if (!/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/.test(module))
      throw new InputError(`"${module}" is not the name of a Python module, such as onnxruntime.backend`);
    return pythonLaunch({ ...request, python: request.python ?? "python3" }, module);
  },
  pinned: (backend) => backend,
  timeoutSeconds: 30,
  shrinkCalls: 300,
};
