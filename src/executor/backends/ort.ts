import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { installFromNpm } from "../install/npm.js";
import { requireInstall } from "../install/store.js";
import type { BackendDefinition } from "./definition.js";
import { nodeLaunch } from "./javascript.js";
import { inFamily, inPackage, isOlderThan, releaseOf } from "./release.js";

export const BUNDLED_ORT = inPackage("vendor/onnxruntime-node");

const bundledRelease = (): string =>
  (JSON.parse(readFileSync(join(BUNDLED_ORT, "package.json"), "utf8")) as { version: string }).version;

/** The release that `backend` needs from npm, unless the bundled one serves. */
function releaseToInstall(backend: string): string | undefined {
  const release = releaseOf(backend);
  if (release === undefined || release === bundledRelease()) return undefined;
  if (isOlderThan(release, 1, 17)) throw new InputError(`${backend} is too old: the oldest release that runs is 1.17`);
  return release;
}

export const ort: BackendDefinition = {
  matches: (backend) => inFamily("ort", backend),
  launch({ backend }) {
    const folder = releaseToInstall(backend)
      ? join(requireInstall(backend), "node_modules", "onnxruntime-node")
      : BUNDLED_ORT;
    return nodeLaunch(inPackage("dist/executor/backends/ort-module.js"), {
      EQUIFUZZ_ORT: folder,
      // It loads models on a thread of libuv's. With one thread and one heap, the same memory is used again.
      UV_THREADPOOL_SIZE: "1",
      MALLOC_ARENA_MAX: "1",
    });
  },
  async install(backend, report) {
    const release = releaseToInstall(backend);
    if (release) await installFromNpm(backend, `onnxruntime-node@${release}`, report);
  },
  pinned: (backend) => `ort@${releaseOf(backend) ?? bundledRelease()}`,
  timeoutSeconds: 5,
  shrinkCalls: 600,
  requirements: ({ version }) => [`onnxruntime==${version}`],
  reproRunner: (_backend, config) => `import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort


def build(model):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.${config === "disabled" ? "ORT_DISABLE_ALL" : "ORT_ENABLE_ALL"}
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)
`,
};
