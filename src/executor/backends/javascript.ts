import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { blaming } from "../../onnx/files.js";
import { InputError } from "../../tensor/input-error.js";
import { optimizingAfter } from "../v8-flags.js";
import { type BackendDefinition, type Launch, PLUG_IN_LOAD_SECONDS } from "./definition.js";
import { inPackage } from "./release.js";

/**
 * Helper threads would compete with the other workers, and a small nursery frees native tensors sooner. A host seldom
 * lives long enough for optimizing its own code to pay.
 */
const HOST_FLAGS = ["--single-threaded-gc", "--max-semi-space-size=2", ...optimizingAfter(2_000_000)];

/** A fork has no helper thread at all, and forks.ts asks for a collection. */
const FORKING_FLAGS = ["--single-threaded", "--expose-gc"];

/** Only a module that starts no thread while it loads may be forked. */
export const nodeLaunch = (module: string, env?: Launch["env"], forks = false): Launch => ({
  command: process.execPath,
  args: [
    ...HOST_FLAGS,
    ...(forks ? FORKING_FLAGS : []),
    inPackage("dist/executor/host/main.js"),
    module,
    ...(forks ? ["forks"] : []),
  ],
  env,
});

export const javascript: BackendDefinition = {
  matches: (backend) => /\.[cm]?js$/.test(backend) || (backend.includes("/") && existsSync(backend)),
  launch({ backend, python }) {
    if (python !== undefined) throw new InputError(`--python: ${backend} is a JavaScript backend, which runs in Node`);
    blaming(backend, () => statSync(backend));
    return { ...nodeLaunch(resolve(backend)), loadSeconds: PLUG_IN_LOAD_SECONDS };
  },
  pinned: (backend) => resolve(backend),
  sources: (backend) => [resolve(backend)],
  timeoutSeconds: 5,
  shrinkCalls: 600,
};
