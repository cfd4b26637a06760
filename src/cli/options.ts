import { randomBytes } from "node:crypto";
import { availableParallelism } from "node:os";
import { MOST_NODES } from "../campaign/plan.js";
import type { Wishes } from "../campaign/planning.js";
import type { FeedOptions } from "../cases/feed.js";
import type { BackendRequest } from "../executor/backends/definition.js";
import { arithmeticIn } from "../findings/baseline.js";
import { BUDGET, type Budget } from "../oracles/budget.js";
import { InputError } from "../tensor/input-error.js";
import * as values from "./values.js";

interface Spec {
  /** The placeholder for its value. A switch has none. */
  readonly takes?: string;
  readonly help: string;
  readonly read?: (given: string) => unknown;
  readonly repeats?: true;
  /** In a file, it is relative to that file. */
  readonly isPath?: true;
  /** In a file, an empty list is as good as none. */
  readonly mayBeEmpty?: true;
}

const path = (takes: string, help: string): Spec & { read: typeof values.text } => ({
  takes,
  help,
  read: values.text,
  isPath: true,
});

function queueUrl(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^(\/\d{0,9})?$/.test(url.pathname)) return given;
  // The text may hold a password, so it isn't repeated.
  throw new InputError(
    "it must have the form redis://HOST[:PORT][/NUMBER]. Percent-encode a password that holds /, ? or #",
  );
}

export const OPTIONS = {
  backend: {
    takes: "B",
    help: "ort (default), ort@VERSION, tvm, iree, openvino, torch, jax, onnxsim, onnxslim, onnxscript, onnxoptimizer, py:MODULE or a JavaScript module's path",
    read: values.text,
    repeats: true,
  },
  python: { takes: "PATH", help: "a Python environment of your own for the backend", read: values.text },
  baseline: { takes: "B", help: "the build to compare with, named as --backend names one", read: values.text },
  baselinePython: { takes: "PATH", help: "the Python environment of the build to compare with", read: values.text },
  configs: { takes: "A,B", help: "only these of the backend's configurations", read: values.list },
  set: { takes: "KEY=VALUE", help: "an option of the backend's", read: values.setting, repeats: true },
  timeout: { takes: "TIME", help: "the deadline of one compilation and its runs", read: values.seconds },
  memory: { takes: "MB", help: "the most memory that the backend may use (default: 4096)", read: values.whole(16) },
  budget: {
    takes: "TIME",
    help: `the most work on one graph's envelopes (default: ${BUDGET.seconds}s)`,
    read: values.seconds,
  },
  budgetMemory: {
    takes: "MB",
    help: `the most memory for them (default: ${BUDGET.megabytes})`,
    read: values.whole(16),
  },
  time: { takes: "TIME", help: "stop after this long, such as 10m", read: values.seconds },
  cases: { takes: "N", help: "how many cases", read: values.whole(1) },
  seed: { takes: "S", help: "the seed", read: values.seed },
  workers: { takes: "N", help: "how many backend processes (default: one a core)", read: values.whole(1, 1024) },
  nodes: { takes: "N", help: "nodes in a graph (default: 10)", read: values.whole(1, MOST_NODES) },
  size: { takes: "SIZE", help: "tensors that are small, large or mixed (default: mixed)", read: values.size },
  ops: { takes: "A,B", help: "draw only these operators", read: values.ops },
  dtypes: { takes: "A,B", help: "draw only these element types", read: values.dtypes },
  focus: {
    takes: "A,B",
    help: "aim most cases at these operators, patterns, rewrites or passes",
    read: values.list,
    mayBeEmpty: true,
  },
  exclude: {
    takes: "A,B",
    help: "leave out these operators, patterns, rewrites or passes",
    read: values.list,
    mayBeEmpty: true,
  },
  out: path("DIR", "the folder for the results"),
  strict: { help: "count `precision` as a finding" },
  failOnFindings: { help: "exit with 1 if there is a finding that isn't known" },
  known: {
    ...path("PATH", "a folder of known findings, or a list of their ids, in place of the shipped ones"),
    repeats: true,
    mayBeEmpty: true,
  },
  noShrink: { help: "save findings as they come" },
  guided: { help: "keep the graphs that reach something new, and try their neighbours (the default)" },
  noGuided: { help: "draw every case afresh" },
  coverage: { help: "follow the compiler's own code, also where that needs a slow preparation" },
  noCoverage: { help: "follow only its passes" },
  changed: {
    takes: "DIFF",
    help: "a unified diff to aim at, or - for standard input",
    read: values.text,
    isPath: true,
  },
  corpus: path("DIR", "models of your own, to run as they are and then to try the neighbours of"),
  from: path("MODEL", "rewrite this model, or pieces of it, instead of random graphs"),
  resume: { help: "go on with the campaign in --out" },
  shard: { takes: "K/N", help: "run only the Kth of N shares of the cases", read: values.shard },
  queue: { takes: "URL", help: "a Redis that hands out the work: redis://HOST", read: queueUrl },
  equivalent: path("MODEL", "a model that should give the same results"),
  inputs: { takes: "FILE", help: "a .npz file, or a .npy file as [NAME=]FILE", read: values.text, repeats: true },
  dim: { takes: "NAME=SIZE", help: "the size of a symbolic dimension", read: values.dims, repeats: true },
  bisect: { help: "exit as git bisect run needs: 0 passes, 1 fails as recorded, 125 can't tell" },
  releases: { takes: "A,B", help: "only these releases, in place of all that the registry has", read: values.list },
  since: {
    ...path("DIR", "an earlier run, against which findings are new, gone or in both"),
    repeats: true,
    mayBeEmpty: true,
  },
  html: path("FILE", "write a self-contained HTML page"),
  junit: path("FILE", "write JUnit XML"),
  markdown: path("FILE", "write a summary in Markdown, as for a pull request"),
  lcov: path("FILE", "write the coverage of the compiler's code as LCOV"),
  repro: { help: "print only the repro" },
  json: { help: "print only JSON lines on standard output" },
} as const satisfies Record<string, Spec>;

