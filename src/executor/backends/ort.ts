import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { installFromNpm } from "../install/npm.js";
import { installFromPyPI, ONNX_PACKAGES, pythonIn } from "../install/pypi.js";
import { npmReleases, pypiReleases } from "../install/releases.js";
import { requireInstall } from "../install/store.js";
import type { BackendDefinition, BackendRequest, Launch } from "./definition.js";
import { nodeLaunch } from "./javascript.js";
import { FUSED_KERNEL, LOGGED_PASS, ortDeclarations, REFUSALS } from "./ort-declarations.js";
import { EVERY_INITIALIZER_OUTSIDE, NO_SPINNING } from "./ort-options.js";
import { pythonLaunch } from "./python.js";
import { BUNDLED_ORT, inFamily, inPackage, isOlderThan, releaseOf } from "./release.js";

export const bundledRelease = (): string =>
  (JSON.parse(readFileSync(join(BUNDLED_ORT, "package.json"), "utf8")) as { version: string }).version;

const isTooOld = (release: string): boolean => isOlderThan(release, 1, 17);
const TOO_OLD = "the oldest release that runs is 1.17";

/** The release that `backend` needs installed, unless the bundled one serves. */
function releaseToInstall(backend: string): string | undefined {
  const release = releaseOf(backend);
  if (release === undefined || release === bundledRelease()) return undefined;
  if (isTooOld(release)) throw new InputError(`${backend} is too old: ${TOO_OLD}`);
  return release;
}

function bindingLaunch(folder: string): Launch {
  const env = {
    EQUIFUZZ_ORT: folder,
    // Its threads share one heap, so the same memory is used again.
    MALLOC_ARENA_MAX: "1",
    UV_THREADPOOL_SIZE: "1",
    // Reading these would take a third of every start, and the host makes no connection.
    NODE_EXTRA_CA_CERTS: "",
  };
  const isLinux = process.platform === "linux";
  return { ...nodeLaunch(inPackage("dist/executor/backends/ort-module.js"), env, isLinux), logsInMemory: isLinux };
}

const inPython = ({ source, ignoreCase }: RegExp): string => `${ignoreCase ? "(?i)" : ""}${source}`;

function wheelLaunch(request: BackendRequest): Launch {
  const launch = pythonLaunch(request, "equifuzz_backends.ort_wheel");
  const shared = {
    refusals: REFUSALS.map(inPython),
    logged_pass: inPython(LOGGED_PASS),
    fused_kernel: inPython(FUSED_KERNEL),
    no_spinning: NO_SPINNING,
    initializers_outside: EVERY_INITIALIZER_OUTSIDE,
  };
  return {
    ...launch,
    env: { ...launch.env, EQUIFUZZ_ORT_SHARED: JSON.stringify(shared) },
    declarations: (version) => ortDeclarations(version, "wheel"),
  };
}

export const ort: BackendDefinition = {
  matches: (backend) => inFamily("ort", backend),
  launch(request) {
    if (request.python !== undefined) return wheelLaunch(request);
    if (!releaseToInstall(request.backend)) return bindingLaunch(BUNDLED_ORT);
    const folder = requireInstall(request);
    return existsSync(pythonIn(folder))
      ? wheelLaunch(request)
      : bindingLaunch(join(folder, "node_modules", "onnxruntime-node"));
  },
  async installIn(folder, backend, report) {
    const release = releaseToInstall(backend);
    if (release === undefined) return [];
    try {
      await installFromNpm(folder, `onnxruntime-node@${release}`, report);
      return [backend];
    } catch (error) {
      if (!(error instanceof InputError && error.message.includes("No matching version"))) throw error;
      return installFromPyPI(
        folder,
        backend,
        { pinned: ["onnxruntime"], others: ONNX_PACKAGES, minors: [11, 14] },
        report,
      );
    }
  },
  async releases() {
    const listed = await Promise.all([npmReleases("onnxruntime-node"), pypiReleases("onnxruntime")]);
    return listed.flat().map((release) => (isTooOld(release.version) ? { ...release, obstacle: TOO_OLD } : release));
  },
  pinned: (_backend, { version }) => `ort@${version}`,
  timeoutSeconds: 5,
  shrinkCalls: 600,
};
