// What ONNX Runtime is, whether its Node binding or its Python wheel is called.
import { COMMON_DTYPES } from "../../tensor/dtype.js";
import type { Declarations } from "../host/greeting.js";
import type { BackendModule } from "../host/module.js";
import { CONFIG_OPTIONS, ENTRIES, LOSSY, OPTIONS, REPRO, REPRO_EXTRAS } from "./ort-options.js";
import { ORT_SWITCHES, ORT_TRANSFORMERS } from "./ort-passes.js";
import { isOlderThan } from "./release.js";

/** The ways in which it says, on purpose, that it doesn't implement something. */
export const REFUSALS = [
  /NOT_IMPLEMENTED|Could not find an implementation for|Failed to find kernel for/,
  /Unsupported model IR version|Current official support for domain|ONNX Runtime only \*guarantees\* support/,
  /is not a registered function\/op/,
  // Its own operators gain attributes, operands and values from release to release.
  /Unrecognized attribute: \w+ for operator (\w*Attention|MatMulNBits|GatherBlockQuantized|RotaryEmbedding)/,
  /"com\.microsoft".* has \w+ size \d+ not in range|Type '[^']*' of .* operator \((FastGelu|GatherBlockQuantized)\) .* is invalid/,
  /Only (block sizes|\db)\b.* supported/,
  /\b(?:not|n't) (?:yet |currently )?(?:supported|implemented)|\bunsupported\b|does(?: not|n't) support|\bonly supports?\b|supports? only|only supported|is supported only|no support for|reflect requires|can be set to \w+ (?:only )?when/i,
];

/** How its log names a pass that has changed the model. */
export const LOGGED_PASS = /GraphTransformer (\w+) modified: 1/g;

/** Matches DOMAIN:OP for the operators that ONNX has only in quantized form, or not at all. */
export const FUSED_KERNEL = /^[^:]|:QLinear|Integer$/;

export function ortDeclarations(
  version: string,
  binding: "node" | "wheel",
): Declarations & Omit<BackendModule, "compile"> {
  // Older releases drop the entries of a session's configuration, or lack the one that switches passes off.
  const takesEntries = !isOlderThan(version, 1, binding === "node" ? 21 : 18);
  const takesFloat16 = binding === "wheel" || !isOlderThan(version, 1, 20);
  return {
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
    dtypes: COMMON_DTYPES.filter((dtype) => dtype !== "float16" || takesFloat16),
    innerDtypes: ["bfloat16", "float8e4m3fn", "float8e5m2", "int4", "uint4"],
    domains: ["com.microsoft"],
    passes: ORT_TRANSFORMERS,
    switches: takesEntries ? ORT_SWITCHES : [],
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
    listsKernels: true,
    repro: { source: REPRO, takes: ["changed"], extras: REPRO_EXTRAS, requirements: [`onnxruntime==${version}`] },
  };
}
