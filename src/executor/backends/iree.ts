import { installFromPyPI, ONNX_PACKAGES } from "../install/pypi.js";
import { pypiReleases } from "../install/releases.js";
import type { BackendDefinition } from "./definition.js";
import { pythonLaunch } from "./python.js";
import { inFamily } from "./release.js";

const PACKAGES = ["iree-base-compiler", "iree-base-runtime"];

export const iree: BackendDefinition = {
  matches: (backend) => inFamily("iree", backend),
  launch: (request) => pythonLaunch(request, "equifuzz_backends.iree_cpu"),
  installIn: (folder, backend, report) =>
    installFromPyPI(folder, backend, { pinned: PACKAGES, others: ONNX_PACKAGES, minors: [10, 14] }, report),
  releases: () => pypiReleases(PACKAGES[0]),
  pinned: (_backend, { version }) => `iree@${version}`,
  timeoutSeconds: 60,
  shrinkCalls: 30,
};
