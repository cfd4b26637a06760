import { type Case, inputsOf } from "../graph/graph.js";
import { encodeModel } from "../onnx/encode.js";
import type { Profile } from "../ops/profile.js";
import { type DType } from "../tensor/dtype.js";
import type { Tensors } from "../tensor/tensor.js";
import type { Evidence } from "./evidence.js";
import type { Place, Stage } from "./stages.js";

export type OptionValue = string | number | boolean;
/** Values for a backend's own options, by name. */
export type BackendOptions = Readonly<Record<string, OptionValue>>;

/** The first configuration of an optimizer: the model as it is given. */
export const UNOPTIMIZED = "unoptimized";

/** One compilation of one model, and its runs. */
export interface Job {
  readonly model: Uint8Array;
  /** Present if `model` is the text of a program, whose outputs have no names. */
  readonly outputNames?: readonly string[];
  /** Exactly the model's inputs, in its order. */
  readonly inputs: Tensors;
  /** Data sets to run first, in this order. */
  readonly earlier?: readonly Tensors[];
  /** What the model and its data sets were made from, against which an optimizer's result is held. No host sees it. */
  readonly subject?: Case;
  /** The outputs must come from a real run, also where an optimizer's result has envelopes. */
  readonly needsValues?: boolean;
  /** A backend is never asked for, or handed, a tensor of a type that it can't know. */
  readonly outputTypes?: readonly DType[];
  readonly config: string;
  /** The options that go over the configuration's, in place of those that the user has set. */
  readonly options?: BackendOptions;
  /** How often to run each data set. */
  readonly runs: number;
  /** Only whether the backend takes the model matters, so a slow compiler may stop early and return no outputs. */
  readonly probe?: boolean;
  /** Nothing after this place matters, so a backend that tells its stages stops there. */
  readonly until?: Place;
  /** Tell a failure of a run from one of the compilation, even if the backend tells no stages. */
  readonly traced?: boolean;
  /** Give evidence of this failure, in place of compiling. */
  readonly blamed?: {
    readonly verdict: string;
    readonly stage: Stage;
    readonly pass?: string;
    readonly failsIn?: Place;
  };
  /** A deadline other than the backend's own. */
  readonly timeoutSeconds?: number;
  /** Passes to switch off. */
  readonly disable?: readonly string[];
  /** Report which passes changed the graph. */
  readonly logPasses?: boolean;
  /**
   * Report the points of the compiler's code that it reaches. A list names settled ones that are to be reported too.
   * The backend must have been opened with `coverage`.
   */
  readonly covers?: boolean | readonly number[];
  /** Report the fused kernels that the optimizer made. */
  readonly listKernels?: boolean;
  /** Rerun each kernel on an unoptimized build, and report the first that differs. */
  readonly compareKernels?: boolean;
}

export type FailureKind = "unsupported" | "error" | "crash" | "hang";

/** What became of one data set. */
export type RunResult =
  | {
      readonly kind: "ran";
      readonly outputs: Tensors;
      /** The first rerun whose bytes differed from `outputs`. */
      readonly rerun?: Tensors;
      /** An optimizer's result, as its host gives it. */
      readonly optimized?: Uint8Array;
      /** Present when the outputs only stand in for envelopes: the share of those that is tight. */
      readonly tight?: number;
      /** Threads may add in another order each time, or the backend has compiled again between the data sets. */
      readonly mayVary?: boolean;
      readonly passes?: readonly string[];
      readonly kernels?: readonly string[];
      /** What `compareKernels` found, as a sentence that names the kernel. */
      readonly kernel?: string;
      /** It came as far as `until`, and has no outputs. */
      readonly stopped?: boolean;
      readonly evidence?: Evidence;
    }
  | {
      readonly kind: FailureKind;
      readonly message: string;
      /** The top of the stack at the failure, where one can be had. */
      readonly frames?: readonly string[];
      /** The whole of it, as the backend printed it. */
      readonly stack?: string;
      readonly place?: Place;
      /** A result of the node that it fails on, if the backend says. */
      readonly node?: string;
    };

/** The result of a job's last data set. Those of the earlier ones come with it, if the backend got that far. */
export type Outcome = RunResult & {
  readonly earlier?: readonly RunResult[];
  /** What `covers` asks for. Settled points may be left out, and a process that dies reports none. */
  readonly reached?: readonly number[];
};

/** All that a job needs of a case's model. */
export const jobOf = ({
  model,
  inputs,
  earlier,
}: Case): Pick<Job, "model" | "inputs" | "earlier" | "outputTypes" | "subject"> => ({
  subject: { model, inputs, earlier },
  model: encodeModel(model),
  inputs: inputsOf(model, inputs),
  earlier: earlier?.length ? earlier.map((set) => inputsOf(model, set)) : undefined,
  outputTypes: model.outputs.map(({ dtype }) => dtype),
});

/** All that the oracle knows of a backend. */
export interface Runner {
  /** Least optimized first. */
  readonly configs: readonly string[];
  /** It gives models, not values. */
  readonly optimizes?: boolean;
  /** What `disable` can switch off, the more specific first. */
  readonly switches?: readonly string[];
  readonly timeoutSeconds?: number;
  /** The element types that its inputs and outputs may have. */
  readonly dtypes?: readonly DType[];
  /** The parts of its messages that vary from case to case. */
  readonly noise?: readonly RegExp[];
  /** What the backend declares of its arithmetic. */
  readonly profile?: Profile;
  /** The same, where these options may switch on a pass that changes it. */
  profileUnder?(options?: BackendOptions): Profile | undefined;
  /** One outcome a job, in order. The jobs after a hang are left out. */
  run(jobs: readonly Job[]): Promise<Outcome[]>;
}

export const profileFor = (runner: Omit<Runner, "run">, options?: BackendOptions): Profile | undefined =>
  runner.profileUnder?.(options) ?? runner.profile;

/** The same backend, with these settings under those of every job. */
export const withSettings = (runner: Runner, settings: Partial<Job>, configs = runner.configs): Runner => ({
  configs,
  profile: profileFor(runner, settings.options),
  dtypes: runner.dtypes,
  optimizes: runner.optimizes,
  run: (jobs) => runner.run(jobs.map((job) => ({ ...settings, ...job }))),
});
