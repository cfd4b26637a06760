// ONNX Runtime as a JavaScript backend. It is loaded in the host process only.
import { randomUUID } from "node:crypto";
import { fstatSync, readFileSync, readSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type * as Ort from "onnxruntime-common";
import type { BackendOptions } from "../../oracles/runner.js";
import { COMMON_DTYPES, type DType, type TensorData } from "../../tensor/dtype.js";
import { messageOf } from "../../tensor/input-error.js";
import type { BackendModule, NamedTensors } from "../host/module.js";
import { BUNDLED_ORT } from "./ort.js";
import { ORT_ALIASES, ORT_NARROW_SWITCHES, ORT_SWITCHES, ORT_TRANSFORMERS } from "./ort-passes.js";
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

/** The operators of the optimized model that ONNX has only in quantized form, or not at all. */
async function fusedKernelsIn(path: string): Promise<string[]> {
  const [{ fromBinary }, { ModelProtoSchema }] = await Promise.all([import("@bufbuild/protobuf"), import("onnx-buf")]);
  const nodes = fromBinary(ModelProtoSchema, readFileSync(path)).graph?.node ?? [];
  return nodes
    .filter(({ domain, opType }) => domain !== "" || /^QLinear|Integer$/.test(opType))
    .map(({ opType }) => opType);
}

/** Before this, its Node binding drops the entries of a session's configuration. */
const takesEntries = !isOlderThan(version, 1, 21);

/** By their names in its Python API. */
const OPTIONS = {
  graph_optimization_level: {
    default: "all",
    values: ["disabled", "basic", "extended", "all"],
    help: "which optimizers run",
  },
  enable_mem_pattern: { default: true, help: "plan a run's memory from the run before", drawn: 0.1 },
  enable_cpu_mem_arena: { default: true, help: "take memory from a pool", drawn: 0.1 },
} as const;

const ENTRIES = {
  "session.disable_prepacking": { default: 0, values: [0, 1], help: "leave constant weights unpacked", drawn: 0.1 },
  "session.x64quantprecision": {
    default: 0,
    values: [0, 1],
    help: "keep products of uint8 and constant int8 exact",
    drawn: 0.5,
  },
  "session.qdq_matmulnbits_accuracy_level": {
    default: 4,
    values: [1, 4],
    help: "a MatMul by quantized weights keeps its other operand (1), or quantizes it too (4)",
    drawn: 0.5,
  },
} as const;

const LOSSY: BackendModule["lossy"] = [
  {
    cure: { "session.x64quantprecision": 1 },
    text: "On x86 without VNNI, pairs of uint8 times int8 products saturate at 16 bits.",
  },
  {
    cure: { "session.qdq_matmulnbits_accuracy_level": 1 },
    text: "A MatMul by quantized weights is fused into MatMulNBits, which quantizes the other operand too.",
  },
];

const CONFIG_OPTIONS: Record<string, BackendOptions> = { disabled: { graph_optimization_level: "disabled" }, all: {} };

function sessionOptions(options: BackendOptions, disable: readonly string[] = []): Ort.InferenceSession.SessionOptions {
  const extra: Record<string, string> = {};
  for (const key in options) if (key.includes(".")) extra[key] = String(options[key]);
  if (disable.length > 0) extra["optimization.disable_specified_optimizers"] = disable.join(";");
  return {
    graphOptimizationLevel: (options.graph_optimization_level ?? "all") as "all",
    enableMemPattern: options.enable_mem_pattern !== false,
    enableCpuMemArena: options.enable_cpu_mem_arena !== false,
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    extra,
  };
}

/** The same in Python, which is what its maintainers run. */
const REPRO = `import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

Level = ort.GraphOptimizationLevel
LEVELS = {"disabled": Level.ORT_DISABLE_ALL, "basic": Level.ORT_ENABLE_BASIC, "extended": Level.ORT_ENABLE_EXTENDED}


def build(model, changed):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    for key, value in changed.items():
        if "." in key:
            options.add_session_config_entry(key, str(value))
        else:
            setattr(options, key, LEVELS.get(value, value))
    session = ort.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)
`;

const backend: BackendModule = {
  name: "onnxruntime",
  version,
  configs: Object.keys(CONFIG_OPTIONS),
  configOptions: CONFIG_OPTIONS,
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
    /\bInsertedPrecisionFreeCast_[^\s']*|\bMLFloat16\b|\b(left|right)(?= operand)|\b(pre|post)(?=-pad)/,
  ].map(({ source }) => source),
  listsKernels: true,
  repro: { source: REPRO, takes: ["changed"], requirements: [`onnxruntime==${version}`] },
  async compile(model, config, { options = CONFIG_OPTIONS[config], disable, logPasses, listKernels }) {
    const logStart = logPasses ? fstatSync(2).size : 0;
    const saved = listKernels ? join(tmpdir(), `equifuzz-${randomUUID()}.onnx`) : undefined;
    const session = new binding.InferenceSession();
    let kernels: string[] | undefined;
    try {
      await session.loadModel(model.buffer, model.byteOffset, model.length, {
        ...sessionOptions(options, disable),
        logSeverityLevel: logPasses ? 1 : 4,
        ...(saved && { optimizedModelFilePath: saved }),
      });
      if (saved) kernels = await fusedKernelsIn(saved);
    } catch (error) {
      throw classified(error);
    } finally {
      if (saved) rmSync(saved, { force: true });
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
