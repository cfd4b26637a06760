import type { DType } from "../../tensor/dtype.js";
import type { Tensor } from "../../tensor/tensor.js";

export type NamedTensors = Record<string, Tensor>;

export interface CompiledModel {
  run(inputs: NamedTensors): NamedTensors | Promise<NamedTensors>;
  dispose?(): unknown;
  /** The passes that changed the model, when `logPasses` asked for them. */
  readonly passes?: readonly string[];
}

export interface CompileOptions {
  /** Those of `switches` to switch off. */
  readonly disable?: readonly string[];
  readonly logPasses?: boolean;
}

/** The default export of a JavaScript backend. */
export interface BackendModule {
  readonly name?: string;
  readonly version?: string;
  /** Least optimized first. */
  readonly configs: readonly string[];
  /** The lowest and highest opset that it takes. Probed when absent. */
  readonly opsets?: readonly [number, number];
  /** The element types that it takes as inputs and outputs. Probed when absent. */
  readonly dtypes?: readonly DType[];
  readonly passes?: readonly string[];
  /** The passes that blame may switch off, the more specific first. */
  readonly switches?: readonly string[];
  /** Throws an Error whose `code` is "UNSUPPORTED" to decline a model. */
  compile(model: Uint8Array, config: string, options: CompileOptions): CompiledModel | Promise<CompiledModel>;
}
