import { readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../tensor/input-error.js";
import { installFromNpm } from "../install/npm.js";
import { npmReleases } from "../install/releases.js";
import { requireInstall } from "../install/store.js";
import type { BackendDefinition } from "./definition.js";
import { nodeLaunch } from "./javascript.js";
import { BUNDLED_ORT, inFamily, inPackage, isOlderThan, releaseOf } from "./release.js";

const bundledRelease = (): string =>
  (JSON.parse(readFileSync(join(BUNDLED_ORT, "package.json"), "utf8")) as { version: string }).version;

const isTooOld = (release: string): boolean => isOlderThan(release, 1, 17);

/** The release that `backend` needs from npm, unless the bundled one serves. */
function releaseToInstall(backend: string): string | undefined {
  const release = releaseOf(backend);
  if (release === undefined || release === bundledRelease()) return undefined;
  if (isTooOld(release)) throw new InputError(`${backend} is too old: the oldest release that runs is 1.17`);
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
      // Reading these would take a third of every start, and the host makes no connection.
      NODE_EXTRA_CA_CERTS: "",
    });
  },
  async install(backend, report) {
    const release = releaseToInstall(backend);
    if (release) await installFromNpm(backend, `onnxruntime-node@${release}`, report);
  },
  releases: async () => (await npmReleases("onnxruntime-node")).filter((release) => !isTooOld(release)),
  pinned: (backend) => `ort@${releaseOf(backend) ?? bundledRelease()}`,
  timeoutSeconds: 5,
  shrinkCalls: 600,
  formerly: {
    rewordings: [
      [/Non-zero status code returned while running \w+ node\. Name:'[^']*' Status Message:/g, ""],
      [/Exception during initialization:|\bInserted\w+_(?=[a-z]{1,2}v?\d+(_\w+)?\b)/g, ""],
      [/\bMLFloat16\b/g, "_"],
      [/\bleft operand/g, "right operand"],
      [/post-pad/, "pre-pad"],
    ],
    broadPasses: /TransposeOptimizer|Fold|RuleBased|Nchwc|Nhwc|QDQSelector|Common/,
    namespace: "onnxruntime",
    passSuffix: /L[12]$/,
  },
};
