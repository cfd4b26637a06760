import type { DType } from "../../tensor/dtype.js";

/** What the user asked for. Plain data, so that it can cross threads. */
export interface BackendRequest {
  /** As `--backend` takes it. */
  readonly backend: string;
  /** A Python environment of the user's own. */
  readonly python?: string;
  readonly configs?: readonly string[];
  /** The deadline of one compilation and its runs. */
  readonly timeoutSeconds?: number;
  readonly memoryMegabytes?: number;
  /** glibc's MALLOC_PERTURB_, under which a read of uninitialized memory shows every time. */
  readonly memoryFill?: number;
}

/** How to start a host process. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Tells apart builds that report the same version, such as an edited module, in the support cache. */
  readonly fingerprint?: string;
}

/** What a host says of its backend in its first frame. */
export interface Greeting {
  readonly name: string;
  readonly version: string;
  /** Least optimized first. */
  readonly configs: readonly string[];
  /** The lowest and highest opset that it takes. */
  readonly opsets?: readonly [number, number];
  /** The element types that it takes as inputs and outputs. */
  readonly dtypes?: readonly DType[];
  /** The passes that `logPasses` can report. */
  readonly passes?: readonly string[];
  /** What `disable` can switch off: passes, and rules inside them. The more specific come first. */
  readonly switches?: readonly string[];
  readonly comparesKernels?: boolean;
  /** False when it takes static shapes only. */
  readonly dynamicShapes?: boolean;
  /** It refuses so many single attributes that those are worth probing too. */
  readonly refusesTraits?: boolean;
}

/** One kind of backend. */
export interface BackendDefinition {
  /** Whether `--backend` names this kind. */
  matches(backend: string): boolean;
  /** Throws an InputError that says how to install the backend when it is missing. */
  launch(request: BackendRequest): Launch;
  /** The `--backend` text that names exactly this version, from any folder. */
  pinned(backend: string, greeting: Greeting): string;
  readonly timeoutSeconds: number;
  /** How many compilations a campaign may spend on shrinking one finding. */
  readonly shrinkCalls: number;
  /** The pip packages, besides numpy and onnx, that `repro.py` needs. */
  requirements(greeting: Greeting): readonly string[];
  /** Sets the backend up in the cache folder. Absent when there is nothing to install. */
  install?(backend: string, report: (line: string) => void): Promise<void>;
  /**
   * Python source for `repro.py`: its imports and `def build(model)`, which compiles a ModelProto to a function from
   * a dict of arrays to the list of outputs. `np` and `onnx` are already imported.
   */
  reproRunner(backend: string, config: string): string;
}
