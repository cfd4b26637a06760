// ONNX Runtime as a JavaScript backend. It is loaded in the host process only.
import { fstatSync, readFileSync, readSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Ort from "onnxruntime-common";
import { DTYPES, type DType } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import type { TensorData } from "../../tensor/tensor.js";
import type { BackendModule, NamedTensors } from "../host/module.js";
import { BUNDLED_ORT } from "./ort.js";
import { ORT_SWITCHES, ORT_TRANSFORMERS } from "./ort-passes.js";
import { isOlderThan } from "./release.js";

process.env.ORT_DISABLE_TELEMETRY = "1";
const folder = process.env.EQUIFUZZ_ORT ?? BUNDLED_ORT;
const ort = createRequire(import.meta.url)(folder) as typeof Ort;
const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { version: string };

/** The ways in which it says, on purpose, that it doesn't implement something. */
const REFUSALS = [
  /NOT_IMPLEMENTED|Could not find an implementation for|Failed to find kernel for/,
  /Unsupported model IR version|Current official support for domain|ONNX Runtime only \*guarantees\* support/,
  /is not a registered function\/op/,
  /\b(?:not|n't) (?:yet |currently )?(?:supported|implemented)|\bunsupported\b|does(?: not|n't) support|\bonly supports?\b|supports? only|only supported|is supported only|no support for|reflect requires|can be set to \w+ (?:only )?when/i,
];

function classified(error: unknown): Error {
  const message = messageOf(error);
  return Object.assign(new Error(message), {
    code: REFUSALS.some((refusal) => refusal.test(message)) ? "UNSUPPORTED" : undefined,
  });
}

/** The host's standard error is a file. */
function passesLoggedSince(start: number): string[] {
  const log = Buffer.alloc(fstatSync(2).size - start);
  readSync(2, log, 0, log.length, start);
  return [...log.toString("latin1").matchAll(/GraphTransformer (\w+) modified: 1/g)].map(([, name]) => name);
}

const backend: BackendModule = {
  name: "onnxruntime",
  version,
  configs: ["disabled", "all"],
  dtypes: isOlderThan(version, 1, 20) ? DTYPES.filter((dtype) => dtype !== "float16") : undefined,
  passes: ORT_TRANSFORMERS,
  switches: isOlderThan(version, 1, 21) ? [] : ORT_SWITCHES,
  async compile(model, config, { disable, logPasses }) {
    const logStart = logPasses ? fstatSync(2).size : 0;
    const session = await ort.InferenceSession.create(model, {
      graphOptimizationLevel: config as "disabled" | "all",
      intraOpNumThreads: 1,
      interOpNumThreads: 1,
      logSeverityLevel: logPasses ? 1 : 4,
      ...(disable?.length ? { extra: { optimization: { disable_specified_optimizers: disable.join(";") } } } : {}),
    }).catch((error: unknown) => Promise.reject(classified(error)));
    return {
      passes: logPasses ? passesLoggedSince(logStart) : undefined,
      async run(inputs): Promise<NamedTensors> {
        const feeds = Object.entries(inputs).map(
          ([name, { dtype, data, shape }]) =>
            [name, new ort.Tensor(dtype as "float32", data as Float32Array, shape)] as const,
        );
        const results = await session
          .run(Object.fromEntries(feeds))
          .catch((error: unknown) => Promise.reject(classified(error)));
        return Object.fromEntries(
          Object.entries(results).map(([name, { type, dims, data }]) => [
            name,
            { dtype: type as DType, shape: dims, data: data as TensorData },
          ]),
        );
      },
      dispose: () => session.release(),
    };
  },
};

export default backend;
