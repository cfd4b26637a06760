import type { Profile } from "../ops/profile.js";
import type { Tensors } from "../tensor/tensor.js";

/** One compilation of one model, and its runs. */
export interface Job {
  readonly model: Uint8Array;
  /** Exactly the model's inputs, in its order. */
  readonly inputs: Tensors;
  readonly config: string;
  /** The backend's options for this job, over those of the configuration. */
  readonly options?: Readonly<Record<string, string | number | boolean>>;
  /** How often to run the compiled model. */
  readonly runs: number;
  /** Only whether the backend takes the model matters, so a slow compiler may stop early and return no outputs. */
  readonly probe?: boolean;
  /** A deadline other than the backend's own. */
  readonly timeoutSeconds?: number;
  /** Passes to switch off. */
  readonly disable?: readonly string[];
  /** Report which passes changed the graph. */
  readonly logPasses?: boolean;
  /** Rerun each kernel on an unoptimized build, and report the first that differs. */
  readonly compareKernels?: boolean;
}

export type FailureKind = "unsupported" | "error" | "crash" | "hang";

export type Outcome =
  | {
      readonly kind: "ran";
      readonly outputs: Tensors;
      /** The first rerun whose bytes differed from `outputs`. */
      readonly rerun?: Tensors;
      readonly passes?: readonly string[];
      /** What `compareKernels` found, as a sentence that names the kernel. */
      readonly kernel?: string;
    }
  | {
      readonly kind: FailureKind;
      readonly message: string;
      /** The top of the stack at the failure, where one can be had. */
      readonly frames?: readonly string[];
    };

/** All that the oracle knows of a backend. */
export interface Runner {
  /** Least optimized first. */
  readonly configs: readonly string[];
  /** What `disable` can switch off, the more specific first. */
  readonly switches?: readonly string[];
  readonly timeoutSeconds?: number;
  /** What the backend declares of its arithmetic. */
  readonly profile?: Profile;
  /** One outcome a job, in order. The jobs after a hang are left out. */
  run(jobs: readonly Job[]): Promise<Outcome[]>;
}
