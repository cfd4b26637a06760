import type { Status } from "../replay.js";
import type { SavedFinding } from "../store.js";

export interface Coverage {
  readonly exercised: Readonly<Record<string, number>>;
  readonly never: readonly string[];
  /** Those of `never` that no case could have, as the backend refuses them. */
  readonly refused: readonly string[];
}

/** What was never exercised, under the reasons why. */
export const gapsIn = ({ never, refused }: Coverage): [title: string, names: readonly string[]][] => [
  ["Never exercised", never.filter((name) => !refused.includes(name))],
  ["Refused", refused],
];

/** Of the compiler's own code. */
export interface CodeCoverage {
  readonly reached: number;
  readonly total: number;
  readonly unit: string;
  /** The lines of a change, each as FILE:LINE. */
  readonly changed?: { readonly reached: readonly string[]; readonly missed: readonly string[] };
}

/** What there is to say of a change, besides the lines that were reached and missed. */
export interface ChangeAccount {
  readonly status: "run" | "partly-run" | "never-run" | "at-load" | "no-code" | "unknown";
  /** The changed lines that ran only while the compiler was loaded. */
  readonly atLoad: readonly string[];
  /** The changed files whose lines can't be known. */
  readonly unknown: readonly string[];
  /** The passes and operators that those are named after. A pass that isn't logged has no count of cases. */
  readonly aims: readonly { readonly name: string; readonly cases?: number }[];
}

export interface Moment {
  readonly seconds: number;
  readonly findings: number;
  readonly ops: number;
  readonly rewrites: number;
  readonly passes: number;
}

/** What one or more folders add up to. */
export interface Overview {
  readonly campaigns: readonly {
    seed: string;
    generator: number;
    backend: string;
    /** Its folder. */
    path: string;
    cases: number;
    seconds: number;
    baseline?: string;
    /** Why too little was judged, if it was. */
    unjudged?: string;
    history: readonly Moment[];
  }[];
  readonly cases: number;
  readonly models: number;
  readonly tight: number;
  readonly verdicts: Readonly<Record<string, number>>;
  readonly coverage: Readonly<Record<"ops" | "rewrites" | "passes", Coverage>> & { readonly code?: CodeCoverage };
  /** Where a campaign was aimed at one. */
  readonly change?: ChangeAccount;
  /** Where there was a baseline. */
  readonly against?: {
    /** The cases that fail there too. */
    readonly old: number;
    /** The passing cases that were run there too, and those of them that fail there. */
    readonly compared: number;
    readonly fixed: number;
    /** The known findings that only the baseline has. */
    readonly fixedFindings: readonly string[];
  };
  /** The most urgent first. */
  readonly findings: readonly SavedFinding[];
}

/** How a finding stands to an earlier run. An `unchecked` one wasn't met again, and no replay could tell why. */
export const GROUP_TITLES = { new: "New", gone: "Gone", both: "In both", unchecked: "Unchecked" } as const;
export type Group = keyof typeof GROUP_TITLES;
export const GROUPS = Object.keys(GROUP_TITLES) as Group[];

export interface Compared extends SavedFinding {
  readonly group: Group;
  /** For one that only one run met: how it fares on the other's backend. */
  readonly replayed?: Status;
  readonly remark?: string;
}

export const COVERAGE_TITLES = { ops: "operators", rewrites: "rewrites", passes: "passes" } as const;

export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const replayCommand = (path: string): string => `equifuzz replay ${shellWord(path)}`;
