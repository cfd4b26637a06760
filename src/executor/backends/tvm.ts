import { installFromPyPI, ONNX_PACKAGES } from "../install/pypi.js";
import { pypiReleases } from "../install/releases.js";
import type { BackendDefinition } from "./definition.js";
import { pythonLaunch } from "./python.js";
import { inFamily, isOlderThan, releaseOf } from "./release.js";

const RELAY_PACKAGES = ["numpy<1.24", "onnx==1.14.1", "scipy", "pytest"];

export const tvm: BackendDefinition = {
  matches: (backend) => inFamily("tvm", backend),
  launch(request) {
    const launch = pythonLaunch(request, "equifuzz_backends.tvm_installed");
    return { ...launch, env: { ...launch.env, TVM_NUM_THREADS: "1" } };
  },
  installIn(folder, backend, report) {
    const release = releaseOf(backend);
    const hasRelay = release !== undefined && isOlderThan(release, 0, 20);
    return installFromPyPI(
      folder,
      backend,
      {
        pinned: ["apache-tvm"],
        others: hasRelay ? RELAY_PACKAGES : ONNX_PACKAGES,
        companion: "apache-tvm-ffi",
        minors: hasRelay ? [8, 10] : [10, 14],
      },
      report,
    );
  },
  releases: () => pypiReleases("apache-tvm"),
  pinned: (_backend, { version }) => `tvm@${version}`,
  timeoutSeconds: 60,
  shrinkCalls: 60,
};
