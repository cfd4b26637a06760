// The backends that are one package from PyPI and one Python module of ours.
import { installFromPyPI, type Needs, ONNX_PACKAGES } from "../install/pypi.js";
import { pypiReleases } from "../install/releases.js";
import type { BackendDefinition } from "./definition.js";
import { pythonLaunch } from "./python.js";
import { inFamily } from "./release.js";

function packaged(name: string, module: string, needs: Omit<Needs, "pinned">): BackendDefinition {
  return {
    matches: (backend) => inFamily(name, backend),
    launch: (request) => pythonLaunch(request, `equifuzz_backends.${module}`),
    installIn: (folder, backend, report) => installFromPyPI(folder, backend, { ...needs, pinned: [name] }, report),
    releases: () => pypiReleases(name),
    pinned: (_backend, { version }) => `${name}@${version}`,
    timeoutSeconds: 30,
    shrinkCalls: 200,
  };
}

/** Some fold constants with ONNX Runtime, and `repro.py` prefers it for running their results. */
const OPTIMIZER = { others: [...ONNX_PACKAGES, "onnxruntime"], minors: [11, 14] } as const;

export const onnxsim = packaged("onnxsim", "onnxsim_simplify", OPTIMIZER);
export const onnxslim = packaged("onnxslim", "onnxslim_slim", OPTIMIZER);
export const onnxscript = packaged("onnxscript", "onnxscript_optimizer", OPTIMIZER);
export const onnxoptimizer = packaged("onnxoptimizer", "onnxoptimizer_passes", OPTIMIZER);

/** It depends on a telemetry package. */
export const openvino = packaged("openvino", "openvino_cpu", {
  withoutDependencies: true,
  others: ONNX_PACKAGES,
  minors: [11, 14],
});

export const jax = packaged("jax", "jax_xla", { others: [], minors: [12, 14] });
