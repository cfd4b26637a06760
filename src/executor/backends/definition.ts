import type { BackendOptions } from "../../oracles/runner.js";
import type { Declarations, Greeting } from "../host/greeting.js";
import type { Report } from "../install/command.js";
import type { Release } from "../install/releases.js";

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
  /** Collect coverage of the compiler's code. Without it, nothing is instrumented. */
  readonly coverage?: boolean;
  /** The folder of an install that has no name yet. */
  readonly installedIn?: string;
}

/** How to start a host process. */
export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** For a compiler that writes many short lines, which a disk makes slow, and never a flood. */
  readonly logsInMemory?: boolean;
  /** A short deadline for loading, for code that we know nothing of. */
  readonly loadSeconds?: number;
  /** Go over what the host declares, for a backend that is described outside its module. */
  readonly declarations?: (version: string) => Declarations;
}

export const PLUG_IN_LOAD_SECONDS = 15;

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
  /** Sets the backend up in an empty folder, and gives the names for it. Absent when there is nothing to install. */
  installIn?(folder: string, backend: string, report: Report): Promise<string[]>;
  /** All that its registries list. */
  releases?(): Promise<Release[]>;
  /** The files that `backend` makes the host run, besides ours and those of an installed package. */
  sources?(backend: string): string[];
}