export type OptionName = keyof typeof OPTIONS;

type ValueOf<S> = S extends { read: (given: string) => infer T } ? (S extends { repeats: true } ? T[] : T) : boolean;
export type Options = { [Name in OptionName]?: ValueOf<(typeof OPTIONS)[Name]> };

export const specOf = (name: OptionName): Spec => OPTIONS[name];
export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;

export function readOption(name: OptionName, given: string): unknown {
  try {
    return specOf(name).read!(given);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${flagOf(name)}: ${error.message}`) : error;
  }
}

export const BACKEND_OPTIONS = ["backend", "python", "configs", "set", "timeout", "memory"] as const;
export const BASELINE_OPTIONS = ["baseline", "baselinePython"] as const;
export const SHAPING_OPTIONS = ["nodes", "size", "ops", "dtypes", "focus", "exclude"] as const;
export const FEED_OPTIONS = ["equivalent", "inputs", "dim", "seed"] as const;
export const BUDGET_OPTIONS = ["budget", "budgetMemory"] as const;
export const DEFAULT_OUT = "findings";

export function requestOf({ backend = ["ort"], python, configs, set, timeout, memory }: Options): BackendRequest {
  if (backend.length > 1) throw new InputError("--backend: only replay takes several");
  return {
    backend: backend[0],
    python,
    configs,
    set: set && Object.fromEntries(set),
    timeoutSeconds: timeout,
    memoryMegabytes: memory,
  };
}

/** `--baseline-python` alone means the head's compiler, of whichever version is installed there. */
export function baselineOf(options: Options): BackendRequest | undefined {
  const { backend, set, timeoutSeconds, memoryMegabytes } = requestOf(options);
  const { baseline = backend.replace(/^(\w+)@.*/, "$1"), baselinePython: python } = options;
  if ((options.baseline ?? python) === undefined) return undefined;
  if (options.strict)
    throw new InputError("--strict: legal rounding is no regression, so it doesn't go with --baseline");
  return { backend: baseline, python, set: arithmeticIn(set), timeoutSeconds, memoryMegabytes };
}

export const wishesOf = ({
  seed = randomBytes(4).toString("hex"),
  nodes = 10,
  size = "mixed",
  ops,
  dtypes,
  focus,
  exclude,
  strict,
  shard,
}: Options): Wishes => ({ seed, nodes, size, ops, dtypes, focus, exclude, strict, shard });

/** Nothing if neither of a pair of flags such as --guided and --no-guided is given. */
export function switchOf(options: Options, name: "guided" | "coverage"): boolean | undefined {
  const opposite = name === "guided" ? "noGuided" : "noCoverage";
  if (options[name] && options[opposite])
    throw new InputError(`${flagOf(name)}: it doesn't go with ${flagOf(opposite)}`);
  return options[opposite] ? false : options[name];
}

export const budgetOf = ({ budget = BUDGET.seconds, budgetMemory = BUDGET.megabytes }: Options): Budget => ({
  seconds: budget,
  megabytes: budgetMemory,
});

export const feedOf = ({ equivalent, inputs, dim, seed, ...options }: Options): FeedOptions => ({
  budget: budgetOf(options),
  equivalent,
  inputs,
  dims: dim && Object.fromEntries(dim.flat()),
  seed,
});

export const workersOf = ({ workers = availableParallelism() }: Options): number => workers;

/** One command: what it takes, and what it does. It returns the exit code. */
export interface Verb {
  readonly usage: string;
  readonly help: string;
  readonly options: readonly OptionName[];
  run(operands: string[], options: Options): Promise<number>;
}
