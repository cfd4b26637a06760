import type { BackendOptions, Job } from "../../oracles/runner.js";
import type { Evidence } from "../../oracles/evidence.js";
import type { Tensor } from "../../tensor/tensor.js";
import type { CodeMap } from "../code.js";
import type { Declarations } from "./greeting.js";
import type { Trace } from "./trace.js";

export type NamedTensors = Record<string, Tensor>;

export interface CompiledModel {
  run(inputs: NamedTensors): NamedTensors | Promise<NamedTensors>;
  dispose?(): unknown;
  /** The passes that changed the model, when `logPasses` asked for them. */
  readonly passes?: readonly string[];
  /** The fused kernels that the optimizer made, when `listKernels` asked for them. */
  readonly kernels?: readonly string[];
}

export interface CompileOptions {
  /** A value for each of the backend's `options`. */
  readonly options?: BackendOptions;
  /** Those of `switches` to switch off. */
  readonly disable?: readonly string[];
  readonly logPasses?: boolean;
  readonly listKernels?: boolean;
  /** For telling its stages. */
  readonly trace?: Pick<Trace, "enter" | "insist">;
  /** With `logPasses`: takes the passes that change the model as they run, for a compilation that may stop early. */
  readonly log?: string[];
}

/** Coverage that a plug-in counts by itself. Its points are the numbers from 0 up to `size`. */
export interface OwnCoverage extends Pick<CodeMap, "size">, Partial<Pick<CodeMap, "unit" | "fingerprint" | "files">> {
  /** The points that were reached since it was last called. */
  take(): Iterable<number>;
}

/** The default export of a JavaScript backend. docs/plug-ins.md describes what it may declare. */
export interface BackendModule extends Readonly<
  Partial<
    Omit<
      Declarations,
      "name" | "version" | "optimizes" | "logsSlowly" | "comparesKernels" | "givesEvidence" | "forks" | "code"
    >
  >
> {
  readonly name?: string;
  readonly version?: string;
  readonly ownCoverage?: OwnCoverage;
  /** Least optimized first. */
  readonly configs: readonly string[];
  /** Throws an Error whose `code` is "UNSUPPORTED" to decline a model. */
  compile(model: Uint8Array, config: string, options: CompileOptions): CompiledModel | Promise<CompiledModel>;
  /** Declines what `compile` would, at less cost. */
  probe?(model: Uint8Array, config: string, options: CompileOptions): unknown;
  /** What it adds to a finding, in its own terms. */
  evidence?(
    model: Uint8Array,
    config: string,
    options: Pick<CompileOptions, "options"> & Required<Pick<Job, "blamed">>,
  ): Evidence | Promise<Evidence>;
}

/** The default export of a JavaScript optimizer, unless that is just its function. */
export interface OptimizerModule extends Omit<BackendModule, "configs" | "compile" | "evidence"> {
  readonly configs?: readonly string[];
  optimize(model: Uint8Array, options: CompileOptions & { readonly config: string }): Uint8Array | Promise<Uint8Array>;
}

/** The keys of a module that its greeting carries. */
export const DECLARED = [
  ...([
    "name",
    "version",
    "configs",
    "extraConfigs",
    "configOptions",
    "keepsInputs",
    "keepsOutputs",
    "options",
    "lossy",
    "lossyPasses",
    "arithmetic",
    "passArithmetic",
    "screening",
  ] as const),
  ...(["opsets", "dtypes", "innerDtypes", "domains", "dynamicShapes", "refusesTraits"] as const),
  ...(["passes", "switches", "aims", "listsKernels", "noise", "libraries"] as const),
  ...(["timeoutSeconds", "shrinkCalls", "repro"] as const),
] satisfies (keyof BackendModule)[];
