// ONNX Runtime as a JavaScript backend. It is loaded in the host process only.
import { fstatSync, mkdtempSync, readFileSync, readSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type * as Ort from "onnxruntime-common";
import { hasExternalNote } from "../../onnx/external-note.js";
import { modelFiles } from "../../onnx/weights-file.js";
import type { DType, TensorData } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import type { BackendModule, NamedTensors } from "../host/module.js";
import { LOGGED_PASS, ortDeclarations, REFUSALS } from "./ort-declarations.js";
import { emptyModel, fusedKernelsIn, withOverridableInitializers } from "./ort-models.js";
import { CONFIG_OPTIONS, EVERY_INITIALIZER_OUTSIDE, sessionOptions } from "./ort-options.js";
import { BUNDLED_ORT } from "./release.js";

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
  loadModel(path: string, options: Ort.InferenceSession.SessionOptions): Promise<void> | void;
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

function classified(error: unknown): Error {
  const message = messageOf(error);
  return Object.assign(new Error(message), {
    code: REFUSALS.some((refusal) => refusal.test(message)) ? "UNSUPPORTED" : "FAILED",
  });
}

async function loaded(load: (session: Session) => Promise<void> | void): Promise<Session> {
  const session = new binding.InferenceSession();
  try {
    await load(session);
    return session;
  } catch (error) {
    throw classified(error);
  }
}

/** The host's standard error is a file. */
function passesLoggedSince(start: number): string[] {
  const log = Buffer.alloc(fstatSync(2).size - start);
  readSync(2, log, 0, log.length, start);
  return [...log.toString("latin1").matchAll(LOGGED_PASS)].map(([, name]) => name);
}

/** External data is only found beside a file. */
function writtenApart(model: Uint8Array, scratch: string): string {
  for (const [name, content] of modelFiles("given.onnx", model)) writeFileSync(join(scratch, name), content);
  return join(scratch, "given.onnx");
}

const backend: BackendModule = {
  ...ortDeclarations(version, "node"),
  libraries: ["libonnxruntime"],
  async compile(bytes, config, { options = CONFIG_OPTIONS[config] ?? {}, disable, logPasses, listKernels }) {
    const logStart = logPasses ? fstatSync(2).size : 0;
    const isApart = hasExternalNote(bytes);
    const scratch =
      isApart || listKernels || options.save_and_load ? mkdtempSync(join(tmpdir(), "equifuzz-")) : undefined;
    let session: Session;
    let kernels: string[] | undefined;
    try {
      const model = options.overridable_initializers ? withOverridableInitializers(bytes) : bytes;
      const settings = { ...sessionOptions(options, disable), logSeverityLevel: logPasses ? 1 : 4 } as const;
      const optimizedModelFilePath = scratch && join(scratch, "model.onnx");
      const saving = {
        ...settings,
        ...((listKernels || options.save_and_load) && { optimizedModelFilePath }),
        ...(options.save_and_load && { extra: { ...settings.extra, ...EVERY_INITIALIZER_OUTSIDE } }),
      };
      const path = isApart && writtenApart(model, scratch!);
      session = await loaded((own) =>
        path ? own.loadModel(path, saving) : own.loadModel(model.buffer, model.byteOffset, model.length, saving),
      );
      if (listKernels) kernels = fusedKernelsIn(optimizedModelFilePath!);
      if (options.save_and_load) {
        session.dispose?.();
        const plain = { ...settings, graphOptimizationLevel: "disabled" } as const;
        session = await loaded((own) => own.loadModel(optimizedModelFilePath!, plain));
      }
    } finally {
      if (scratch) rmSync(scratch, { recursive: true, force: true });
    }
    const fetches = Object.fromEntries(
      (session.outputNames ?? session.outputMetadata.map(({ name }) => name)).map((name) => [name, null]),
    );
    return {
      passes: logPasses ? passesLoggedSince(logStart) : undefined,
      kernels,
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

// A first session registers every schema and kernel, which each fork of the host would otherwise do again.
try {
  const first = await backend.compile(emptyModel(), "all", {});
  await first.dispose!();
} catch {
  // The first job fails too, and there the fault is put down to us or to the compiler.
}

export default backend;
