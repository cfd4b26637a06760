// ONNX Runtime as a JavaScript backend. It is loaded in the host process only.
import { fstatSync, mkdtempSync, readFileSync, readSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type * as Ort from "onnxruntime-common";
import { COMMON_DTYPES, type DType, type TensorData } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import type { BackendModule, NamedTensors } from "../host/module.js";
import { fusedKernelsIn, withOverridableInitializers } from "./ort-models.js";
import {
  CONFIG_OPTIONS,
  ENTRIES,
  EVERY_INITIALIZER_OUTSIDE,
  LOSSY,
  OPTIONS,
  REPRO,
  REPRO_EXTRAS,
  sessionOptions,
} from "./ort-options.js";
import { ORT_ALIASES, ORT_NARROW_SWITCHES, ORT_SWITCHES, ORT_TRANSFORMERS } from "./ort-passes.js";
import { BUNDLED_ORT, isOlderThan } from "./release.js";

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

/** The ways in which it says, on purpose, that it doesn't implement something. */
const REFUSALS = [
  /NOT_IMPLEMENTED|Could not find an implementation for|Failed to find kernel for/,
  /Unsupported model IR version|Current official support for domain|ONNX Runtime only \*guarantees\* support/,
  /is not a registered function\/op/,
  // Its own operators gain attributes, operands and values from release to release.
  /Unrecognized attribute: \w+ for operator (\w*Attention|MatMulNBits|GatherBlockQuantized|RotaryEmbedding)/,
  /"com\.microsoft".* has \w+ size \d+ not in range|Type '[^']*' of .* operator \((FastGelu|GatherBlockQuantized)\) .* is invalid/,
  /Only (block sizes|\db)\b.* supported/,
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

/** Before this, its Node binding drops the entries of a session's configuration. */
const takesEntries = !isOlderThan(version, 1, 21);

const backend: BackendModule = {
  name: "onnxruntime",
  version,
  configs: ["disabled", "all"],
  extraConfigs: { basic: 0.02, extended: 0.02, threads: 0.1, ...(takesEntries && { saved: 0.02 }) },
  keepsInputs: true,
  keepsOutputs: true,
  configOptions: { ...CONFIG_OPTIONS, ...(!takesEntries && { saved: {} }) },
  options: { ...OPTIONS, ...(takesEntries && ENTRIES) },
  lossy: takesEntries ? LOSSY : [],
  lossyPasses: {
    DoubleQDQPairsRemover: "It merges two pairs of quantizing and dequantizing into one, with a new scale.",
    WeightBiasQuantization: "It quantizes the float weights of an operator whose input and output are quantized.",
  },
  // On Arm it has kernels that add in float16.
  arithmetic: process.arch === "x64" ? { accumulator: "float32", saturatedPairs: true } : undefined,
  dtypes: COMMON_DTYPES.filter((dtype) => dtype !== "float16" || !isOlderThan(version, 1, 20)),
  innerDtypes: ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
  domains: ["com.microsoft"],
  passes: ORT_TRANSFORMERS,
  switches: takesEntries ? ORT_SWITCHES : [],
  narrowSwitches: ORT_NARROW_SWITCHES,
  aliases: ORT_ALIASES,
  noise: [
    // Which node met the error says less than the code that raised it.
    /Non-zero status code returned while running \w+ node\. Name:'[^']*' Status Message:|Exception during initialization:/,
    /Node \([^)]*\) Op \(\w+\) \[TypeInferenceError\] Graph attribute inferencing failed: /,
    /Inference error\(s\): \(op_type:\w+\): \[ShapeInferenceError\] /,
    /\bInsertedPrecisionFreeCast_[^\s']*|\bMLFloat16\b|\b(left|right)(?= operand)|\b(pre|post)(?=-pad)/,
    /(?<=into raw data for tensor:).*/,
    // A kernel is missing because of the pass that made its node.
    /(?<=Failed to find kernel for ).*/,
    // Scales that don't fit their data fail whichever of its checks their sizes happen to meet.
    /(?<=PrepareForQDQ).*/,
  ].map(({ source }) => source),
  tellingMessages: ["Cannot parse data from external tensors", "dimension size(?= (is )?known)"],
  damages: {
    "a node of the wrong types":
      "Type Error: Type (parameter|_ of input)|Failed to find kernel|not find an implementation",
  },
  listsKernels: true,
  repro: { source: REPRO, takes: ["changed"], extras: REPRO_EXTRAS, requirements: [`onnxruntime==${version}`] },
  async compile(bytes, config, { options = CONFIG_OPTIONS[config] ?? {}, disable, logPasses, listKernels }) {
    const logStart = logPasses ? fstatSync(2).size : 0;
    const scratch = listKernels || options.save_and_load ? mkdtempSync(join(tmpdir(), "equifuzz-")) : undefined;
    let session = new binding.InferenceSession();
    let kernels: string[] | undefined;
    try {
      const model = options.overridable_initializers ? withOverridableInitializers(bytes) : bytes;
      const settings = { ...sessionOptions(options, disable), logSeverityLevel: logPasses ? 1 : 4 } as const;
      const optimizedModelFilePath = scratch && join(scratch, "model.onnx");
      await session.loadModel(model.buffer, model.byteOffset, model.length, {
        ...settings,
        ...(scratch && { optimizedModelFilePath }),
        ...(options.save_and_load && { extra: { ...settings.extra, ...EVERY_INITIALIZER_OUTSIDE } }),
      });
      if (listKernels) kernels = fusedKernelsIn(optimizedModelFilePath!);
      if (options.save_and_load) {
        session.dispose?.();
        session = new binding.InferenceSession();
        await session.loadModel(optimizedModelFilePath!, { ...settings, graphOptimizationLevel: "disabled" });
      }
    } catch (error) {
      throw classified(error);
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

export default backend;
