// ONNX Runtime as a JavaScript backend. It is loaded in the host process only.
import { fstatSync, readFileSync, readSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as Ort from "onnxruntime-common";
import { type DType, DTYPES, type TensorData } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import type { BackendModule, NamedTensors } from "../host/module.js";
import { BUNDLED_ORT } from "./ort.js";
import { ORT_SWITCHES, ORT_TRANSFORMERS } from "./ort-passes.js";
import { isOlderThan } from "./release.js";

process.env.ORT_DISABLE_TELEMETRY = "1";
const folder = process.env.EQUIFUZZ_ORT ?? BUNDLED_ORT;

/** The native session. Its public wrapper adds a fifth to the time of a small model. */
interface Session {
  loadModel(
    buffer: ArrayBufferLike,
    offset: number,
    length: number,
    options: Ort.InferenceSession.SessionOptions,
  ): Promise<void> | void;
  run(feeds: Record<string, Value>, fetches: Record<string, null>, options: object): Record<string, Value>;
  dispose?(): void;
  readonly outputNames?: readonly string[];
  readonly outputMetadata: readonly { name: string }[];
}

interface Value {
  readonly type: DType;
  readonly dims: readonly number[];
  readonly data: TensorData;
  readonly location?: "cpu";
}

const { binding, initOrt } = createRequire(import.meta.url)(join(folder, "dist/binding.js")) as {
  binding: { InferenceSession: new () => Session };
  initOrt?: () => void;
};
initOrt?.();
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
    const session = new binding.InferenceSession();
    try {
      await session.loadModel(model.buffer, model.byteOffset, model.length, {
        graphOptimizationLevel: config as "disabled" | "all",
        intraOpNumThreads: 1,
        interOpNumThreads: 1,
        logSeverityLevel: logPasses ? 1 : 4,
        ...(disable?.length ? { extra: { optimization: { disable_specified_optimizers: disable.join(";") } } } : {}),
      });
    } catch (error) {
      throw classified(error);
    }
    const fetches = Object.fromEntries(
      (session.outputNames ?? session.outputMetadata.map(({ name }) => name)).map((name) => [name, null]),
    );
    return {
      passes: logPasses ? passesLoggedSince(logStart) : undefined,
      run(inputs) {
        const [feeds, outputs]: [Record<string, Value>, NamedTensors] = [{}, {}];
        for (const [name, { dtype, shape, data }] of Object.entries(inputs))
          feeds[name] = { type: dtype, dims: shape, data, location: "cpu" };
        try {
          for (const [name, { type, dims, data }] of Object.entries(session.run(feeds, fetches, {})))
            outputs[name] = { dtype: type, shape: dims, data };
        } catch (error) {
          throw classified(error);
        }
        return outputs;
      },
      dispose: () => session.dispose?.(),
    };
  },
};

export default backend;
