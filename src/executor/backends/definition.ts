import type { BackendOptions } from "../../oracles/runner.js";
import type { Greeting } from "../host/greeting.js";

/** What the user asked for. Plain data, so that it can cross threads. */
export interface BackendRequest {
  /** As `--backend` takes it. */
  readonly backend: string;
  /** A Python environment of the user's own. */
  readonly python?: string;
  readonly configs?: readonly string[];
  /** As `--set` gives them. */
  readonly set?: BackendOptions;
  /** Passes that stay switched off in every compilation. */
  readonly disable?: readonly string[];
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
}

/** How release 1 worded and grouped a backend's failures. Its ids rest on that, so these never change. */
export interface FormerRules {
  readonly rewordings: readonly (readonly [RegExp, string])[];
  /** The messages of crashes that it called errors. */
  readonly errors?: RegExp;
  readonly broadPasses?: RegExp;
  /** The part of a pass's name that was left out. */
  readonly passSuffix?: RegExp;
  /** The C++ namespace that labels left out. */
  readonly namespace?: string;
}

/** How to install and start one kind of backend. All else is in its module, which the host loads. */
export interface BackendDefinition {
  /** Whether `--backend` names this kind. */
  matches(backend: string): boolean;
  /** Throws an InputError that says how to install the backend when it is missing. */
  launch(request: BackendRequest): Launch;
  /** The `--backend` text that names exactly this version, from any folder. */
  pinned(backend: string, greeting: Greeting): string;
  /** For a module that declares none. */
  readonly timeoutSeconds: number;
  readonly shrinkCalls: number;
  /** Sets the backend up in the cache folder. Absent when there is nothing to install. */
  install?(backend: string, report: (line: string) => void): Promise<void>;
  /** The releases that `install` can have, in any order. */
  releases?(): Promise<string[]>;
  /** The files that `backend` makes the host run, besides ours and those of an installed package. */
  sources?(backend: string): string[];
  readonly formerly?: FormerRules;
}
